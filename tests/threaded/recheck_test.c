/* The second look at a backupmeta that a review could not verify, against scripted servers on loopback. */
#include "webhook/recheck.h"

#include "base/log.h"
#include "tests/support/mock.h"
#include "tests/support/reviews.h"

typedef struct Guard {
    Mock *storage, *api;
    WebhookOptions options;
    Recheck *recheck;
} Guard;

static const char *sample(const char *name)
{
    return project_file(text_format("tests/cases/backupmeta/%s.json", name));
}

static Json target_of(const char *name)
{
    return merged(JSON_AT(json_of(sample(name)), "kubernetes", "crd_tidb_cluster"), "{'spec':{'recoveryMode':true}}");
}

static Json restore_of(const Guard *guard, const char *prefix)
{
    return merged(volume_restore(mock_url(guard->storage, ""), prefix),
                  "{'metadata':{'uid':'u'},'spec':{'s3':{'secretName':null}}}");
}

/* It holds one Restore, and the cluster that the sample `name` was taken of. */
static Guard *guard_of(const char *name)
{
    Guard *guard = NEW(Guard);

    guard->storage = mock_start();
    guard->api = mock_start();
    for (int i = 0; i < 10; i++)
        mock_reply(guard->api, 201, "{}");
    guard->options.events = events_start(client_outside(mock_client(guard->api, "token: t")), "tidegate");
    guard->options.clusters = CACHE(&cluster_kind, target_of(name));
    guard->options.restores = CACHE(&restore_kind, restore_of(guard, "p"));
    guard->recheck = recheck_new(&guard->options, MINUTE);
    return guard;
}

/* Stops it, and gives its Events, a line each. */
static const char *events_of(Guard *guard)
{
    Buf lines = {0};

    recheck_free(guard->recheck);
    events_stop(guard->options.events);
    for (size_t i = 0; i < mock_count(guard->api); i++) {
        Json event = json_of(mock_request(guard->api, i).body);

        buf_format(&lines, "%s %s %s\n", json_text(json_get(event, "type")), json_text(json_get(event, "reason")),
                   json_text(json_get(event, "note")));
    }
    return buf_text(&lines);
}

static void it_tries_until_it_can_read_and_then_names_the_fault(void **state)
{
    Guard *guard = guard_of("leftover-pvcs");

    mock_reply(guard->storage, 503, "busy");
    mock_reply(guard->storage, 500, "broken");
    mock_reply(guard->storage, .body = sample("leftover-pvcs"));
    recheck_pass(guard->recheck, 0);
    cache_put(guard->options.restores, merged(restore_of(guard, "p"), "{'status':{'phase':'Running'}}"));
    recheck_pass(guard->recheck, 1);
    assert_int_equal(mock_count(guard->storage), 1);
    for (Millis now = HOUR; now < DAY; now += HOUR)
        recheck_pass(guard->recheck, now);
    assert_int_equal(mock_count(guard->storage), 3);
    assert_string_equal(mock_request(guard->storage, 2).target, "/backups/p/backupmeta");

    const char *events = events_of(guard);
    assert_int_equal(occurrences(events, "\n"), 2);
    assert_contains(events, "Warning Audited [restore-not-verified] spec.s3: ");
    assert_contains(events, "Warning Audited [restore-leftover-volumes] spec.s3: ");
    assert_contains(events, "tikv-basic-tikv-8");
}

static void a_sound_backup_is_verified_once_its_target_exists(void **state)
{
    Guard *guard = guard_of("good");

    mock_reply(guard->storage, .body = sample("good"));
    mock_reply(guard->storage, .body = sample("good"));
    cache_remove(guard->options.clusters, "db", "basic");
    recheck_pass(guard->recheck, 0);
    cache_put(guard->options.clusters, target_of("good"));
    recheck_pass(guard->recheck, HOUR);
    recheck_pass(guard->recheck, DAY);
    assert_int_equal(mock_count(guard->storage), 2);

    const char *events = events_of(guard);
    assert_int_equal(occurrences(events, "\n"), 2);
    assert_contains(events, "does not exist yet");
    assert_contains(events, "Normal BackupVerified ");
}

static void a_new_location_is_read_at_once(void **state)
{
    Guard *guard = guard_of("good");

    mock_reply(guard->storage, .body = sample("good"));
    mock_reply(guard->storage, 404, "<Code>NoSuchKey</Code>");
    recheck_pass(guard->recheck, 0);
    cache_put(guard->options.restores, restore_of(guard, "other"));
    recheck_pass(guard->recheck, 1);
    assert_contains(events_of(guard), "[restore-backup-unusable] spec.s3: cannot restore from s3://backups/other/");
}

static void it_leaves_alone_what_needs_no_file_or_has_its_own_gate(void **state)
{
    static const char *const changes[] = {
        "{'spec':{'restoreMode':'snapshot'}}",
        "{'metadata':{'deletionTimestamp':'2025-03-01T12:00:00Z'}}",
        "{'status':{'conditions':[{'type':'Failed','status':'True'}]}}",
        "{'status':{'conditions':[{'type':'TikvComplete','status':'True'}]}}",
    };
    Guard *guard = guard_of("good");

    for (size_t i = 0; i < COUNT(changes); i++) {
        cache_put(guard->options.restores, merged(restore_of(guard, "p"), "%s", changes[i]));
        recheck_pass(guard->recheck, 0);
    }
    guard->options.reconciled = true;
    cache_put(guard->options.restores, restore_of(guard, "p"));
    recheck_pass(guard->recheck, 0);
    assert_int_equal(mock_count(guard->storage), 0);
    assert_string_equal(events_of(guard), "");
}

static void an_unread_file_is_not_called_verified_when_its_rule_is_off(void **state)
{
    Guard *guard = guard_of("good");

    guard->options.policy.levels = text_split("restore-not-verified=off", ',');
    mock_reply(guard->storage, 503, "busy");
    recheck_pass(guard->recheck, 0);
    assert_int_equal(mock_count(guard->storage), 1);
    assert_string_equal(events_of(guard), "");
}

static void a_silent_server_does_not_hold_up_the_stop(void **state)
{
    Guard *guard = guard_of("good");

    recheck_free(guard->recheck);
    guard->recheck = recheck_new(&guard->options, DAY);
    mock_reply(guard->storage, .silent = true);
    recheck_start(guard->recheck);
    mock_request(guard->storage, 0);
    assert_string_equal(events_of(guard), "");
}

static void a_copy_of_a_finished_restore_needs_no_backup(void **state)
{
    Json copy = merged(volume_restore(mock_url(mock_start(), ""), "gone"),
                       "{'status':{'conditions':[{'type':'Complete','status':'True'}]}}");
    Outcome outcome = validated(NULL, (Json){0}, copy);

    assert_admitted(outcome);
    assert_lacks(outcome.warnings, "not verified");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(it_tries_until_it_can_read_and_then_names_the_fault),
        TEST(a_sound_backup_is_verified_once_its_target_exists),
        TEST(a_new_location_is_read_at_once),
        TEST(it_leaves_alone_what_needs_no_file_or_has_its_own_gate),
        TEST(an_unread_file_is_not_called_verified_when_its_rule_is_off),
        TEST(a_silent_server_does_not_hold_up_the_stop),
        TEST(a_copy_of_a_finished_restore_needs_no_backup),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
