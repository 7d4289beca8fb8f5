#include "reconcile/member/claims.h"

#include "reconcile/member/stop.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/volumes.h"
#include "reconcile/steps/steps.h"

/* The data claim goes last. While it stands, a pass that dies halfway is taken up again. */
void delete_claims(ComponentPlan *w, const Member *member, const char *why)
{
    size_t first = w->plan->steps.count;

    for (int data = 0; data <= 1; data++) {
        EACH (each, member->claims) {
            const Claim *claim = *each;

            if ((claim == member->data) != data || claim->meta.deleted_at)
                continue;
            if (w->s->cluster->spec.enable_pv_reclaim && claim_marked(claim) && claim->volume)
                patch_object(w, &volume_kind, &(Meta){.name = claim->volume},
                             OBJ({"spec", OBJ({"persistentVolumeReclaimPolicy", STR("Delete")})}), "ReclaimingVolume",
                             text_format("letting the volume of %s be deleted with it", claim->meta.name));
            delete_object(w, &claim_kind, &claim->meta, "DeletingClaim",
                          text_format("deleting the claim %s, %s", claim->meta.name, why))
                ->deletion.resource_version = claim->meta.resource_version;
        }
    }
    for (size_t i = first + 1; i < w->plan->steps.count; i++)
        w->plan->steps.items[i].chained = true;
    if (w->plan->steps.count == first)
        wait_for(w, "DeletingClaim", "waiting for the claims of %s to go", member->name);
}

void empty_member_volumes(const Permit *permit, const char *why)
{
    ComponentPlan *w = permitted_plan(permit);
    const Member *member = permitted_member(permit);
    size_t first = w->plan->steps.count;

    if (member->claims.count > 0)
        delete_claims(w, member, why);
    bool deleting = w->plan->steps.count > first && w->plan->steps.items[first].kind != STEP_WAIT;
    if (member->pod && !member->pod->meta.deleted_at && !texts_have(w->stopping, member->name))
        stop_pod(permit, "ReplacingVolumes", text_format("deleting %s, %s", member->name, why))->chained = deleting;
}

void delete_outdated_claims(const Permit *permit)
{
    ComponentPlan *w = permitted_plan(permit);
    const Member *member = permitted_member(permit);
    Member outdated = {.name = member->name};

    EACH (template, w->ledger->claims)
        if (claim_needs_replacing(w, member, template))
            PUSH(outdated.claims, claim_from(member, template->name));
    delete_claims(w, &outdated, "as spec.enablePVCReplace asks");
}

/* Returns whether they were all marked already. */
bool mark_claims(ComponentPlan *w, const Member *member)
{
    bool marked = true;

    EACH (claim, member->claims) {
        if (claim_marked(*claim) || (*claim)->meta.deleted_at)
            continue;
        annotate(w, &claim_kind, &(*claim)->meta, (Pair){ANNOTATION_DEFER_DELETING, time_format(w->s->now)},
                 "ScalingIn", text_format("marking %s as no longer in use", (*claim)->meta.name));
        marked = false;
    }
    return marked;
}
