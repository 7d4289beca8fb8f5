#include "reconcile/forecast.h"

#include "reconcile/plan.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/obstacle.h"

static ForecastStep *foresee(Forecast *out, const ComponentPlan *w, Move move, int ordinal, const char *verb,
                             const char *detail)
{
    const char *pod = pod_name(w->s->cluster, w->id, ordinal);

    return PUSH(out->later, (ForecastStep){move, w->id, pod, text_format("%s %s%s", verb, pod, detail), false});
}

static bool will_be_outdated(const ComponentPlan *w, const Member *member)
{
    const ComponentLedger *stored = &w->s->ledger.component[w->id];
    const char *template = json_source(w->ledger->current.template);

    if (w->template_pending)
        return !w->template_refused;
    if (!stored->present || text_equal(template, json_source(stored->current.template)))
        return member->outdated;
    /* On the way back, the Pods that the rollout had not reached are right as they are. */
    return member->updated || !text_equal(template, json_source(stored->previous.template));
}

static bool follows_a_held_rollout(const Forecast *out, const ComponentPlan *w)
{
    EACH (step, out->later)
        if (step->held_back && lifecycles[w->id].changes_after & BIT(step->id))
            return w->template_pending;
    return false;
}

static void foresee_restart(Forecast *out, const ComponentPlan *w, const Member *member, int ordinal)
{
    static const char *const hand_over[COMPONENT_COUNT] = {
        [TIKV] = ", once its leaders have moved", [TICDC] = ", once its tables have moved"};
    const char *image = component_image(w->s->cluster, w->id);
    bool same_image = text_equal(
        image, pod_spec_image(member->pod ? &member->pod->spec : &w->group->set->pod, components[w->id].name));
    const char *hold = restarts_are_manual(w)           ? "statefulSetUpdateStrategy is OnDelete"
                       : member->debug                  ? "it is in debug mode"
                       : ordinal < canary_floor(w)      ? "it is outside the canary"
                       : follows_a_held_rollout(out, w) ? "an earlier component's rollout is held"
                                                        : NULL;

    if (hold)
        foresee(out, w, MOVE_HOLD, ordinal, "leave", text_format(" as it is: %s", hold))->held_back = true;
    else
        foresee(out, w, MOVE_RESTART, ordinal, "restart",
                text_format("%s%s%s", same_image ? "" : " on ", same_image ? "" : image,
                            restarts_last(w, member) ? ", once it has handed over the lead"
                                                     : text_or(hand_over[w->id], "")));
}

/* Broken Pods, then the holder of the restart lock, then from the highest ordinal down, and the leader last. */
static int turn_of(const ComponentPlan *w, const Member *member)
{
    if (!member->running)
        return 0;
    return text_equal(member->name, w->ledger->restart.pod) ? 1 : restarts_last(w, member) ? 3 : 2;
}

static int running_count(const ComponentPlan *w)
{
    return w->group->set ? (int)int_or(w->group->set->replicas, 1) : 0;
}

/* A scale-out waits for no rollout. */
static void foresee_additions(Forecast *out, const ComponentPlan *w)
{
    for (int ordinal = running_count(w); ordinal < wanted_count(w); ordinal++)
        foresee(out, w, MOVE_ADD, ordinal, "add", "");
}

/* So a Pod that is added before the template's turn starts on the old one, and is restarted with the others. */
static void foresee_rollout(Forecast *out, const ComponentPlan *w)
{
    int wanted = wanted_count(w), running = running_count(w);

    for (int ordinal = wanted - 1; ordinal >= running; ordinal--)
        if (w->group->set && w->template_pending && !w->template_refused)
            foresee_restart(out, w, member_at(w->s, w->id, ordinal), ordinal);
    for (int turn = 0; turn <= 3; turn++) {
        for (int ordinal = running - 1; ordinal >= 0; ordinal--) {
            const Member *member = member_at(w->s, w->id, ordinal);

            if (member->pod && turn_of(w, member) == turn && will_be_outdated(w, member))
                foresee_restart(out, w, member, ordinal);
        }
    }
    for (int ordinal = running - 1; ordinal >= wanted; ordinal--) {
        const Member *member = member_at(w->s, w->id, ordinal);
        Obstacle obstacle = member->id ? disruption_obstacle(w, member, FOR_SCALE_IN) : (Obstacle){0};

        if (obstacle.blocks) {
            foresee(out, w, MOVE_HOLD, ordinal, "keep", text_format(": %s", obstacle.text));
            break;
        }
        foresee(out, w, MOVE_REMOVE, ordinal, "remove", member->store ? ", once its data has moved" : "");
    }
}

Forecast forecast_cluster(const Snapshot *snapshot)
{
    ComponentPlan work[COMPONENT_COUNT] = {0};
    Forecast forecast = {.plan = plan_with(snapshot, work)};
    void (*const stages[])(Forecast *, const ComponentPlan *) = {foresee_additions, foresee_rollout};

    for (size_t stage = 0; stage < COUNT(stages); stage++) {
        for (size_t i = 0; i < COUNT(planning_order); i++) {
            const ComponentPlan *w = &work[planning_order[i]];

            if (w->s && w->group->exists && !w->frozen && !w->removed && !w->spec_invalid && !w->spec->pod.suspended)
                stages[stage](&forecast, w);
        }
    }
    return forecast;
}
