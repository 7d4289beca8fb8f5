#include "reconcile/operation/volumes.h"

#include "reconcile/member/claims.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/volumes.h"
#include "reconcile/steps/steps.h"

/* On a claim: the class that we asked for, which shows if the API server has dropped it. */
#define ANNOTATION_ATTRIBUTES "tidegate.io/attributes-class"

/* Of one claim template. */
typedef struct Tally {
    int claims, done;
    const char *obstacle, *detail;
} Tally;

static const char *resize_error(const Claim *claim)
{
    EACH (condition, claim->conditions)
        if (text_ends_with(condition->type, "ResizeError"))
            return text_shorten(text_or(condition->message, condition->type), 200);
    return NULL;
}

static const char *resize_detail(const Claim *claim)
{
    if (resize_error(claim))
        return text_format(": %s fails (%s). A smaller size is taken up, if it is more than %s", claim->meta.name,
                           resize_error(claim), claim->capacity.text);
    return condition_find(claim->conditions, "FileSystemResizePending")
               ? ". If this lasts, the driver grows file systems only at a Pod's start: restart the Pods"
               : NULL;
}

/* A driver may round a size up, so more than was asked counts as done. Returns whether it edits the claim. */
static bool resize_claim(ComponentPlan *w, const Claim *claim, Quantity size, Tally *growth)
{
    int order = quantity_compare(claim->requested, size);
    bool large_enough = quantity_compare(claim->capacity, size) >= 0;

    growth->claims++;
    growth->done += large_enough;
    growth->detail = text_or(growth->detail, large_enough ? NULL : resize_detail(claim));
    if (large_enough && order > 0 && resize_error(claim))
        growth->obstacle = text_format(
            "%s still asks for %s, which fails, and Kubernetes lowers that only to more than the %s that it has. Set a size just above that, or annotate its Pod with " ANNOTATION_REPLACE_VOLUME
            "=true",
            claim->meta.name, claim->requested.text, claim->capacity.text);
    if (order == 0 || large_enough)
        return false;
    if (order < 0 && !claim_can_grow(w->s, claim)) {
        growth->obstacle = text_format(
            "the StorageClass \"%s\" of %s does not allow volume expansion. Allow it there, put the size back, or set spec.enablePVCReplace to true to have the members replaced",
            text_or(claim->storage_class, ""), claim->meta.name);
        return false;
    }
    patch_object(
        w, &claim_kind, &claim->meta,
        OBJ({"spec", OBJ({"resources", OBJ({"requests", OBJ({"storage", STR(size.text)})})})}), "GrowingVolume",
        order < 0 ? text_format("growing %s from %s to %s", claim->meta.name, claim->requested.text, size.text)
                  : text_format("growing %s to %s in place of %s", claim->meta.name, size.text, claim->requested.text));
    return true;
}

/* Kubernetes does not take a class off a claim, so none in the spec asks for nothing. */
static void modify_claim(ComponentPlan *w, const Claim *claim, const char *class, bool may_edit, Tally *tally)
{
    bool asked = text_equal(claim->attributes_class, class);

    tally->claims++;
    tally->done += asked && text_equal(claim->current_attributes_class, class);
    if (asked && text_equal(claim->modification, "Infeasible"))
        tally->obstacle = text_format("the driver refuses it for %s", claim->meta.name);
    if (asked && text_equal(claim->modification, "Pending"))
        tally->detail = text_format(": %s is Pending, as when there is no such class", claim->meta.name);
    if (!claim->attributes_class && text_equal(pairs_get(claim->meta.annotations, ANNOTATION_ATTRIBUTES), class))
        tally->obstacle = text_format(
            "Kubernetes has dropped the field from %s, as it does before 1.34 without the feature VolumeAttributesClass. Once it has that, remove the claim's annotation " ANNOTATION_ATTRIBUTES,
            claim->meta.name);
    else if (!asked && may_edit)
        patch_object(w, &claim_kind, &claim->meta,
                     OBJ({"metadata", OBJ({"annotations", OBJ({ANNOTATION_ATTRIBUTES, STR(class)})})},
                         {"spec", OBJ({"volumeAttributesClassName", STR(class)})}),
                     "ModifyingVolume",
                     text_format("giving %s the VolumeAttributesClass %s", claim->meta.name, text_shorten(class, 253)));
}

/* One that somebody made to be filled from a snapshot or a clone is theirs. A small one may yet bind, and then grow. */
static bool will_never_do(const ComponentPlan *w, const Claim *claim, const ClaimTemplate *wanted)
{
    int order = quantity_compare(claim->requested, wanted->size);
    bool stuck =
        held_for(w->s, claim->meta.created_at) >= steady_period(w->s) && !claim_is_from(w->group->set, claim, wanted);

    if (claim->volume || claim->data_source || claim->data_reference)
        return false;
    return (wanted->storage_class && !text_equal(claim->storage_class, wanted->storage_class)) || order > 0 ||
           (stuck &&
            (order < 0 || (claim->attributes_class && !text_equal(claim->attributes_class, wanted->attributes_class))));
}

/* A claim that was never bound holds nothing, and nothing in it can be changed. */
static void replace_unbound_claim(ComponentPlan *w, const Member *member, const Claim *claim,
                                  const ClaimTemplate *wanted)
{
    if (member->started || w->frozen || !set_makes_new_volumes(w) || !will_never_do(w, claim, wanted))
        return;
    Member only_this = *member;
    only_this.claims = (__typeof__(only_this.claims)){0};
    PUSH(only_this.claims, claim);
    const Permit *permit =
        request_disruption(w, &only_this, FOR_UNBOUND_CLAIM, text_format("%s needs a new claim", member->name));
    if (permit)
        empty_member_volumes(permit, "as its claim was never bound and the spec has changed");
}

/* Without spec.enablePVCReplace, a size that some claim still has is only an increase taken back. */
static const Member *with_larger_claim(const ComponentPlan *w, const ClaimTemplate *wanted)
{
    const Member *larger = NULL;

    EACH_MEMBER (member, w) {
        const Claim *claim = claim_from(member, wanted->name);

        if (!claim_is_in_use(w, member, claim) || !claim->volume)
            continue;
        if (claim_is_larger(claim, wanted->size))
            larger = member;
        else if (!replaces_volumes(w))
            return NULL;
    }
    return larger;
}

/* New members get the size that is accepted, so one that is too small for the data never is. */
static bool may_accept(ComponentPlan *w, const ClaimTemplate *accepted, const ClaimTemplate *wanted)
{
    const Member *member = quantity_compare(wanted->size, accepted->size) < 0 ? with_larger_claim(w, wanted) : NULL;

    if (!member)
        return true;
    const Claim *larger = claim_from(member, wanted->name);
    Obstacle obstacle = data_fits(w, member);

    if (!replaces_volumes(w))
        blocked(
            w, "CannotShrink",
            "%s has %s and cannot shrink to %s. Put the size back to %s, or set spec.enablePVCReplace to true%s to have the members replaced",
            larger->meta.name, larger->capacity.text, wanted->size.text, accepted->size.text,
            w->ledger->volumes_held ? " again, after false," : "");
    else if (obstacle.text)
        add_step(w->plan, obstacle.blocks ? STEP_BLOCKED : STEP_WAIT, "CannotShrink",
                 "%s's volumes are to shrink to %s, but %s", w->title, wanted->size.text, obstacle.text);
    return replaces_volumes(w) && !obstacle.text;
}

static void report(ComponentPlan *w, const ClaimTemplate *wanted, Tally growth, Tally modification)
{
    const char *class = text_shorten(wanted->attributes_class, 253);

    if (growth.obstacle)
        blocked(w, "CannotGrow", "%s", growth.obstacle);
    else if (growth.done < growth.claims)
        wait_for(w, "GrowingVolumes", "%d of %d %s volumes have reached %s%s", growth.done, growth.claims, wanted->name,
                 wanted->size.text, text_or(growth.detail, ""));
    if (modification.obstacle)
        blocked(
            w, "CannotModify",
            "the %s volumes cannot get the VolumeAttributesClass %s: %s. Change spec.%s's volumeAttributesClassName if it cannot be had",
            wanted->name, class, modification.obstacle, components[w->id].name);
    else if (modification.done < modification.claims)
        wait_for(w, "ModifyingVolumes", "%d of %d %s volumes have the VolumeAttributesClass %s%s", modification.done,
                 modification.claims, wanted->name, class, text_or(modification.detail, ""));
    w->volumes_pending |= growth.obstacle || growth.done < growth.claims || modification.done < modification.claims;
}

static void plan_template_volumes(ComponentPlan *w, ClaimTemplate *accepted, const ClaimTemplate *wanted)
{
    Tally growth = {0}, modification = {0};

    if (!may_accept(w, accepted, wanted)) {
        w->volumes_pending = true;
        return;
    }
    if (quantity_compare(accepted->size, wanted->size) != 0 ||
        !text_equal(accepted->storage_class, wanted->storage_class) ||
        !text_equal(accepted->attributes_class, wanted->attributes_class))
        *accepted = *wanted;
    EACH_MEMBER (member, w) {
        const Claim *claim = claim_from(member, wanted->name);

        if (!claim_is_in_use(w, member, claim))
            continue;
        if (!text_equal(claim->phase, "Bound")) {
            replace_unbound_claim(w, member, claim, wanted);
            continue;
        }
        /* One that goes may be of another driver, which would refuse the class. */
        bool goes = replaces_volumes(w) && claim_needs_replacing(w, member, wanted);
        bool edited = (!goes || claim_can_grow(w->s, claim)) && resize_claim(w, claim, wanted->size, &growth);
        if (wanted->attributes_class && !goes && !claim_has_other_class(claim, wanted))
            modify_claim(w, claim, wanted->attributes_class, !edited, &modification);
    }
    report(w, wanted, growth, modification);
}

void plan_volumes(ComponentPlan *w)
{
    ClaimTemplates wanted = wanted_claims(w->s->cluster, w->id);

    if (!w->spec->present || w->spec_invalid || w->s->cluster->faults.count > 0)
        return;
    EACH (accepted, w->ledger->claims)
        if (template_named(wanted, accepted->name))
            plan_template_volumes(w, accepted, template_named(wanted, accepted->name));
}
