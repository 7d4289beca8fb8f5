#include "reconcile/operation/volumes.h"

#include "reconcile/member/claims.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/sets.h"
#include "reconcile/steps/steps.h"

typedef struct Growth {
    int claims, done;
    const char *obstacle, *detail;
} Growth;

static bool in_use(const ComponentPlan *w, const Member *member, const Claim *claim)
{
    return claim && member->ordinal < w->ledger->replicas && !claim->meta.deleted_at && !claim_marked(claim);
}

static const char *resize_detail(const Claim *claim)
{
    EACH (condition, claim->conditions) {
        if (text_ends_with(condition->type, "ResizeError"))
            return text_format(": %s fails (%s)", claim->meta.name, text_shorten(condition->message, 200));
        if (text_equal(condition->type, "FileSystemResizePending"))
            return ". If this lasts, the driver grows file systems only at a Pod's start: restart the Pods";
    }
    return NULL;
}

/* A driver may round a size up, so more than was asked counts as done. */
static void grow_claim(ComponentPlan *w, const Claim *claim, Quantity size, Growth *growth)
{
    const StorageClass *class = object_named(w->s->inventory.storage_classes, claim->storage_class);
    int order = quantity_compare(claim->requested, size);
    bool large_enough = quantity_compare(claim->capacity, size) >= 0;

    growth->claims++;
    growth->done += large_enough;
    growth->detail = text_or(growth->detail, large_enough ? NULL : resize_detail(claim));
    if (order >= 0 || large_enough)
        return;
    if (!class || !class->expands)
        growth->obstacle = text_format("the StorageClass \"%s\" of %s does not allow volume expansion",
                                       text_or(claim->storage_class, ""), claim->meta.name);
    else
        patch_object(w, &claim_kind, &claim->meta,
                     OBJ({"spec", OBJ({"resources", OBJ({"requests", OBJ({"storage", STR(size.text)})})})}),
                     "GrowingVolume",
                     text_format("growing %s from %s to %s", claim->meta.name, claim->requested.text, size.text));
}

/* A claim that was never bound holds nothing, and its class and size cannot be changed. */
static void replace_unbound_claim(ComponentPlan *w, const Member *member, const Claim *claim,
                                  const ClaimTemplate *wanted)
{
    bool wrong = (wanted->storage_class && !text_equal(claim->storage_class, wanted->storage_class)) ||
                 quantity_compare(claim->requested, wanted->size) > 0;

    if (!wrong || claim->volume || member->started || w->frozen || !w->set_current ||
        !claim_templates_match(w->ledger, w->group->set))
        return;
    Member only_this = *member;
    only_this.claims = (__typeof__(only_this.claims)){0};
    PUSH(only_this.claims, claim);
    const Permit *permit =
        request_disruption(w, &only_this, FOR_UNBOUND_CLAIM, text_format("%s needs a new claim", member->name));
    if (permit)
        empty_member_volumes(permit, "as its claim was never bound and the spec has changed");
}

/* A size that some claim still has is only an increase taken back. */
static const Claim *larger_claim(const ComponentPlan *w, const ClaimTemplate *wanted, Quantity accepted)
{
    const Claim *larger = NULL;

    EACH_MEMBER (member, w) {
        const Claim *claim = claim_from(member, wanted->name);

        if (!in_use(w, member, claim) || !claim->volume)
            continue;
        if (quantity_compare(claim->requested, wanted->size) <= 0 ||
            quantity_compare(claim->capacity, wanted->size) <= 0)
            return NULL;
        larger = claim;
    }
    return quantity_compare(wanted->size, accepted) < 0 ? larger : NULL;
}

static void plan_template_volumes(ComponentPlan *w, ClaimTemplate *accepted, const ClaimTemplate *wanted)
{
    const Claim *larger = larger_claim(w, wanted, accepted->size);
    Growth growth = {0};

    if (larger) {
        blocked(w, "CannotShrink", "%s has %s and cannot shrink to %s. Put the size back to %s", larger->meta.name,
                larger->capacity.text, wanted->size.text, accepted->size.text);
        w->volumes_pending = true;
        return;
    }
    if (quantity_compare(accepted->size, wanted->size) != 0 ||
        !text_equal(accepted->storage_class, wanted->storage_class) ||
        !text_equal(accepted->attributes_class, wanted->attributes_class))
        *accepted = *wanted;
    EACH_MEMBER (member, w) {
        const Claim *claim = claim_from(member, wanted->name);

        if (in_use(w, member, claim) && text_equal(claim->phase, "Bound"))
            grow_claim(w, claim, wanted->size, &growth);
        else if (in_use(w, member, claim))
            replace_unbound_claim(w, member, claim, wanted);
    }
    if (growth.obstacle)
        blocked(
            w, "CannotGrow",
            "%s. Allow it there, put the size back, or replace each volume by the annotation " ANNOTATION_REPLACE_VOLUME,
            growth.obstacle);
    else if (growth.done < growth.claims)
        wait_for(w, "GrowingVolumes", "%d of %d %s volumes have reached %s%s", growth.done, growth.claims, wanted->name,
                 wanted->size.text, text_or(growth.detail, ""));
    w->volumes_pending |= growth.done < growth.claims;
}

void plan_volumes(ComponentPlan *w)
{
    ClaimTemplates wanted = wanted_claims(w->s->cluster, w->id);

    if (!w->spec->present || w->spec_invalid || w->s->cluster->faults.count > 0)
        return;
    EACH (accepted, w->ledger->claims)
        EACH (template, wanted)
            if (text_equal(accepted->name, template->name))
                plan_template_volumes(w, accepted, template);
}
