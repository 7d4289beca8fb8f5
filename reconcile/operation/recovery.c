#include "reconcile/operation/recovery.h"

#include "api/backup/recovery.h"
#include "reconcile/children/children.h"
#include "reconcile/children/labels.h"
#include "reconcile/children/template.h"
#include "reconcile/handover/adoption.h"
#include "reconcile/member/stop.h"
#include "reconcile/observe/recovery.h"
#include "reconcile/operation/restart.h"
#include "reconcile/operation/suspend.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

#define REASON "Recovering"
#define START_AGAIN "To try again, delete the TidbCluster and its claims, then create it and a new Restore"

/* TiKV looks at PD's mark only as it starts. Without it, it would take the volumes for another cluster's. */
static const char *tikv_obstacle(const Snapshot *s)
{
    const Restore *restore = running_restore(s);
    const char *obstacle = volumes_obstacle(restore, s->cluster, s->inventory.claims);

    if (obstacle || task_reached(&restore->status, CONDITION_STORES_UP))
        return obstacle;
    if (!s->database.pd.answered[PD_RECOVERY_MARK])
        return pd_trouble(s);
    return s->database.pd.recovering ? NULL : "PD is not marked as recovering";
}

/*
 * br's data step clears PD's mark, and then waits for TiFlash's stores. One that joined before that could be given
 * the ID of a restored store.
 */
static bool tiflash_may_start(const Snapshot *s)
{
    const PdView *pd = &s->database.pd;

    return !tikv_obstacle(s) && task_reached(&running_restore(s)->status, CONDITION_STORES_UP) &&
           pd->answered[PD_RECOVERY_MARK] && !pd->recovering;
}

/* Stores hold no leaders to move and must keep their volumes, so none is scaled, replaced or rolled. */
void plan_component_in_recovery(ComponentPlan *w)
{
    bool may_start = w->id == TIKV ? !tikv_obstacle(w->s) : w->id == TIFLASH && tiflash_may_start(w->s);

    if (!(may_start ? plan_adoption(w) : w->ledger->present))
        return;
    plan_labels(w);
    if (plan_suspension(w) || !may_start)
        return;
    plan_template(w);
    if (!w->frozen) {
        plan_services(w);
        plan_budget(w);
    }
    plan_set(w);
    if (w->set_current && !w->frozen && !restarts_are_manual(w))
        replace_broken_pods(w);
    report_members_down(w);
}

/* Every Pod that existed when PD's mark was seen gone may have started under it. The list is stored before any goes. */
static void restart_stores(ComponentPlan *tikv, const Restore *restore)
{
    RecoveryRecord *recovery = &tikv->plan->ledger.recovery;
    int64_t back = 0, needed = stores_needed(restore, tikv->s->cluster);
    size_t steps = tikv->plan->steps.count;

    if (!recovery->restarting) {
        recovery->restarting = true;
        EACH_MEMBER (member, tikv)
            if (member->pod)
                PUSH(recovery->pods, member->pod->meta.uid);
    }
    EACH_MEMBER (member, tikv) {
        bool old = member->pod && texts_have(recovery->pods, member->pod->meta.uid);

        back += !old && member->serving;
        if (!old || member->pod->meta.deleted_at || texts_have(tikv->stopping, member->name))
            continue;
        const char *intent = text_format("restarting %s, to take it out of recovery mode", member->name);
        const Permit *permit = request_disruption(tikv, member, FOR_RESTORE, intent);
        if (permit)
            stop_pod(permit, "LeavingRecovery", intent);
    }
    if (back < needed || tikv->plan->steps.count > steps) {
        wait_for(tikv, REASON, "waiting for every store to serve after its restart, at the end of %s",
                 restore_title(restore));
        return;
    }
    cJSON *annotations = OBJ({ANNOTATION_RESTORED_BY, STR(restored_mark(tikv->s->cluster, restore))},
                             {ANNOTATION_VOLUMES_READY, cJSON_CreateNull()});
    patch_object(tikv, &cluster_kind, &tikv->s->cluster->meta,
                 OBJ({"metadata", OBJ({"annotations", annotations})}, {"spec", OBJ({"recoveryMode", BOOL(false)})}),
                 "Recovered",
                 text_format("clearing spec.recoveryMode: %s has brought the data back", restore_title(restore)));
}

static void follow_restore(ComponentPlan *tikv, const Restore *restore)
{
    const Snapshot *s = tikv->s;
    const char *obstacle = tikv_obstacle(s);

    if (obstacle)
        wait_for(tikv, REASON, "TiKV waits for %s: %s", restore_title(restore), obstacle);
    else if (!task_reached(&restore->status, CONDITION_FINISHING))
        wait_for(tikv, REASON, "TiDB starts once %s has made the data consistent", restore_title(restore));
    else if (!s->database.pd.answered[PD_RECOVERY_MARK] || s->database.pd.recovering)
        wait_for(tikv, REASON, "TiKV restarts once PD's recovering mark is gone: %s",
                 s->database.pd.recovering ? "the data step has not cleared it" : pd_trouble(s));
    else if (tikv->frozen || !tikv->set_current)
        wait_for(tikv, REASON, "TiKV restarts once its StatefulSet follows the spec");
    else
        restart_stores(tikv, restore);
}

static bool has_tikv_claims(const ComponentPlan *tikv)
{
    for (size_t i = 0; i < tikv->s->group[TIKV].members.count; i++)
        if (tikv->s->group[TIKV].members.items[i].claims.count > 0)
            return true;
    return false;
}

static void await_restore(ComponentPlan *tikv)
{
    const Snapshot *s = tikv->s;
    const PdView *pd = &s->database.pd;

    if (!s->cluster->spec.recovery_mode && pd->answered[PD_RECOVERY_MARK] && !pd->recovering) {
        tikv->plan->ledger.recovery = (RecoveryRecord){0};
        note(tikv, "RecoveryCalledOff", "spec.recoveryMode was cleared and PD is not recovering, so all may start");
    } else if (pd->recovering) {
        blocked(tikv, "RestoreAbandoned",
                "PD is marked as recovering and no Restore is running, so nothing more is started. " START_AGAIN);
    } else if (!pd->answered[PD_RECOVERY_MARK]) {
        wait_for(tikv, REASON, "only PD is run until a volume-snapshot Restore has ended, and %s", pd_trouble(s));
    } else if (has_tikv_claims(tikv)) {
        blocked(
            tikv, "RestoreAbandoned",
            "spec.recoveryMode is set and TiKV has claims that no running Restore made, so all but PD is left as it "
            "is. If the cluster has its data, delete any TiKV Pod that has run since before a restore's data step, and set "
            "spec.recoveryMode to false. " START_AGAIN);
    } else {
        wait_for(tikv, REASON, "spec.recoveryMode is set, so only PD runs until a volume-snapshot Restore is created");
    }
}

void plan_recovery(ComponentPlan *tikv)
{
    const Snapshot *s = tikv->s;

    if (!in_recovery(s)) {
        tikv->plan->ledger.recovery = (RecoveryRecord){0};
        return;
    }
    const Restore *restore = running_restore(s);
    const char *mirror = volumes_obstacle(restore, s->cluster, s->inventory.claims)
                             ? NULL
                             : text_format("%s/%s", restore->meta.namespace, restore->meta.name);

    tikv->plan->ledger.recovery.begun = true;
    if (restore)
        follow_restore(tikv, restore);
    else
        await_restore(tikv);
    if (!text_equal(mirror, cluster_annotation(tikv, ANNOTATION_VOLUMES_READY)))
        annotate(tikv, &cluster_kind, &s->cluster->meta, (Pair){ANNOTATION_VOLUMES_READY, mirror}, NULL, NULL);
}
