/* What spec.enablePVCReplace makes of an edit of volumes: members are replaced, if their data fits. */
#include "rules/facts/component_edit.h"
#include "rules/facts/store_count.h"
#include "rules/facts/volume_edit.h"

static bool bound_differs(const Revolume *r, const ClaimTemplate *now)
{
    const ClaimTemplate *was = template_named(r->old, now->name);
    Bound bound = bound_of(r, was ? was : now);

    if (!was)
        return !was_made(r, now);
    EACH (class, bound.classes)
        if (!text_empty(now->storage_class) && !text_equal(*class, now->storage_class))
            return true;
    /* A capacity may have been rounded up, so it counts only against a size that was lowered. */
    bool shrinks = quantity_compare(now->size, bound.largest) < 0 &&
                   (!bound.rounded || quantity_compare(now->size, was->size) < 0);
    return bound.any && (shrinks || class_that_cannot_grow(r, &bound, now->size));
}

static void announce(const Revolume *r, Report *out)
{
    const Component *component = &components[r->id];
    bool differs = false;

    if (!members_are_replaced(r) || !r->change->facts.reconciled || r->now->replicas == 0 || !group_has_run(&r->group))
        return;
    EACH (now, r->new)
        differs |= bound_differs(r, now);
    EACH (was, r->old)
        differs |= component->holds_data && !template_named(r->new, was->name) && bound_of(r, was).any;
    if (differs)
        report(
            out, text_format("spec.%s", component->name),
            component->holds_data
                ? "gives %s new volumes. Its members are replaced one at a time: each one's data moves to the others, and its claims are deleted."
                : "gives %s new volumes. Its Pods restart one at a time, and the claims that differ are deleted with what they hold.",
            component->title);
}

static void volumes_replaced(const Change *change, Report *out)
{
    each_revolume(change, announce, out);
}

/* Not so for an increase that is taken back before a volume has it. */
static bool takes_room_away(const Revolume *r)
{
    EACH (was, r->old) {
        const ClaimTemplate *now = template_named(r->new, was->name);
        Bound bound = bound_of(r, was);

        if (bound.any && (!now || quantity_compare(now->size, bound.largest) < 0))
            return true;
    }
    return false;
}

/* Without PD's answer this says nothing. The reconciler asks again before each store leaves. */
static void check_room(const Revolume *r, Report *out)
{
    const Change *change = r->change;
    bool known;

    if (!change->facts.placement || !edit_shrinks_volumes(change, r->id) || !takes_room_away(r))
        return;
    const char *obstacle = size_obstacle(change->facts.placement, change->after.cluster, r->id, &known);
    if (obstacle)
        report(out, r->id == TIKV ? "spec.tikv.requests.storage" : "spec.tiflash.storageClaims",
               "is too small for the data: %s.", obstacle);
}

static void volume_too_small(const Change *change, Report *out)
{
    each_revolume(change, check_room, out);
}

static const Rule rules[] = {
    {
        .id = "volume-too-small",
        .level = LEVEL_DENY,
        .summary = "Under enablePVCReplace, the volumes of TiKV or TiFlash shrink below what their stores hold.",
        .fix = "PD would stop moving data halfway. Ask for at least that size, or for more stores.",
        .check = {[ON_CLUSTER] = volume_too_small},
        .binding = true,
    },
    {
        .id = "volumes-replaced",
        .level = LEVEL_WARN,
        .summary = "Under enablePVCReplace, an admitted edit has members replaced on new volumes.",
        .fix = "`tidegate plan` shows the order.",
        .check = {[ON_CLUSTER] = volumes_replaced},
        .if_admitted = true,
    },
};

const RuleTable new_volume_rules = {rules, COUNT(rules)};
