#include "reconcile/member/remove.h"

#include <inttypes.h>

#include "reconcile/member/pd_leader.h"
#include "reconcile/member/stop.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

bool is_being_replaced(const ComponentPlan *w, const Member *member)
{
    return member->id && w->ledger->replacement.id == member->id;
}

static bool another_could_serve(const ComponentPlan *w, const Member *leaving)
{
    for (int ordinal = 0; ordinal < MOST(wanted_count(w), w->ledger->replicas); ordinal++) {
        const Member *other = member_at(w->s, w->id, ordinal);

        if (other != leaving && (!other->store || (other->store->state != STORE_DOWN && !is_leaving(other))))
            return true;
    }
    return false;
}

void remove_identity(ComponentPlan *w, const Member *member, Disruption purpose, const char *why)
{
    if (w->id == TIFLASH && is_leaving(member) && member->store->regions > 0 && wanted_count(w) > 0 &&
        !another_could_serve(w, member))
        blocked(w, "CannotRemove", "no other TiFlash store is there to take over from %s. Raise spec.tiflash.replicas",
                member->name);

    if (is_leaving(member)) {
        wait_for(w, "RemovingStore",
                 "waiting for the store on %s to hand over its data, %s. `pd-ctl store %" PRIu64
                 "` shows what is left; %s to keep it",
                 member->name, why, member->id,
                 is_being_replaced(w, member) && !w->ledger->replacement.for_spec
                     ? "set the Pod's annotation " ANNOTATION_REPLACE_VOLUME " to false"
                     : "undo the edit");
        return;
    }
    if (!request_disruption(w, member, purpose, text_format("%s cannot leave the cluster %s", member->name, why)))
        return;
    w->disturbed = true;
    /* Afterwards, only the claim can tell that its data belonged to what was removed. */
    if (member->data && claim_identity(member->data) != member->id) {
        patch_object(w, &claim_kind, &member->data->meta,
                     OBJ({"metadata", OBJ({"labels", tree_from_pairs(identity_labels(w, member))})}), "Removing",
                     text_format("noting the ID of %s on its claim", member->name));
        return;
    }
    if (w->id == PD && !move_pd_leadership_from(w, member, "which is to leave"))
        return;
    if (member->store && !ids_have(w->ledger->removing, member->id))
        PUSH(w->ledger->removing, member->id);
    if (w->id == PD && member->running)
        w->ledger->departure = (Departure){member->pod->meta.uid, w->s->now};
    tell_pd(w, (PdCommand){member->store ? PD_REMOVE_STORE : PD_REMOVE_MEMBER, .id = member->id}, "Removing",
            text_format("removing %s from the cluster, %s", member->name, why));
}

/*
 * A removed PD keeps its connections open, and the others can wait on those for ever, with no leader. Its Pod would go
 * only once they answer. Deleting it is a mere restart if the removal never happened.
 */
void follow_departure(ComponentPlan *pd)
{
    EACH_MEMBER (member, pd) {
        if (was_told_to_leave(pd, member) && member->id) {
            pd->ledger->departure = (Departure){0};
        } else if (lingers(pd, member) && pd->s->history.pd_silent_since) {
            const char *intent = text_format("%s was told to leave, and is to be stopped", member->name);
            const Permit *permit = request_disruption(pd, member, FOR_DEPARTURE, intent);

            if (permit)
                stop_pod(permit, "RemovingMember",
                         text_format("stopping %s: it was told to leave, and may keep PD from electing a leader",
                                     member->name));
        }
    }
}
