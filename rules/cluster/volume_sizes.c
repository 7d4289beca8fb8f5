/* Sizes and storage classes that a bound claim cannot follow. */
#include "rules/facts/component_edit.h"
#include "rules/facts/volume_edit.h"

static const char *field_of(const Revolume *r, const ClaimTemplate *template, bool of_class)
{
    ptrdiff_t position = template - r->new.items, index = volume_index(r->now, r->id, position);
    const char *name = components[r->id].name;

    if (position < (ptrdiff_t)r->now->storage_claims.count)
        return text_format("spec.%s.storageClaims[%td].%s", name, position,
                           of_class ? "storageClassName" : "resources.requests.storage");
    if (index >= 0 && !of_class)
        return text_format("spec.%s.storageVolumes[%td].storageSize", name, index);
    if (index >= 0 && !text_empty(r->now->storage_volumes.items[index].storage_class))
        return text_format("spec.%s.storageVolumes[%td].storageClassName", name, index);
    return text_format("spec.%s.%s", name, of_class ? "storageClassName" : "requests.storage");
}

/* Status does not say what was asked for before an increase, only what the driver made of it. */
static bool takes_back_increase(const Bound *bound, Quantity was, Quantity now)
{
    return bound->rounded && quantity_compare(bound->largest, was) < 0 &&
           bound->largest.whole - now.whole < (int64_t)(1024 * MIB);
}

static void check_shrink(const Revolume *r, Report *out)
{
    EACH (now, r->new) {
        const ClaimTemplate *was = template_named(r->old, now->name);

        if (!was || now->size.whole <= 0 || quantity_compare(now->size, was->size) >= 0 ||
            (members_are_replaced(r) && r->change->facts.reconciled))
            continue;
        Bound bound = bound_of(r, was);
        const char *shrinking = text_format("cannot shrink from %s to %s", was->size.text, now->size.text);

        if (!bound.any && cluster_life(r->change) == LIFE_UNKNOWN)
            only_warn(report(out, field_of(r, now, false), "%s.", shrinking), UNLESS_NEVER_STARTED);
        if (quantity_compare(now->size, bound.largest) >= 0 || takes_back_increase(&bound, was->size, now->size))
            continue;
        Finding *finding =
            report(out, field_of(r, now, false), "%s, as a volume of %s is bound.", shrinking, bound.largest.text);
        /* Where some claim has yet to grow that far, the reconciler takes it for an increase that is taken back. */
        finding->futile = quantity_compare(now->size, bound.smallest) < 0;
        if (members_are_replaced(r))
            only_warn(finding, "With enablePVCReplace, TiDB Operator replaces each member on new volumes.");
    }
}

static void check_growth(const Revolume *r, Report *out)
{
    EACH (now, r->new) {
        const ClaimTemplate *was = template_named(r->old, now->name);

        if (!was || quantity_compare(now->size, was->size) <= 0 || members_are_replaced(r))
            continue;
        Bound bound = bound_of(r, was);
        const char *class = class_that_cannot_grow(r, &bound, now->size);

        if (class)
            report(out, field_of(r, now, false),
                   "cannot grow from %s to %s: the StorageClass \"%s\" of its volumes does not allow expansion.",
                   text_or(was->size.text, "none"), now->size.text, class);
    }
}

static const char *class_name(const char *class)
{
    return text_empty(class) ? "the default" : text_format("\"%s\"", text_shorten(class, 128));
}

static void check_class(const Revolume *r, Report *out)
{
    Texts reported = {0};

    EACH (now, r->new) {
        const ClaimTemplate *was = template_named(r->old, now->name);

        if (was && !text_empty(was->attributes_class) && text_empty(now->attributes_class) && bound_of(r, was).any &&
            first_of_field(&reported, components[r->id].name))
            report(out, text_format("spec.%s", components[r->id].name),
                   "loses a volumeAttributesClassName, and the claims that exist keep %s.",
                   class_name(was->attributes_class))
                ->fix = "Kubernetes does not take a class off a claim. Name one that has the driver's defaults.";
        if (!was || text_equal(was->storage_class, now->storage_class) || members_are_replaced(r))
            continue;
        Bound bound = bound_of(r, was);
        const char *field = field_of(r, now, true);

        if (!bound.any || (bound.classes.count == 1 && texts_have(bound.classes, now->storage_class)) ||
            texts_have(reported, field))
            continue;
        PUSH(reported, field);
        report(out, field, "changes from %s to %s, and the volumes that exist keep their class.",
               class_name(was->storage_class), class_name(now->storage_class));
    }
}

/* Pump's volume is in no ComponentSpec. */
static void check_pump_shrink(const Change *change, Report *out)
{
    const TidbCluster *before = change->before.cluster;
    Quantity was = {0}, now = {0}, bound = {0};
    Json size = JSON_AT(change->after.cluster->spec.pump, "requests", "storage");

    if (!before || !json_present(size) || quantity_read(size, &now) ||
        quantity_read(JSON_AT(before->spec.pump, "requests", "storage"), &was) ||
        quantity_read(JSON_AT(before->status.source, "pump", "volumes", "data", "currentCapacity"), &bound))
        return;
    if (quantity_compare(now, was) < 0 && quantity_compare(now, bound) < 0)
        report(out, "spec.pump.requests.storage", "cannot shrink from %s to %s, as a volume of %s is bound.", was.text,
               now.text, bound.text)
            ->fix = "A volume can only grow. Keep its size.";
}

static void volume_shrunk(const Change *change, Report *out)
{
    each_revolume(change, check_shrink, out);
    check_pump_shrink(change, out);
}

static void volume_cannot_grow(const Change *change, Report *out)
{
    each_revolume(change, check_growth, out);
}

static void class_changed(const Change *change, Report *out)
{
    each_revolume(change, check_class, out);
}

static const Rule rules[] = {
    {
        .id = "volume-shrunk",
        .level = LEVEL_DENY,
        .summary = "A size in requests.storage, storageVolumes or storageClaims goes below what is bound.",
        .fix = "A volume can only grow. Keep its size, " OR_REPLACE,
        .check = {[ON_CLUSTER] = volume_shrunk},
        .binding = true,
    },
    {
        .id = "volume-cannot-grow",
        .level = LEVEL_DENY,
        .summary = "A size is raised, and the StorageClass of the bound volumes does not allow expansion.",
        .fix = "Set allowVolumeExpansion in that StorageClass if its driver can do it, add members, " OR_REPLACE,
        .check = {[ON_CLUSTER] = volume_cannot_grow},
        .binding = true,
    },
    {
        .id = "storage-class-changed",
        .level = LEVEL_WARN,
        .summary =
            "After volumes were bound, a storage class changes without enablePVCReplace, or an attributes class is removed.",
        .fix =
            "Only new claims get it, so the spec stays unmet. Annotate a Pod with tidb.pingcap.com/replace-volume=true to move that member, " OR_REPLACE,
        .check = {[ON_CLUSTER] = class_changed},
    },
};

const RuleTable volume_size_rules = {rules, COUNT(rules)};
