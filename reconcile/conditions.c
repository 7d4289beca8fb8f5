#include "reconcile/plan/planner.h"
#include "reconcile/plan/recovery.h"
#include "reconcile/status.h"

enum { MESSAGE_LIMIT = 2000, MESSAGES_SHOWN = 4 };

static Condition condition(const char *type, bool holds, const char *reason, const char *message)
{
    return (Condition){type, holds ? "True" : "False", reason, .message = text_shorten(message, MESSAGE_LIMIT)};
}

/* The steps of one sort in one sentence, under the first one's reason. */
static Condition summarise(const Plan *plan, const char *type, bool blocked)
{
    const char *reason = NULL;
    Texts messages = {0};
    size_t count = 0;

    EACH (step, plan->steps) {
        if (step->routine || (step->kind == STEP_BLOCKED) != blocked || texts_have(messages, step->message))
            continue;
        reason = text_or(reason, step->reason);
        if (count++ < MESSAGES_SHOWN)
            PUSH(messages, step->message);
    }
    if (count > MESSAGES_SHOWN)
        PUSH(messages, text_format("and %zu more", count - MESSAGES_SHOWN));
    return condition(type, count > 0, reason, texts_join(messages, "; "));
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

    if (text_equal(cause->status, "True"))
        return condition(CONDITION_ROLLED_OUT, false, cause->reason, text_format("see the condition %s", cause->type));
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
    return all;
}
