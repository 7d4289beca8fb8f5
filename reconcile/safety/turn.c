#include "reconcile/safety/turn.h"

#include "api/addresses.h"
#include "reconcile/safety/obstacle.h"
#include "reconcile/steps/steps.h"

/* A holder that has gone keeps the others waiting this long. Their clocks may differ by a quarter of it. */
#define TERM (10 * MINUTE)

static const char *own_name(const ComponentPlan *w)
{
    return peer_domain(w->s->cluster, w->id);
}

static bool is_anothers(const ComponentPlan *w, const Turn *turn)
{
    return turn->holder && turn->until > w->s->now && !text_equal(turn->holder, own_name(w));
}

bool another_may_have_the_turn(const ComponentPlan *w)
{
    const Turns *turns = &w->s->database.turns;

    return turns->answered ? is_anothers(w, &turns->of[w->id]) : w->group->shared && !turns->no_gateway;
}

Obstacle has_the_turn(const ComponentPlan *w, const Member *member)
{
    const Turns *turns = &w->s->database.turns;
    const Turn *turn = &turns->of[w->id];

    (void)member;
    if (!w->group->shared || (text_equal(turn->holder, own_name(w)) && turn->until > w->s->now + TERM / 4))
        return (Obstacle){0};
    if (turns->no_gateway)
        return blocking(
            "joined clusters take turns through PD's etcd gateway, which is off. Set enable-grpc-gateway = true in each PD's config, and delete their Pods one at a time");
    if (is_anothers(w, turn))
        return (Obstacle){text_format("the joined cluster at %s has the turn", turn->holder), .certain = true};
    return waiting("it has yet to get the turn among the joined clusters");
}

Obstacle has_the_turn_to_leave(const ComponentPlan *w, const Member *member)
{
    return member->peer && member->peer->healthy ? has_the_turn(w, member) : (Obstacle){0};
}

void plan_turn(ComponentPlan *w)
{
    const Turn *turn = &w->s->database.turns.of[w->id];
    bool wanted = w->group->shared && (w->wants_turn || w->ledger->restart.pod);

    if (!w->s->database.turns.answered || is_anothers(w, turn))
        return;
    bool ours = text_equal(turn->holder, own_name(w));
    if (wanted ? ours && turn->until > w->s->now + TERM / 2 : !ours || !w->group->known)
        return;
    Step *step = call_server(w, &turn_call, w->s->database.pd_pod, "TakingTurns",
                             text_format("%s the turn for %s", wanted ? "taking" : "giving up", w->title));
    step->routine = true;
    step->turn.id = w->id;
    step->turn.value = (Turn){wanted ? own_name(w) : NULL, w->s->now + TERM, turn->revision};
}
