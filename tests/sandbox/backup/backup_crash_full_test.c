/* tidegate is killed while Jobs run, and they end unseen. No other scenario can share a sandbox with that. */
#include "tests/sandbox/harness/tasks.h"

static bool job_is_complete(const char *job)
{
    return json_is(json_get(condition_of(get_object(here, "jobs", job), "Complete"), "status"), "True");
}

static void runs_end_truly_after_a_crash(void)
{
    const char *tidegate = text_format("%s/*", tidegate_namespace());
    Texts names = text_split("done unreported deleted slow", ' ');

    create_cluster(here, ONE_OF_EACH);
    prepare_bucket();
    EACH (name, names) {
        inject("br-hangs", text_format("backup-%s-*", *name));
        apply_task("Backup", *name, "%s", in_bucket(*name));
    }
    EACH (name, names)
        AWAIT(task_says("backups", *name, "Running", ""));

    node_inject("hold", tidegate);
    JSON_EACH (pod, tidegate_pods())
        node_crash(tidegate_namespace(), json_text(JSON_AT(pod.value, "metadata", "name")));
    release("br-hangs", "backup-done-*");
    release("br-hangs", "backup-unreported-*");
    AWAIT(job_is_complete("backup-done") && job_is_complete("backup-unreported"));
    const char *pod = pod_of_job("backup-unreported"), *log = container_log(here, pod, "backup");
    kube("delete pod/%s job/backup-deleted --wait=false", pod);
    AWAIT(!*pod_of_job("backup-unreported") && !*pod_of_job("backup-deleted"));
    EACH (name, names)
        assert_string_equal(task_field("backups", *name, "phase"), "Running");

    node_release("hold", tidegate);
    await_complete("backups", "done");
    await_complete("backups", "unreported");
    assert_contains(log, text_format("[BackupTS=%s]", task_field("backups", "unreported", "commitTs")));
    assert_contains(
        log, text_format("[Size=%s]", json_source(json_get(task_status("backups", "unreported"), "backupSize"))));
    AWAIT(task_says("backups", "deleted", "Failed", "JobDeleted"));
    assert_string_equal(task_field("backups", "slow", "phase"), "Running");
    release("br-hangs", "backup-slow-*");
    await_complete("backups", "slow");

    /* One each, and the one that read the lost commitTs. */
    assert_int_equal(text_split(written("create", "jobs"), ' ').count, names.count + 1);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {SCENARIO(runs_end_truly_after_a_crash)};

    (void)argc;
    return play_scenarios(argv, "", scenarios, COUNT(scenarios));
}
