#include "api/backup/recovery.h"
#include "api/backup/unfinished.h"
#include "api/canary.h"
#include "reconcile/observe/recovery.h"
#include "reconcile/safety/causes.h"
#include "reconcile/status.h"

enum { MESSAGE_LIMIT = 2000, MESSAGES_SHOWN = 4 };

static Condition condition(const char *type, bool holds, const char *reason, const char *message)
{
    return (Condition){type, holds ? "True" : "False", reason, .message = text_shorten(message, MESSAGE_LIMIT)};
}

static bool waits_for_a_time(const char *reason)
{
    return text_equal(reason, REASON_OUTSIDE_WINDOW) || text_equal(reason, REASON_CANARY_PERIOD);
}

/* The steps of one sort in one sentence, under the first one's reason. No alert fires on a wait for a time, so that
 * comes last. */
static Condition summarise(const Plan *plan, const char *type, bool blocked)
{
    const char *reason = NULL;
    Texts messages = {0};
    size_t left_out = 0;

    EACH (step, plan->steps) {
        if (step->routine || (step->kind == STEP_BLOCKED) != blocked || texts_have(messages, step->message))
            continue;
        reason = !reason || waits_for_a_time(reason) ? step->reason : reason;
        if (messages.count < MESSAGES_SHOWN || step->always_shown)
            PUSH(messages, step->message);
        else
            left_out++;
    }
    if (left_out > 0)
        PUSH(messages, text_format("and %zu more", left_out));
    return condition(type, messages.count > 0, reason, texts_join(messages, "; "));
}

/* TiDB Operator's reasons, in TiDB Operator's order. */
static Condition readiness(const Snapshot *s, const Plan *plan)
{
    if (!plan->ledger.format)
        return condition(CONDITION_READY, false, "NotManaged", "tidegate is not running this cluster");
    EACH_COMPONENT (id)
        if (!plan->progress[id].current && plan->progress[id].phase != PHASE_SUSPEND)
            EACH (member, s->group[id].members)
                if (member->outdated)
                    return condition(CONDITION_READY, false, "StatefulSetNotUpToDate",
                                     text_format("%s has Pods on an earlier template", components[id].title));
    EACH_COMPONENT (id) {
        int wanted = plan->progress[id].wanted, up = 0;

        for (int ordinal = 0; ordinal < wanted; ordinal++)
            up += member_at(s, id, ordinal)->ready;
        if (plan->progress[id].phase == PHASE_SUSPEND)
            return condition(CONDITION_READY, false, lifecycles[id].unready_reason,
                             text_format("%s is suspended", components[id].title));
        if (up < wanted || (id == PD && !s->group[PD].known))
            return condition(CONDITION_READY, false, lifecycles[id].unready_reason,
                             s->group[id].known
                                 ? text_format("%d of %d %s members serve", up, wanted, components[id].title)
                             : s->database.problem ? pd_trouble(s)
                                                   : "PD does not answer");
    }
    return condition(CONDITION_READY, true, "Ready", "every member serves");
}

static Condition rollout(const Snapshot *s, const Plan *plan, const Condition *progressing, const Condition *blocked)
{
    const Condition *cause = text_equal(blocked->status, "True") ? blocked : progressing;

    /* The end of one component's rollout has this condition's name for its reason, which would read as done. */
    if (text_equal(cause->status, "True"))
        return condition(CONDITION_ROLLED_OUT, false,
                         text_equal(cause->reason, CONDITION_ROLLED_OUT) ? "Pending" : cause->reason,
                         text_format("see the condition %s", cause->type));
    if (plan->pending_restarts.count > 0)
        return condition(CONDITION_ROLLED_OUT, false, CONDITION_PENDING_RESTART,
                         "see the condition " CONDITION_PENDING_RESTART);
    EACH_COMPONENT (id)
        if (!plan->progress[id].settled)
            return condition(CONDITION_ROLLED_OUT, false, s->cluster->spec.paused ? "Paused" : "Pending",
                             text_format("%s does not have the current spec yet", components[id].title));
    return condition(CONDITION_ROLLED_OUT, true, "RolledOut", "the current spec is in effect");
}

static Condition ignored_fields(const TidbCluster *cluster)
{
    UnsupportedFields fields = cluster_unsupported(cluster);
    Texts sentences = {0};

    EACH (field, fields)
        if (!field->harmful)
            PUSH(sentences, text_format("%s: %s", field->path, field->consequence));
    if (sentences.count == 0)
        return (Condition){.type = CONDITION_FIELDS_IGNORED};
    return condition(CONDITION_FIELDS_IGNORED, true, "Unsupported", texts_join(sentences, "; "));
}

/* Restores outlive their cluster, and another of that name may follow it. */
static bool concerns(const Restore *restore, const TidbCluster *cluster)
{
    const char *target = pairs_get(restore->meta.annotations, ANNOTATION_TARGET_UID);
    Millis last_change = restore->meta.created_at;

    if (restore->meta.deleted_at || (target && !text_equal(target, cluster->meta.uid)))
        return false;
    EACH (condition, restore->status.conditions)
        last_change = MOST(last_change, condition->changed_at);
    return !task_ended(&restore->status) || last_change >= cluster->meta.created_at;
}

/* One that is under way, else one that touched the data, else the newest. */
static bool tells_more(const Restore *a, const Restore *b)
{
    if (task_ended(&a->status) != task_ended(&b->status))
        return !task_ended(&a->status);
    if (task_started(&a->status) != task_started(&b->status))
        return task_started(&a->status);
    if (a->meta.created_at != b->meta.created_at)
        return a->meta.created_at > b->meta.created_at;
    return strcmp(restore_title(a), restore_title(b)) > 0;
}

static Condition restored(bool holds, const char *reason, const char *message)
{
    return (Condition){CONDITION_RESTORED, holds ? "True" : "False", reason, .message = message};
}

/* For Restores of every mode. Its status is NULL when none concerns the cluster. */
Condition restored_condition(const Snapshot *s)
{
    const Restore *restore = NULL;

    EACH (object, s->inventory.restores)
        if (concerns(*object, s->cluster) && (!restore || tells_more(*object, restore)))
            restore = *object;
    if (restore && task_failed(&restore->status))
        return restored(false, "RestoreFailed",
                        text_format("%s has failed%s. Its status says why", restore_title(restore),
                                    task_started(&restore->status) ? ", and the data may be incomplete"
                                                                   : " before it wrote anything"));
    const char *abandoned = abandoned_restore(&s->cluster->meta, s->inventory.restores);
    if (abandoned)
        return restored(false, "RestoreUnfinished", abandoned);
    if (restore && !task_ended(&restore->status))
        return restored(false, "Restoring",
                        text_format("the data is not there until %s is complete", restore_title(restore)));
    if (in_recovery(s))
        return restored(false, "AwaitingRestore", "no volume-snapshot Restore of this cluster is running");
    return restore ? restored(true, "Restored", text_format("%s is complete", restore_title(restore)))
                   : (Condition){.type = CONDITION_RESTORED};
}

static Condition ddl_pause(const Snapshot *s, const Plan *plan)
{
    const char *partition = canary_text(s->cluster, TIDB);

    if (!plan->ledger.ddl_paused)
        return (Condition){.type = CONDITION_DDL_PAUSED};
    if (!window_is_open(s->pace.window, s->now))
        return condition(
            CONDITION_DDL_PAUSED, true, REASON_OUTSIDE_WINDOW,
            text_format("user DDL waits until every TiDB is upgraded, and the maintenance window is closed until %s",
                        window_time(s->pace.window, window_next_change(s->pace.window, s->now))));
    return condition(CONDITION_DDL_PAUSED, true, "Upgrade",
                     text_format("user DDL waits until every TiDB is upgraded%s",
                                 s->cluster->spec.paused ? ", and spec.paused holds that up"
                                 : partition ? ", and the annotation tidb.pingcap.com/tidb-partition may hold that up"
                                             : ""));
}

static Condition tls_switch(const Plan *plan)
{
    const TlsSwitch *state = &plan->ledger.tls_switch;
    const char *wanted = plan->ledger.immutable.tls == (state->changed && !state->stopping) ? "on" : "off";

    if (!state->allowed)
        return (Condition){.type = CONDITION_SWITCHING_TLS};
    return condition(CONDITION_SWITCHING_TLS, true,
                     state->stopping  ? "Stopping"
                     : state->changed ? "Starting"
                                      : "Waiting",
                     text_format(state->stopping || state->changed ? "the database is down while TLS is turned %s"
                                                                   : "the database will be stopped to turn TLS %s",
                                 wanted));
}

static Condition pending_restart(const Plan *plan)
{
    if (plan->pending_restarts.count == 0)
        return (Condition){.type = CONDITION_PENDING_RESTART};
    return condition(CONDITION_PENDING_RESTART, true, "InPlace", texts_join(plan->pending_restarts, "; "));
}

/* It stays as it is until the servers have been asked, as after a restart of tidegate. */
static Condition config_drift(const Snapshot *s, const Plan *plan)
{
    const Condition *shown = condition_find(s->cluster->status.conditions, CONDITION_CONFIG_DRIFT);

    if (plan->drift_unknown && shown)
        return *shown;
    if (plan->drift.count == 0)
        return (Condition){.type = CONDITION_CONFIG_DRIFT};
    return condition(
        CONDITION_CONFIG_DRIFT, true, "LiveValueDiffers",
        text_format("%s. tidegate sends a key only when an edit changes it", texts_join(plan->drift, "; ")));
}

/* It is not Blocked, since nothing shows that root is open. It too stays as it is until a login has been tried. */
static Condition root_unverified(const Snapshot *s, const Plan *plan)
{
    const Condition *shown = condition_find(s->cluster->status.conditions, CONDITION_ROOT_UNVERIFIED);
    RootLogin login = s->history.root;

    if (plan->ledger.root_refused || !s->cluster->spec.component[TIDB].create_password || login == ROOT_OPEN ||
        (!login && !shown))
        return (Condition){.type = CONDITION_ROOT_UNVERIFIED};
    if (!login)
        return *shown;
    return condition(
        CONDITION_ROOT_UNVERIFIED, true, login == ROOT_NEEDS_TLS ? "NeedsTLS" : "NoAnswer",
        text_format("tidegate cannot tell whether root has a password: %s. Try a login with none",
                    login == ROOT_NEEDS_TLS ? "TiDB takes only TLS" : "port 4000 of TiDB does not answer it"));
}

Conditions judge_conditions(const Snapshot *snapshot, const Plan *plan)
{
    Condition progressing = summarise(plan, CONDITION_PROGRESSING, false),
              blocked = summarise(plan, CONDITION_BLOCKED, true);
    bool paused = snapshot->cluster->spec.paused;
    Conditions all = {0};

    if (!progressing.reason)
        progressing = condition(CONDITION_PROGRESSING, false, paused ? "Paused" : "Idle",
                                paused ? "edits wait until spec.paused is false" : "nothing is under way");
    if (!blocked.reason)
        blocked = condition(CONDITION_BLOCKED, false, "NotBlocked", "nothing waits for a person");
    PUSH(all, readiness(snapshot, plan));
    PUSH(all, rollout(snapshot, plan, &progressing, &blocked));
    PUSH(all, progressing);
    PUSH(all, blocked);
    PUSH(all, plan->failover_advice ? condition(CONDITION_FAILED_OVER, true, "ExtrasRunning", plan->failover_advice)
                                    : (Condition){.type = CONDITION_FAILED_OVER});
    PUSH(all, ignored_fields(snapshot->inventory.cluster));
    PUSH(all, restored_condition(snapshot));
    PUSH(all, ddl_pause(snapshot, plan));
    PUSH(all, tls_switch(plan));
    PUSH(all, pending_restart(plan));
    PUSH(all, config_drift(snapshot, plan));
    PUSH(all, root_unverified(snapshot, plan));
    return all;
}
