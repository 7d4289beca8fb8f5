#include "reconcile/forecast.h"

#include "api/tls_switch.h"
#include "reconcile/operation/tls.h"
#include "reconcile/plan.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/obstacle.h"
#include "reconcile/safety/pace.h"
#include "reconcile/safety/volumes.h"

static ForecastStep *foresee(Forecast *out, const ComponentPlan *w, Move move, int ordinal, const char *verb,
                             const char *detail)
{
    const char *pod = pod_name(w->s->cluster, w->id, ordinal);

    return PUSH(out->later, (ForecastStep){move, w->id, pod, text_format("%s %s%s", verb, pod, detail), false});
}

static void foresee_wait(Forecast *out, const ComponentPlan *w, const char *message)
{
    PUSH(out->later, (ForecastStep){MOVE_WAIT, w->id, .message = message});
}

static size_t count_moves(const Forecast *out, ComponentId id, Move move)
{
    size_t count = 0;

    EACH (step, out->later)
        count += step->move == move && (id == COMPONENT_COUNT || step->id == id);
    return count;
}

/* Before the first step that a window holds. */
static void foresee_window(Forecast *out, const ComponentPlan *w)
{
    Window window = w->s->pace.window;
    Obstacle closed = window_is_open_now(w, NULL);

    if (count_moves(out, COMPONENT_COUNT, MOVE_RESTART) + count_moves(out, COMPONENT_COUNT, MOVE_REPLACE) > 0)
        return;
    if (closed.text)
        foresee_wait(out, w, text_format("wait: %s", closed.text));
    else if (window_next_change(window, w->s->now))
        foresee_wait(out, w,
                     text_format("go on until the maintenance window closes at %s, and then in the next",
                                 window_time(window, window_next_change(window, w->s->now))));
}

/* Its volumes will be others than it has, and it holds data. */
static bool will_be_replaced(const ComponentPlan *w, const Member *member)
{
    bool other_volumes = replaces_volumes(w) && member->data && !w->template_refused && w->template_pending &&
                         !text_equal(text_or(pairs_get(member->data->meta.annotations, ANNOTATION_VOLUMES),
                                             volume_list(w->ledger->claims)),
                                     volume_list(wanted_claims(w->s->cluster, w->id)));

    return components[w->id].holds_data && member->ordinal < regular_count(w) &&
           (other_volumes || needs_new_volumes(w, member)) && !keeps_its_volumes(w, member);
}

static bool keeps_its_pod(const ComponentPlan *w, const Member *member)
{
    return will_be_replaced(w, member) && (has_other_volumes(w, member) || !needs_new_volumes(w, member));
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

/* The regions are read only when a wave is chosen. Figures from status have none of PD's settings. */
static const char *waves_text(const ComponentPlan *tikv)
{
    const PdView *pd = &tikv->s->database.pd;

    if (pd->isolation_level && pd->location_labels.count == 0)
        return "go on one store at a time, since PD has no location-labels";
    return text_format(
        "go on in waves: with each store below, up to %d more of its zone restart, if no region has two voters among them",
        tikv->s->pace.stores_at_once - 1);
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

    if (hold) {
        foresee(out, w, MOVE_HOLD, ordinal, "leave", text_format(" as it is: %s", hold))->held_back = true;
        return;
    }
    const Pace *pace = &w->s->pace;
    bool first = count_moves(out, w->id, MOVE_RESTART) == 0, watched = canary_holds(w) && !w->template_pending;
    bool new_volumes = !components[w->id].holds_data && needs_new_volumes(w, member);

    foresee_window(out, w);
    if (first && watched)
        foresee_wait(out, w, text_format("wait until the canary %s has passed", w->ledger->canary.pod));
    foresee(out, w, MOVE_RESTART, ordinal, "restart",
            text_format(
                "%s%s%s%s", same_image ? "" : " on ", same_image ? "" : image, new_volumes ? " with new volumes" : "",
                restarts_last(w, member) ? ", once it has handed over the lead" : text_or(hand_over[w->id], "")));
    if (first && !watched && pace->canary_period > 0 && (w->template_pending || !w->ledger->canary.passed))
        foresee_wait(
            out, w,
            text_format("watch %s for %s, and stop if it fails", member->name, duration_format(pace->canary_period)));
    if (first && w->id == TIKV && pace->stores_at_once > 1)
        foresee_wait(out, w, waves_text(w));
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

static void foresee_replacements(Forecast *out, const ComponentPlan *w)
{
    int regular = regular_count(w), spares = spares_asked(w);
    Members due = {0};

    for (int ordinal = regular - 1; ordinal >= 0; ordinal--)
        if (will_be_replaced(w, member_at(w->s, w->id, ordinal)))
            PUSH(due, member_at(w->s, w->id, ordinal));
    if (due.count == 0)
        return;
    foresee_window(out, w);
    for (int ordinal = MOST(regular, wanted_count(w)); ordinal < regular + spares; ordinal++)
        foresee(out, w, MOVE_ADD, ordinal, "add", " as a spare");
    EACH (member, due)
        foresee(out, w, MOVE_REPLACE, (*member)->ordinal, "replace",
                (*member)->store ? " on new volumes, once its data has moved" : " on new volumes");
    for (int ordinal = regular + spares - 1; ordinal >= regular; ordinal--)
        foresee(out, w, MOVE_REMOVE, ordinal, "remove", ", the spare");
}

static void foresee_outage(Forecast *out, const ComponentPlan *pd)
{
    const TidbCluster *cluster = pd->s->cluster;

    if (!tls_is_to_change(pd->s) || !tls_can_be_switched(pd->s))
        return;
    foresee_window(out, pd);
    PUSH(out->later,
         (ForecastStep){MOVE_OUTAGE, PD,
                        .message = text_format(
                            "%sstop every server, and start them again with TLS %s: the database is down for about %s",
                            cluster->spec.tls ? "" : "check the Secrets, ", cluster->spec.tls ? "off" : "on",
                            duration_format(tls_outage(cluster)))});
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

            if (member->pod && turn_of(w, member) == turn && !keeps_its_pod(w, member) &&
                (will_be_outdated(w, member) || (!components[w->id].holds_data && needs_new_volumes(w, member))))
                foresee_restart(out, w, member, ordinal);
        }
    }
    foresee_replacements(out, w);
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
    if (work[PD].s)
        foresee_outage(&forecast, &work[PD]);
    return forecast;
}
