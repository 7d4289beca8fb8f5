/* A cluster's side of a Restore: the gate "volumes ready", what waits behind it, and the condition Restored. */
#include "api/backup/recovery.h"
#include "reconcile/operation/failover.h"
#include "reconcile/plan.h"
#include "reconcile/status.h"
#include "tests/support/test.h"

#define OF_THE_RESTORE "{'metadata': {'annotations': {'" ANNOTATION_RESTORED_BY "': 'r'}}}"
#define TERMINATING "{'metadata': {'deletionTimestamp': '2026-01-01T00:00:00Z'}}"

/* Each text is a merge patch on a restore that has just made its claims. */
typedef struct Scene {
    const char *cluster, *restore, *last_claim, *extra_claim;
    const char *conditions; /* of the Restore, by spaces */
    bool no_restore, no_last_claim, unmarked;
    const char *pod_uid; /* the TiKV Pods run, and their UIDs start so */
    RecoveryRecord record;
} Scene;

static const void *object(const Kind *kind, Json base, const char *patch)
{
    return kind_decode(kind,
                       tree_json(tree_merge(tree_from(base), tree_from(json_literal("%s", text_or(patch, "{}"))))));
}

static const Restore *restore_in(Scene scene)
{
    Restore *restore = (Restore *)object(
        &restore_kind,
        json_literal("{'metadata': {'name': 'back', 'namespace': 'ns', 'uid': 'r', 'creationTimestamp': "
                     "'2026-01-02T00:00:00Z', 'annotations': {'" ANNOTATION_TARGET_UID "': 'u'}},"
                     " 'spec': {'restoreMode': 'volume-snapshot', 'br': {'cluster': 'db'}}}"),
        scene.restore);
    Texts types = text_split(scene.conditions ? scene.conditions : "Scheduled VolumeComplete", ' ');

    EACH (type, types)
        PUSH(restore->status.conditions, (Condition){.type = *type, .status = "True"});
    return restore;
}

static const Claim *claim_called(const char *name, const char *patch)
{
    Json base = json_literal("{'metadata': {'name': '%s', 'annotations': {'" ANNOTATION_RESTORED_BY "': 'r'}}}", name);

    return object(&claim_kind, base, patch);
}

static Inventory inventory_in(Scene scene)
{
    Inventory inventory = {
        .cluster =
            object(&cluster_kind,
                   json_literal("{'metadata': {'name': 'db', 'namespace': 'ns', 'uid': 'u', 'creationTimestamp':"
                                " '2026-01-01T00:00:00Z'}, 'spec': {'version': 'v8.5.1', 'recoveryMode': true,"
                                " 'pd': {'replicas': 1, 'requests': {'storage': '1Gi'}}, 'tidb': {'replicas': 1},"
                                " 'tikv': {'replicas': 3, 'requests': {'storage': '1Gi'}, 'storageVolumes':"
                                " [{'name': 'wal', 'storageSize': '1Gi', 'mountPath': '/wal'}]}}}"),
                   scene.cluster)};
    Texts names = text_split("tikv-db-tikv-0 tikv-wal-db-tikv-0 tikv-db-tikv-1 tikv-wal-db-tikv-1 tikv-db-tikv-2", ' ');

    EACH (name, names)
        PUSH(inventory.claims, claim_called(*name, NULL));
    if (!scene.no_last_claim)
        PUSH(inventory.claims, claim_called("tikv-wal-db-tikv-2", scene.last_claim));
    if (scene.extra_claim)
        PUSH(inventory.claims, claim_called("tikv-db-tikv-3", scene.extra_claim));
    if (!scene.no_restore)
        PUSH(inventory.restores, restore_in(scene));
    for (int ordinal = 0; scene.pod_uid && ordinal < 3; ordinal++)
        PUSH(inventory.pods,
             kind_decode(&pod_kind, json_literal("{'metadata': {'name': 'db-tikv-%d', 'uid': '%s%d'}, 'status':"
                                                 " {'containerStatuses': [{'name': 'tikv', 'state': {'running':"
                                                 " {'startedAt': '2026-01-02T00:00:00Z'}}}]}}",
                                                 ordinal, scene.pod_uid, ordinal)));
    return inventory;
}

static Snapshot *snapshot_from(const Inventory *inventory, Scene scene, Ledger ledger)
{
    static const Settings settings = DEFAULT_SETTINGS;
    History history = {0};
    Snapshot *s = NULL;

    for (int poll = 1; poll <= 2; poll++) {
        Database database = {.pd = {.cluster_id = 9, .recovering = !scene.unmarked}, .pd_pod = "db-pd-0"};

        memset(database.pd.answered, true, sizeof database.pd.answered);
        for (int ordinal = 0; scene.pod_uid && ordinal < 3; ordinal++)
            PUSH(database.pd.stores,
                 (PdStore){(uint64_t)ordinal + 1, text_format("db-tikv-%d.db-tikv-peer.ns.svc:20160", ordinal),
                           .state = STORE_UP, .reported = true, .heartbeat = poll});
        s = snapshot_of(inventory, &settings);
        s->ledger = ledger;
        snapshot_add_database(s, &database, &history, poll * DAY);
        history = s->history;
    }
    return s;
}

static Snapshot *snapshot_in(Scene scene)
{
    Inventory inventory = inventory_in(scene);
    Ledger ledger = {.format = LEDGER_FORMAT, .cluster_id = 9, .immutable = {"db"}, .recovery = scene.record};

    if (!scene.pod_uid)
        return snapshot_from(&inventory, scene, ledger);
    /* Running Pods come with the set and the ledger that an earlier pass made. */
    const Plan *earlier = plan_cluster(snapshot_in((Scene){0}));
    EACH (step, earlier->steps) {
        if (step->kind != STEP_CREATE || (step->target != &stateful_set_kind && step->target != &config_map_kind))
            continue;
        tree_set(tree_branch(step->body, "metadata"), "generation", INT(1));
        tree_set(step->body, "status", OBJ({"observedGeneration", INT(1)}));
        Objects *list = step->target == &stateful_set_kind ? &inventory.sets : &inventory.config_maps;
        PUSH(*list, kind_decode(step->target, tree_json(step->body)));
    }
    ledger = earlier->ledger;
    ledger.recovery = scene.record;
    return snapshot_from(&inventory, scene, ledger);
}

/* Each step that is not bookkeeping, one a line. */
static const char *planned(Scene scene)
{
    const Plan *plan = plan_cluster(snapshot_in(scene));
    Buf text = {0};

    EACH (step, plan->steps)
        if (!step->routine || step->target == &cluster_kind)
            buf_format(&text, "%s: %s %s\n", step->reason, step->message,
                       step->target == &cluster_kind ? tree_print(step->body) : "");
    return buf_text(&text);
}

static void tikv_starts_on_exactly_its_restored_claims_and_tidb_does_not(void **state)
{
    const char *steps = planned((Scene){0});

    assert_contains(steps, "creating the StatefulSet db-pd");
    assert_contains(steps, "creating the StatefulSet db-tikv");
    assert_contains(steps, "\"" ANNOTATION_VOLUMES_READY "\":\"ns/back\"");
    assert_lacks(steps, "db-tidb");
    assert_int_equal(plan_cluster(snapshot_in((Scene){0}))->ledger.component[TIKV].replicas, 3);
}

static void each_fault_keeps_the_gate_shut(void **state)
{
    static const struct {
        Scene scene;
        const char *says;
    } cases[] = {
        {{.conditions = "Scheduled Running"}, "its volumes are not ready yet"},
        {{.conditions = "VolumeComplete Failed"}, "no Restore is running"},
        {{.conditions = "VolumeComplete Invalid"}, "no Restore is running"},
        {{.conditions = "VolumeComplete Complete"}, "no Restore is running"},
        {{.no_restore = true}, "no Restore is running"},
        {{.restore = TERMINATING}, "no Restore is running"},
        {{.restore = "{'spec': {'restoreMode': 'snapshot'}}"}, "no Restore is running"},
        {{.cluster = "{'metadata': {'uid': 'successor'}}"}, "no Restore is running"},
        {{.restore = "{'metadata': {'uid': 'second'}}"}, "tikv-db-tikv-0 was not made by this Restore"},
        {{.last_claim = "{'metadata': {'annotations': null}}"}, "tikv-wal-db-tikv-2 was not made by this Restore"},
        {{.last_claim = TERMINATING}, "tikv-wal-db-tikv-2 is being deleted"},
        {{.no_last_claim = true, .extra_claim = "{'metadata': {'annotations': null}}"}, "no claim tikv-wal-db-tikv-2"},
        {{.extra_claim = OF_THE_RESTORE}, "no TiKV Pod would mount the restored claim tikv-db-tikv-3"},
        {{.cluster = "{'spec': {'tikv': {'replicas': 4}}}"}, "there is no claim tikv-db-tikv-3"},
        {{.restore = "{'spec': {'warmupStrategy': 'check-wal-only'}}"}, "is check-wal-only"},
        {{.unmarked = true}, "PD is not marked as recovering"},
        {{.cluster = "{'spec': {'recoveryMode': false}}", .conditions = "Scheduled"}, "its volumes are not ready yet"},
        {{.cluster = "{'spec': {'recoveryMode': false}}", .record.begun = true, .conditions = "Failed"},
         "no Restore is running"},
        {{.cluster = "{'metadata': {'annotations': {'" ANNOTATION_RESTORED_BY "': 'copied/r'}}}", .no_restore = true},
         "no Restore is running"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *steps = planned(cases[i].scene);

        assert_contains(steps, cases[i].says);
        assert_lacks(steps, "StatefulSet db-tikv");
        assert_lacks(steps, "db-tidb");
        assert_lacks(steps, "deleting ");
    }
}

static void the_annotation_opens_nothing_and_is_withdrawn(void **state)
{
    const char *steps = planned((Scene){"{'metadata': {'annotations': {'" ANNOTATION_VOLUMES_READY "': 'ns/back'}}}",
                                        .conditions = "VolumeComplete Failed"});

    assert_lacks(steps, "StatefulSet db-tikv");
    assert_contains(steps, "\"" ANNOTATION_VOLUMES_READY "\":null");
}

static void an_older_release_is_not_started_on_restored_data(void **state)
{
    Inventory inventory = inventory_in((Scene){0});

    pairs_set(&((Claim *)inventory.claims.items[0])->meta.annotations, ANNOTATION_STARTED_VERSION, "v9.0.0");
    const Plan *plan = plan_cluster(
        snapshot_from(&inventory, (Scene){0}, (Ledger){.format = LEDGER_FORMAT, .cluster_id = 9, .immutable = {"db"}}));
    assert_false(plan->ledger.component[TIKV].present);
}

static void stores_restart_after_the_data_step_and_recovery_ends_after_that(void **state)
{
    Scene scene = {.conditions = "VolumeComplete TikvComplete DataComplete Finishing", .pod_uid = "old"};

    assert_contains(planned(scene), "the data step has not cleared it");
    assert_lacks(planned(scene), "LeavingRecovery");

    scene.unmarked = true;
    assert_contains(planned(scene), "restarting db-tikv-0");
    assert_contains(planned(scene), "restarting db-tikv-2");
    assert_lacks(planned(scene), "recoveryMode\":false");

    scene.record = plan_cluster(snapshot_in(scene))->ledger.recovery;
    assert_contains(planned(scene), "restarting db-tikv-1");
    scene.pod_uid = "new";
    assert_lacks(planned(scene), "LeavingRecovery");
    assert_contains(planned(scene), "\"spec\":{\"recoveryMode\":false}");
    assert_contains(planned(scene), "\"" ANNOTATION_RESTORED_BY "\":\"u/r\"");
    assert_lacks(planned(scene), "db-tidb");

    scene.conditions = "VolumeComplete TikvComplete DataComplete Finishing Failed";
    assert_lacks(planned(scene), "recoveryMode\":false");
}

static void tiflash_starts_during_the_data_step_once_the_mark_is_gone(void **state)
{
    Scene scene = {
        "{'spec': {'tiflash': {'replicas': 1, 'storageClaims': [{'resources': {'requests': {'storage': '1Gi'}}}]}}}",
        .conditions = "VolumeComplete TikvComplete DataStarted", .pod_uid = "old"};

    assert_lacks(planned(scene), "db-tiflash");
    scene.unmarked = true;
    assert_contains(planned(scene), "creating the StatefulSet db-tiflash");
    assert_lacks(planned(scene), "db-tidb");
    scene.conditions = "VolumeComplete TikvComplete DataStarted Failed";
    assert_lacks(planned(scene), "db-tiflash");
    scene.conditions = "Scheduled";
    assert_lacks(planned(scene), "db-tiflash");
}

static void a_manifest_applied_again_does_not_hold_a_restored_cluster(void **state)
{
    Scene scene = {"{'metadata': {'annotations': {'" ANNOTATION_RESTORED_BY "': 'u/r'}}}", .no_restore = true,
                   .unmarked = true, .pod_uid = "new"};

    assert_contains(planned(scene), "creating the StatefulSet db-tidb");
    assert_string_equal(cluster_unsupported(snapshot_in(scene)->cluster).items[0].path, "spec.recoveryMode");
}

static void no_failover_in_recovery(void **state)
{
    for (int recovering = 0; recovering <= 1; recovering++) {
        Snapshot *s = snapshot_in((Scene){recovering ? NULL : "{'spec': {'recoveryMode': false}}", .no_restore = true});

        PUSH(s->database.pd.members, (PdMember){.healthy = true});
        assert_int_equal(may_fail_over(&(ComponentPlan){.id = PD, .s = s}), !recovering);
    }
}

static void the_cluster_shows_restores_of_every_mode(void **state)
{
    static const char plain[] = "{'spec': {'recoveryMode': false}}";
    static const char snapshot[] = "{'metadata': {'annotations': null}, 'spec': {'restoreMode': null}}";
    static const char of_an_earlier_cluster[] =
        "{'metadata': {'annotations': null, 'creationTimestamp': '2025-01-01T00:00:00Z'}}";
    static const struct {
        Scene scene;
        const char *status, *reason;
    } cases[] = {
        {{plain, snapshot, .conditions = ""}, "False", "Restoring"},
        {{plain, snapshot, .conditions = "Running"}, "False", "Restoring"},
        {{plain, snapshot, .conditions = "Running Complete"}, "True", "Restored"},
        {{plain, snapshot, .conditions = "Running Failed"}, "False", "RestoreFailed"},
        {{plain, of_an_earlier_cluster, .conditions = "Failed"}, NULL, NULL},
        {{plain, .no_restore = true}, NULL, NULL},
        {{.no_restore = true}, "False", "AwaitingRestore"},
        {{.conditions = "VolumeComplete TikvComplete DataComplete"}, "False", "Restoring"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        Condition shown = restored_condition(snapshot_in(cases[i].scene));

        assert_string_equal(text_or(shown.status, ""), text_or(cases[i].status, ""));
        assert_string_equal(text_or(shown.reason, ""), text_or(cases[i].reason, ""));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(tikv_starts_on_exactly_its_restored_claims_and_tidb_does_not),
        TEST(each_fault_keeps_the_gate_shut),
        TEST(the_annotation_opens_nothing_and_is_withdrawn),
        TEST(an_older_release_is_not_started_on_restored_data),
        TEST(stores_restart_after_the_data_step_and_recovery_ends_after_that),
        TEST(tiflash_starts_during_the_data_step_once_the_mark_is_gone),
        TEST(a_manifest_applied_again_does_not_hold_a_restored_cluster),
        TEST(no_failover_in_recovery),
        TEST(the_cluster_shows_restores_of_every_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
