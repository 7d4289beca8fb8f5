/* What a rollout waits for, or stops waiting for, at the owner's word. */
#include "reconcile/operation/pd.h"
#include "reconcile/operation/restart.h"
#include "tests/support/rollouts.h"

#define PINGCAP(key, value) "'tidb.pingcap.com/" key "':'" value "'"

static void each_component_serves_for_its_min_ready_seconds(void **state)
{
    static const struct {
        ComponentId id;
        const char *annotation;
    } cases[] = {
        {PD, PINGCAP("pd-min-ready-seconds", "90")},
        {TIKV, PINGCAP("tikv-min-ready-seconds", "90")},
        {TIDB, PINGCAP("tidb-min-ready-seconds", "90")},
        {TIFLASH, PINGCAP("tiflash-min-ready-seconds", "90")},
        {TIPROXY, "'tiproxy.pingcap.com/tiproxy-min-ready-seconds':'90'"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        ComponentPlan *w = rollout(cases[i].id, 1, cases[i].annotation, NULL);
        ComponentPlan *other = rollout(cases[(i + 1) % COUNT(cases)].id, 1, cases[i].annotation, NULL);

        come_back(w);
        assert_contains(steps_after(w, 0), "must serve for 1m30s");
        assert_contains(steps_after(w, 89 * SECOND), "must serve for 1m30s");
        assert_string_equal(steps_after(w, 90 * SECOND), "");
        assert_null(w->ledger->restart.pod);
        come_back(other);
        assert_string_equal(steps_after(other, 0), "");
    }
}

static void a_crash_starts_that_time_again_and_holds_the_next_pod(void **state)
{
    ComponentPlan *w = rollout(PD, 3, PINGCAP("pd-min-ready-seconds", "60"), NULL);
    Member *member = come_back(w);

    steps_after(w, 0);
    member->running = member->serving = false;
    assert_lacks(steps_after(w, 50 * SECOND), "restarting db-pd-1");
    member->running = member->serving = true;
    assert_contains(steps_after(w, 70 * SECOND), "db-pd-2 must serve for 1m");
    assert_lacks(steps_after(w, 129 * SECOND), "restarting db-pd-1");
    assert_contains(steps_after(w, 130 * SECOND), "restarting db-pd-1");
}

static bool waits_for_leaders(int64_t before, int64_t now, Millis time, const char *spec)
{
    ComponentPlan *w = rollout(TIKV, 1, "", spec);

    come_back(w)->store = &(PdStore){.id = 1, .leaders = now};
    w->ledger->restart.leaders_before = before;
    steps_after(w, 0);
    bool waits = text_contains(steps_after(w, time), "leaders are returning to db-tikv-0");
    assert_int_equal(waits, w->ledger->restart.pod != NULL);
    return waits;
}

static void two_thirds_of_a_stores_leaders_return_or_the_time_runs_out(void **state)
{
    const char *patient = "'waitLeaderTransferBackTimeout':'1h'";

    assert_true(waits_for_leaders(300, 199, 399 * SECOND, NULL));
    assert_false(waits_for_leaders(300, 200, 0, NULL));
    assert_false(waits_for_leaders(300, 199, 400 * SECOND, NULL));
    assert_true(waits_for_leaders(200, 0, 0, NULL));
    assert_false(waits_for_leaders(199, 0, 0, NULL));
    assert_true(waits_for_leaders(300, 0, 59 * MINUTE, patient));
    assert_false(waits_for_leaders(300, 0, HOUR, patient));
}

static void the_quorum_check_holds_a_pd_of_fewer_than_three(void **state)
{
    const char *on = PINGCAP("pd-check-quorum-before-upgrade", "true");
    ComponentPlan *two = rollout(PD, 2, on, NULL);

    assert_contains(steps_after(two, 0), "PD would lose its quorum");
    assert_int_equal(two->stopping.count, 0);
    assert_contains(steps_after(rollout(PD, 1, on, NULL), 0), "PD would lose its quorum");
    assert_contains(steps_after(rollout(PD, 3, on, NULL), 0), "restarting db-pd-2");
    assert_contains(steps_after(rollout(PD, 2, "", NULL), 0), "restarting db-pd-1");
    assert_contains(steps_after(rollout(TIFLASH, 2, on, NULL), 0), "restarting db-tiflash-1");
}

/* How many Pods are deleted when PD has been silent for this long, while its containers run. */
static size_t forced(ComponentId id, const char *annotations, Millis silence)
{
    ComponentPlan *w = rollout(id, 3, annotations, NULL);
    Snapshot *s = (Snapshot *)w->s;

    s->group[id].known = false;
    s->history.pd_silent_since = DAY;
    EACH (member, s->group[id].members) {
        member->id = 0;
        member->up = member->ready = member->serving = false;
    }
    steps_after(w, silence);
    return w->stopping.count;
}

static void force_upgrade_replaces_a_silent_pd_one_pod_at_a_time(void **state)
{
    const char *on = PINGCAP("force-upgrade", "true");
    const Millis settle = ((Settings)DEFAULT_SETTINGS).pd_settle_period;

    assert_int_equal(forced(PD, on, settle), 1);
    assert_int_equal(forced(PD, on, settle - 1), 0);
    assert_int_equal(forced(PD, "", HOUR), 0);
    assert_int_equal(forced(PD, PINGCAP("force-upgrade", "false"), HOUR), 0);
    assert_int_equal(forced(TIKV, on, HOUR), 0);
    assert_contains(steps_after(rollout(PD, 3, on, NULL), HOUR), "restarting db-pd-2");
}

static bool called_lost(int replicas, bool restarted, Millis silence)
{
    ComponentPlan *w = rollout(PD, replicas, "", NULL);
    Snapshot *s = (Snapshot *)w->s;
    bool said = false;

    if (restarted)
        come_back(w);
    s->ledger.cluster_id = 7;
    s->history.pd_silent_since = DAY - silence;
    plan_pd_starts(w);
    EACH (step, w->plan->steps)
        said |= text_contains(step->message, "no PD answers");
    return said;
}

static void a_lone_pd_that_we_restart_is_not_called_lost_at_once(void **state)
{
    const Settings settings = DEFAULT_SETTINGS;

    assert_false(called_lost(1, true, settings.pd_settle_period));
    assert_false(called_lost(2, true, settings.pd_settle_period));
    assert_true(called_lost(1, true, settings.pd_failover_period));
    assert_true(called_lost(1, false, settings.pd_settle_period));
    assert_true(called_lost(3, true, settings.pd_settle_period));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_component_serves_for_its_min_ready_seconds),
        TEST(a_crash_starts_that_time_again_and_holds_the_next_pod),
        TEST(two_thirds_of_a_stores_leaders_return_or_the_time_runs_out),
        TEST(the_quorum_check_holds_a_pd_of_fewer_than_three),
        TEST(force_upgrade_replaces_a_silent_pd_one_pod_at_a_time),
        TEST(a_lone_pd_that_we_restart_is_not_called_lost_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
