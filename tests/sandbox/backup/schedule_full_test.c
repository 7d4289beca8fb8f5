/*
 * One BackupSchedule through its life, with the real Job controller and a real MinIO. Each case goes on from the one
 * before, and checks the whole history so far.
 */
#include "base/file.h"
#include "tests/sandbox/harness/bucket.h"
#include "tests/sandbox/harness/tasks.h"

#define PERIOD (3 * SECOND)
#define JOB_PODS "backup-often-*"
#define HISTORY "logs/backups.history"

static int install(void **state)
{
    ARENA_SCOPE();

    here = "scheduled";
    install_crds();
    install_tidegate("operator", FAST_CLOCK " --shutdown-delay=0s --leader-retry-period=500ms");
    start_cluster(1, 1, 1, NULL);
    prepare_bucket();
    /* A line for every state of every Backup. The watch ends with the sandbox. */
    assert_int_equal(shell(NULL,
                           "setsid kubectl -n %s get backups --watch -o go-template='{{.metadata.name}} "
                           "{{with .status}}{{range .conditions}}{{.type}}={{.status}} {{end}}{{end}}\n' >%s 2>&1 &",
                           here, sandbox_path(HISTORY))
                         .status,
                     0);
    apply_task("BackupSchedule", "often",
               "'br': null, 'schedule': '@every 3s', 'maxBackups': 2,"
               " 'backupTemplate': {'cleanPolicy': 'Delete', 'br': {'cluster': 'db'}, %s}",
               in_bucket("often"));
    return 0;
}

/* The Backups that tidegate has created, oldest first. */
static Texts runs(void)
{
    return text_split(written("create", "backups"), ' ');
}

static const char *latest_run(void)
{
    Texts names = runs();

    return names.count ? names.items[names.count - 1] : "none";
}

static Millis tick_of(const char *name)
{
    const char *stamp = text_after(name, "often-");
    Millis tick = 0;

    assert_true(time_parse(text_format("%.10sT%.2s:%.2s:%.2sZ", stamp, stamp + 11, stamp + 14, stamp + 17), &tick));
    return tick;
}

/* The Backups that exist with that condition True, oldest first. NULL gives all. */
static Texts stored(const char *condition)
{
    Texts names = {0};

    JSON_EACH (backup, list_objects(here, "backups", NULL))
        if (!condition || json_is(json_get(condition_of(backup.value, condition), "status"), "True"))
            PUSH(names, json_text(JSON_AT(backup.value, "metadata", "name")));
    return names;
}

static Texts history(void)
{
    Buf text = {0};

    assert_true(file_read(sandbox_path(HISTORY), 16 * MIB, &text, NULL));
    return text_split(buf_text(&text), '\n');
}

static bool shows_an_end(const char *line)
{
    return text_contains(line, " Complete=True") || text_contains(line, " Failed=True");
}

/* The Backups that ever had that condition True, oldest first. */
static Texts ever(const char *condition)
{
    Texts lines = history(), names = {0};

    EACH (line, lines) {
        const char *name = text_split(*line, ' ').items[0];

        if (text_contains(*line, text_format(" %s=True", condition)) && !texts_have(names, name))
            PUSH(names, name);
    }
    return names;
}

static const char *last_of(Texts names, size_t count)
{
    assert_true(names.count >= count);
    return texts_join((Texts){names.items + names.count - count, count, 0}, " ");
}

/* Only for when no Backup is about to be created or to end. */
static void assert_one_run_a_tick_and_no_overlap(void)
{
    Texts names = runs(), seen = {0};
    const char *created =
        json_text(JSON_AT(get_object(here, "backupschedules", "often"), "metadata", "creationTimestamp"));
    const char *running = NULL;
    Millis previous = 0;

    assert_true(time_parse(created, &previous));
    EACH (name, names) {
        assert_true(tick_of(*name) > previous);
        assert_int_equal((tick_of(*name) - previous) % PERIOD, 0);
        previous = tick_of(*name);
    }
    AWAIT(text_contains(texts_join(history(), " "), latest_run()));
    Texts lines = history();
    EACH (line, lines) {
        const char *name = text_split(*line, ' ').items[0];

        if (!texts_have(seen, name)) {
            if (running)
                fail_msg("%s was created while %s ran", name, running);
            PUSH(seen, running = name);
        }
        if (text_equal(name, running) && shows_an_end(*line))
            running = NULL;
    }
    assert_string_equal(texts_join(seen, " "), texts_join(names, " "));
}

/* The bucket has a backupmeta for each complete Backup, and nothing that belongs to no Backup. */
static void assert_data_matches_backups(void)
{
    Texts names = stored(NULL), complete = stored("Complete");
    const char *bucket = text_split(task_field("backups", names.items[0], "backupPath"), '/').items[1];
    size_t owned = 0;

    EACH (name, names) {
        const char *folder = text_after(task_field("backups", *name, "backupPath"), text_format("s3://%s/", bucket));
        Texts keys = minio_keys(bucket, text_format("%s/", folder));

        assert_int_equal(texts_have(keys, text_format("%s/backupmeta", folder)), texts_have(complete, *name));
        owned += keys.count;
    }
    assert_int_equal(minio_keys(bucket, "often/").count, owned);
}

static void set_pause(bool paused)
{
    edit_task("backupschedules", "often", "'pause': %s", paused ? "true" : "false");
}

/* Returns when the last run has ended, and retention has left that many Backups. */
static void pause_and_settle(size_t left)
{
    set_pause(true);
    give_it_a_chance();
    AWAIT(ever("Complete").count + ever("Failed").count == runs().count && stored(NULL).count == left);
    assert_one_run_a_tick_and_no_overlap();
    assert_data_matches_backups();
}

static void the_two_latest_stay_with_their_data(void **state)
{
    AWAIT(ever("Complete").count >= 3);
    pause_and_settle(2);
    assert_string_equal(texts_join(stored("Complete"), " "), last_of(runs(), 2));
    assert_string_equal(task_field("backupschedules", "often", "lastBackup"), latest_run());
}

static void the_ticks_of_a_pause_become_one_run(void **state)
{
    size_t before = runs().count;
    Millis last = tick_of(latest_run());

    give_it_a_chance();
    AWAIT(clock_wall() > last + 3 * PERIOD);
    assert_int_equal(runs().count, before);

    Millis resumed = clock_wall();
    set_pause(false);
    AWAIT(runs().count > before);
    assert_true(tick_of(runs().items[before]) > resumed - PERIOD);
    pause_and_settle(2);
}

static const char *lease_holder(void)
{
    return text_or(json_text(JSON_AT(get_object(tidegate_namespace(), "leases", "tidegate"), "spec", "holderIdentity")),
                   "");
}

static void a_new_leader_waits_for_the_run_under_way(void **state)
{
    size_t before = runs().count;

    inject("br-hangs", JOB_PODS);
    set_pause(false);
    AWAIT(runs().count > before);
    const char *hanging = runs().items[before], *leader = lease_holder();
    AWAIT(task_says("backups", hanging, "Running", ""));

    /* With its status gone too, the next leader has only the Backups to go by. */
    node_crash(tidegate_namespace(), text_split(leader, '_').items[0]);
    AWAIT(kubectl("-n %s patch backupschedule often --type=merge -p '{\"status\": null}'", here).status == 0);
    AWAIT(!text_empty(lease_holder()) && !text_equal(lease_holder(), leader));
    AWAIT(text_equal(task_field("backupschedules", "often", "lastBackup"), hanging));
    give_it_a_chance();
    assert_string_equal(latest_run(), hanging);
    assert_contains(json_source(list_objects(here, "events", NULL)), text_format("waits for %s to end", hanging));

    release("br-hangs", JOB_PODS);
    AWAIT(texts_have(ever("Complete"), hanging) && !text_equal(latest_run(), hanging));
    await_tidegate();
}

static void failures_push_out_no_good_backup(void **state)
{
    inject("br-fails", JOB_PODS);
    AWAIT(ever("Failed").count >= 3);
    pause_and_settle(4);
    assert_string_equal(texts_join(stored("Complete"), " "), last_of(ever("Complete"), 2));
    assert_string_equal(texts_join(stored("Failed"), " "), last_of(runs(), 2));
}

static void the_last_good_backup_outlives_any_limit(void **state)
{
    edit_task("backupschedules", "often", "'maxBackups': null, 'maxReservedTime': '1s'");
    pause_and_settle(1);
    assert_string_equal(texts_join(stored("Complete"), " "), last_of(ever("Complete"), 1));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(the_two_latest_stay_with_their_data),      SANDBOX_TEST(the_ticks_of_a_pause_become_one_run),
        SANDBOX_TEST(a_new_leader_waits_for_the_run_under_way), SANDBOX_TEST(failures_push_out_no_good_backup),
        SANDBOX_TEST(the_last_good_backup_outlives_any_limit),
    };

    (void)argc;
    sandbox_enter(argv);
    return cmocka_run_group_tests(tests, install, NULL);
}
