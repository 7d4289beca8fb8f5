#include "reconcile/member/pd_leader.h"

#include "api/addresses.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

/* The best heir will not be restarted or removed soon, and has run long enough to know the regions' leaders. */
static bool better_heir(const ComponentPlan *pd, const Member *a, const Member *b)
{
    bool a_stays = a->ordinal < wanted_count(pd), b_stays = b->ordinal < wanted_count(pd);

    if (!request_on(a, ANNOTATION_TRANSFER_LEADER) != !request_on(b, ANNOTATION_TRANSFER_LEADER))
        return !request_on(a, ANNOTATION_TRANSFER_LEADER);
    if (a_stays != b_stays)
        return a_stays;
    if (a->updated != b->updated)
        return a->updated;
    return a->container->running_since < b->container->running_since;
}

static const PdMember *healthy_foreign_member(const ComponentPlan *pd)
{
    EACH (peer, pd->s->database.pd.members)
        if (peer->healthy && peer->name && peer->peer_urls.count > 0 &&
            address_ordinal(pd->s->cluster, PD, peer->peer_urls.items[0]) < 0)
            return peer;
    return NULL;
}

bool move_pd_leadership_from(ComponentPlan *pd, const Member *member, const char *why)
{
    /* One that would rather not lead still takes over from one that must go. */
    bool by_choice =
        requested(member, ANNOTATION_TRANSFER_LEADER, "none") && !text_equal(pd->ledger->restart.pod, member->name);
    const Member *heir = NULL;

    if (member->id != pd->s->database.pd.leader_id)
        return true;
    EACH_MEMBER (other, pd)
        if (other != member && other->up && !(by_choice && request_on(other, ANNOTATION_TRANSFER_LEADER)) &&
            (!heir || better_heir(pd, other, heir)))
            heir = other;
    const PdMember *next = heir ? heir->peer : healthy_foreign_member(pd);
    if (!next)
        return true;
    tell_pd(
        pd, (PdCommand){PD_TRANSFER_LEADER, next->id, .name = next->name}, "MovingLeadership",
        text_format("moving PD's leadership from %s, %s, to %s", member->name, why, heir ? heir->name : next->name));
    return false;
}

void plan_pd_leadership(ComponentPlan *pd)
{
    EACH_MEMBER (member, pd)
        if (member->up && requested(member, ANNOTATION_TRANSFER_LEADER, "none") && !pd->ledger->restart.pod &&
            !disruption_obstacle(pd, member, FOR_HANDOVER).text)
            move_pd_leadership_from(pd, member, "as its annotation asks");
}
