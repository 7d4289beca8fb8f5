#include "reconcile/operation/scale.h"

#include <inttypes.h>

#include "reconcile/member/captures.h"
#include "reconcile/member/claims.h"
#include "reconcile/member/remove.h"
#include "reconcile/safety/bootstrap.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/founding.h"
#include "reconcile/steps/steps.h"

static int parallelism(MaybeInt asked)
{
    return (int)LEAST(MOST(int_or(asked, 1), 1), REPLICAS_LIMIT);
}

/* Somebody has added its Pod to the set, and PD cannot be asked whether it has joined. */
static bool may_have_joined(const ComponentPlan *w, const Member *member)
{
    return components[w->id].has_stores && !w->group->known && member->pod && member->running &&
           !member->pod->meta.deleted_at && w->group->set && member->ordinal < int_or(w->group->set->replicas, 1) &&
           !claim_marked(member->data);
}

/* A live store or member keeps its Pod and its claims until it has left, whatever was done to the set. */
static void keep_live_members(ComponentPlan *w)
{
    EACH_MEMBER (member, w) {
        bool stays = components[w->id].holds_data
                         ? member->id != 0
                         : member->pod && member->ordinal < LEAST(wanted_count(w), w->ledger->replicas);

        EACH (claim, member->claims)
            if (stays && claim_marked(*claim) && !(*claim)->meta.deleted_at)
                annotate(w, &claim_kind, &(*claim)->meta, (Pair){ANNOTATION_DEFER_DELETING, NULL}, "KeepingClaim",
                         text_format("keeping %s, which is in use", (*claim)->meta.name));
        if (member->ordinal >= w->ledger->replicas && member->data && !member->data->meta.deleted_at &&
            (member->id || may_have_joined(w, member))) {
            w->ledger->replicas = member->ordinal + 1;
            note(w, "BringingBack", "bringing %s back: it %s in the cluster", member->name,
                 member->id ? "is still" : "may be");
        }
    }
}

static bool still_on_a_claim(const ComponentPlan *w, uint64_t id)
{
    EACH_MEMBER (member, w)
        if (member->data && claim_identity(member->data) == id && !claim_marked(member->data))
            return true;
    return false;
}

/* Only our own removals are taken back: one begun with pd-ctl is its author's. */
static void review_removals(ComponentPlan *w)
{
    Ids kept = {0};

    EACH (id, w->ledger->removing) {
        const Member *owner = NULL;

        EACH_MEMBER (member, w)
            owner = member->id == *id ? member : owner;
        bool wanted_again = owner && owner->ordinal < wanted_count(w) && !is_being_replaced(w, owner);
        if (wanted_again && is_leaving(owner) && !owner->store->destroyed)
            tell_pd(w, (PdCommand){PD_KEEP_STORE, .id = *id}, "CancellingRemoval",
                    text_format("keeping the store on %s, which is wanted again", owner->name));
        if (owner ? !wanted_again || is_leaving(owner) : still_on_a_claim(w, *id))
            PUSH(kept, *id);
    }
    w->ledger->removing = kept;
}

static bool pod_may_go(ComponentPlan *w, const Member *member)
{
    if (member->id)
        return false;

    if (w->id == TICDC && !drain_capture(w, member))
        return false;
    if (!components[w->id].holds_data || data_is_dead(w, member) || never_joined(w, member))
        return mark_claims(w, member);
    /* PD does not know what is on this volume. Its claim is kept unmarked. */
    bool idle =
        !member->running || (components[w->id].has_stores && is_unlisted(w->s, member) &&
                             held_for(w->s, member->container->running_since) >= w->s->settings->pd_settle_period);
    if (w->group->known && idle && !(components[w->id].has_stores && stores_may_return(w->s)) && !is_missed(w, member))
        return true;
    wait_for(w, "ScalingIn", "%s cannot go yet: %s", member->name,
             w->group->known ? "it may be joining" : pd_trouble(w->s));
    return false;
}

static void remove_surplus(ComponentPlan *w, int wanted)
{
    int slots = w->id == PD ? 1 : parallelism(w->spec->scale_in_parallelism);
    const char *why =
        text_format("to scale %s in from %" PRId64 " to %d", w->title, MOST(w->ledger->replicas, wanted + 1), wanted);
    bool queued = false;

    EACH_MEMBER (member, w)
        slots -= member->ordinal >= wanted && is_leaving(member);
    /* Those that do not serve go first and at any time, since a rollout may be waiting for them. */
    for (int serving = 0; serving <= 1; serving++) {
        for (int ordinal = (int)w->group->members.count - 1; ordinal >= wanted; ordinal--) {
            const Member *member = member_at(w->s, w->id, ordinal);

            if (!member->id || member->up != serving)
                continue;
            if (!is_leaving(member) && member->up && (rollout_active(w) || !w->set_current))
                queued = rollout_active(w);
            else if (is_leaving(member) || slots-- > 0)
                remove_identity(w, member, FOR_SCALE_IN, why);
        }
    }
    if (queued)
        wait_for(w, "ScaleInQueued", "scaling %s in to %d is queued behind its rollout (%s)", w->title, wanted,
                 rollout_progress(w));
}

/*
 * A lost PD is scaled to zero to be founded again, and its members cannot leave. But a move to a joined cluster asks
 * for zero as well, and stopping the members then would turn a passing outage into the loss of the quorum.
 */
static bool give_pd_up(ComponentPlan *pd)
{
    const Snapshot *s = pd->s;

    if (wanted_count(pd) > 0 || held_for(s, s->history.pd_silent_since) < s->settings->pd_settle_period)
        return false;
    bool shared = cluster_joins(s->cluster) || s->cluster->status.component[PD].peer_members.count > 0;
    if (!shared || pd_declared_lost(s))
        return true;
    blocked(pd, "CannotRemove",
            "PD is silent, and its members in another cluster may need the votes of these, so they keep running. "
            "Only if PD's data is lost for good, annotate the TidbCluster with " ANNOTATION_REFOUND_PD "=%" PRIu64,
            known_cluster_id(s));
    return false;
}

static void scale_in(ComponentPlan *w, int wanted)
{
    int64_t before = w->ledger->replicas, lowest = MOST(wanted, before - parallelism(w->spec->scale_in_parallelism));

    if (w->id == PD && give_pd_up(w))
        w->ledger->replicas = 0;
    while (w->ledger->replicas > lowest && pod_may_go(w, member_at(w->s, w->id, (int)w->ledger->replicas - 1)))
        w->ledger->replicas--;
    if (w->ledger->replicas < before)
        note(w, "ScalingIn", "scaling %s in from %" PRId64 " to %" PRId64, w->title, before, w->ledger->replicas);
}

static bool has_dead_claims(const ComponentPlan *w, const Member *member)
{
    EACH (claim, member->claims)
        if (claim_marked(*claim) || (*claim)->meta.deleted_at)
            return true;
    return data_is_dead(w, member);
}

/* A reused ordinal starts on an empty volume. */
static bool ordinal_is_free(ComponentPlan *w, const Member *member)
{
    bool dead = !member->id && has_dead_claims(w, member);
    /* PD's own claims cannot wait for PD to judge them. */
    bool unjudged = member->data && !w->group->known && (dead || w->id != PD);

    if (!dead && !unjudged)
        return true;
    if (unjudged)
        wait_for(w, "ScalingOut", "the old volume of %s cannot be judged: %s", member->name, pd_trouble(w->s));
    else if (member->pod)
        wait_for(w, "ScalingOut", "waiting for the old Pod %s to go", member->name);
    else
        delete_claims(w, member, "so that the new member starts on an empty volume");
    return false;
}

static void scale_out(ComponentPlan *w, int wanted)
{
    int64_t before = w->ledger->replicas, highest = LEAST(wanted, before + parallelism(w->spec->scale_out_parallelism));
    const char *obstacle = before == 0 && wanted > 0 && components[w->id].has_stores ? bootstrap_obstacle(w) : NULL;

    if (obstacle) {
        wait_for(w, "ScalingOut", "%s waits to be scaled out: %s", w->title, obstacle);
        return;
    }
    while (w->ledger->replicas < highest && ordinal_is_free(w, member_at(w->s, w->id, (int)w->ledger->replicas)))
        w->ledger->replicas++;
    if (w->ledger->replicas > before)
        note(w, "ScalingOut", "scaling %s out from %" PRId64 " to %" PRId64, w->title, before, w->ledger->replicas);
}

static void reclaim_leftovers(ComponentPlan *w, int wanted)
{
    EACH_MEMBER (member, w)
        if (member->ordinal >= MOST(wanted, w->ledger->replicas) && !member->pod && !member->id && w->group->known &&
            member->claims.count > 0 && claim_marked(member->data ? member->data : member->claims.items[0]))
            delete_claims(w, member, "as spec.enablePVReclaim asks");
}

void plan_scale(ComponentPlan *w)
{
    int wanted = wanted_count(w);

    keep_live_members(w);
    if (w->group->known)
        review_removals(w);
    remove_surplus(w, wanted);
    if (w->ledger->replicas > wanted)
        scale_in(w, wanted);
    else
        scale_out(w, wanted);
    if (w->s->cluster->spec.enable_pv_reclaim && w->set_current)
        reclaim_leftovers(w, wanted);
}
