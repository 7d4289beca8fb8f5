/*
 * Report 001. An upgrade was scaled in halfway. An upgraded Pod came back on the old binary and crashed, and the
 * upgrade then waited for ever to ask it for its leader count.
 */
#include "tests/sandbox/scenario/scenario.h"

static const char *store_pod(int ordinal)
{
    return text_format("db-tikv-%d", ordinal);
}

/* One wait a store, so that patience grows with the cluster. */
static void await_upgrade_of(int highest, int lowest)
{
    for (int ordinal = highest; ordinal >= lowest; ordinal--)
        AWAIT(text_equal(image_of(store_pod(ordinal)), "pingcap/tikv:v8.5.1"));
}

static void scale_in_by_force(int stores, const char *progress)
{
    const char *refusal = text_format("cannot scale in from %d to %d while TiKV is upgrading to v8.5.1 (%s)", stores,
                                      stores - 1, progress);

    /* It is refused at once, but the count comes from a cache. */
    assert_int_not_equal(try_edit("{'tikv': {'replicas': %d}}", stores - 1).status, 0);
    AWAIT(text_contains(try_edit("{'tikv': {'replicas': %d}}", stores - 1).err, refusal));
    assert_contains(kubectl_refused("-n %s scale statefulset db-tikv --replicas=%d", here, stores - 1),
                    "scale-in-during-upgrade");

    kube("annotate tc db 'tidegate.io/allow=scale-in-during-upgrade until %s'",
         time_format(clock_wall() + 60 * MINUTE));
    edit("{'tikv': {'replicas': %d}}", stores - 1);
    AWAIT(says("Progressing",
               text_format("scaling TiKV in to %d is queued behind its rollout (%s)", stores - 1, progress)));
    assert_int_equal(count_stores("Up"), stores);
}

void play_scale_in_during_upgrade(int stores)
{
    int halfway = stores / 2;
    const char *progress = text_format("%d of %d stores done", stores - 1 - halfway, stores);
    const char *upgraded = store_pod(halfway + 1);

    start_cluster(1, stores, 1, "{'version': 'v7.5.1'}");
    inject("hold", store_pod(halfway));
    edit("{'version': 'v8.5.1'}");
    await_upgrade_of(stores - 1, halfway);
    AWAIT(says("Progressing", text_format("(%s): %s has not started", progress, store_pod(halfway))));
    scale_in_by_force(stores, progress);
    assert_string_equal(stopped_with_leaders(), "");

    /* An upgraded Pod that is lost comes back on the new binary. */
    const char *uid = uid_of(get_pod(upgraded));
    delete_and_wait("-n %s pod %s", here, upgraded);
    AWAIT(was_replaced(upgraded, uid));
    assert_string_equal(image_of(upgraded), "pingcap/tikv:v8.5.1");
    const char *stopped_by_the_owner = stopped_with_leaders();

    /* An outdated one that crashes is replaced out of turn, though it can tell nobody its leader count. */
    inject("crash-loop", store_pod(0));
    await_upgrade_of(0, 0);
    assert_string_equal(image_of(store_pod(1)), "pingcap/tikv:v7.5.1");
    release("crash-loop", store_pod(0));

    release("hold", store_pod(halfway));
    await_upgrade_of(halfway, 0);
    await_rolled_out();
    assert_int_equal(count_pods("tikv"), stores - 1);
    assert_int_equal(count_stores("Up"), stores - 1);
    assert_true(store_is(store_pod(stores - 1), "Tombstone"));
    assert_string_equal(image_of("db-tidb-0"), "pingcap/tidb:v8.5.1");
    assert_string_equal(stopped_with_leaders(), stopped_by_the_owner);
    assert_int_equal(text_split(stopped_pods(), ' ').count, 1 + stores + 1);
    for (int ordinal = 0; ordinal < stores; ordinal++)
        assert_string_equal(versions_on(text_format("tikv-%s", store_pod(ordinal))), "v7.5.1 v8.5.1");
}
