/* Changes of a component's own volumes that a StatefulSet or a bound claim cannot follow. */
#include "base/tree.h"
#include "rules/component_edit.h"
#include "rules/past.h"
#include "tidb/birth.h"
#include "tidb/layout.h"

/* No node attaches more to one Pod, and volumes are matched pair by pair. */
enum { VOLUMES_JUDGED = 256 };

#define REPLACED_BY_STOCK "With enablePVCReplace, TiDB Operator replaces each member on new volumes."

/* One component's volumes, where the edit changes any. */
typedef struct Revolume {
    const Change *change;
    ComponentId id;
    const ComponentSpec *was, *now;
    ClaimTemplates old, new;
    Group group;
    Objects claims;
} Revolume;

typedef void RevolumeCheck(const Revolume *r, Report *out);

static bool same_volumes(const ComponentSpec *was, const ComponentSpec *now)
{
    if (was->storage_volumes.count != now->storage_volumes.count ||
        was->storage_claims.count != now->storage_claims.count)
        return false;
    EACH (a, was->storage_volumes) {
        const StorageVolume *b = &now->storage_volumes.items[a - was->storage_volumes.items];

        if (!text_equal(a->name, b->name) || !text_equal(a->storage_class, b->storage_class) ||
            !text_equal(a->mount_path, b->mount_path) || quantity_compare(a->size, b->size) != 0)
            return false;
    }
    EACH (a, was->storage_claims) {
        const StorageClaim *b = &now->storage_claims.items[a - was->storage_claims.items];

        if (!text_equal(a->storage_class, b->storage_class) ||
            quantity_compare(resource_amount(a->resources.requests, "storage"),
                             resource_amount(b->resources.requests, "storage")) != 0)
            return false;
    }
    return text_equal(was->storage_class, now->storage_class) &&
           quantity_compare(resource_amount(was->resources.requests, "storage"),
                            resource_amount(now->resources.requests, "storage")) == 0;
}

static ClaimTemplates judged_claims(const TidbCluster *cluster, ComponentId id)
{
    TidbCluster trimmed = *cluster;
    ComponentSpec *spec = &trimmed.spec.component[id];

    spec->storage_volumes.count = LEAST(spec->storage_volumes.count, VOLUMES_JUDGED);
    spec->storage_claims.count = LEAST(spec->storage_claims.count, VOLUMES_JUDGED);
    ClaimTemplates claims = wanted_claims(&trimmed, id);
    claims.count = LEAST(claims.count, VOLUMES_JUDGED);
    return claims;
}

static void each_revolume(const Change *change, RevolumeCheck *check, Report *out)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;

    if (!before)
        return;
    EACH_COMPONENT (id) {
        const ComponentSpec *was = &before->spec.component[id], *now = &after->spec.component[id];

        if (!was->present || !now->present || same_volumes(was, now))
            continue;
        Revolume r = {
            change, id, was, now, judged_claims(before, id), judged_claims(after, id), .group = group_of(change, id)};

        r.claims = group_claims(&r.group);
        check(&r, out);
    }
}

static const ClaimTemplate *template_named(ClaimTemplates templates, const char *name)
{
    EACH (template, templates)
        if (text_equal(template->name, name))
            return template;
    return NULL;
}

/* Its place in storageVolumes, which wanted_claims() puts last; negative for any other volume. */
static ptrdiff_t volume_index(const ComponentSpec *spec, ComponentId id, ptrdiff_t position)
{
    return position - (ptrdiff_t)spec->storage_claims.count - (components[id].holds_data && id != TIFLASH);
}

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

/* What exists of one claim template. */
typedef struct Bound {
    bool any;     /* a volume is bound */
    bool assumed; /* only because the component has run */
    bool rounded; /* `largest` is a capacity, which a driver may have rounded up */
    Quantity smallest, largest;
    Texts classes;
} Bound;

static void note_bound(Bound *bound, Quantity capacity, Quantity received, const char *class)
{
    if (!bound->any || quantity_compare(capacity, bound->smallest) < 0)
        bound->smallest = capacity;
    if (quantity_compare(received, bound->largest) > 0)
        bound->largest = received;
    if (!text_empty(class) && !texts_have(bound->classes, class))
        PUSH(bound->classes, class);
    bound->any = true;
}

/* False if there is no such claim, bound or not. */
static bool bound_by_claims(const Revolume *r, const char *template, Bound *bound)
{
    const char *prefix = text_format("%s-%s-", template, set_name(r->group.cluster, r->id));
    bool found = false;

    EACH (item, r->claims) {
        const Claim *claim = *item;
        const char *ordinal = text_after(claim->meta.name, prefix);

        if (!ordinal || strchr(ordinal, '-'))
            continue;
        found = true;
        if (claim->capacity.text)
            note_bound(bound, claim->capacity,
                       claim->requested.text && quantity_compare(claim->requested, claim->capacity) < 0
                           ? claim->requested
                           : claim->capacity,
                       claim->storage_class);
    }
    return found;
}

static bool bound_by_status(const Revolume *r, const ClaimTemplate *template, Bound *bound)
{
    EACH (volume, group_status(&r->group)->volumes) {
        if (!text_equal(volume->key, template->name))
            continue;
        Json entry = JSON_AT(r->group.cluster->status.source, components[r->id].name, "volumes", template->name);
        const char *class = text_or(json_text(json_get(entry, "currentStorageClass")), template->storage_class);
        int64_t current = 0, modified = 0;

        json_int(json_get(entry, "currentCount"), &current);
        json_int(json_get(entry, "modifiedCount"), &modified);
        if (volume->current_capacity.whole > 0 && (volume->bound > 0 || !json_get(entry, "boundCount").at))
            note_bound(bound, volume->current_capacity, volume->current_capacity, class);
        if (bound->any && modified > 0 && current < volume->bound && volume->modified_capacity.text)
            note_bound(bound, volume->modified_capacity, volume->modified_capacity, class);
        bound->rounded = true;
        return true;
    }
    return false;
}

/* The template got into the spec, and no further. Status omits volumes for other reasons too, so it needs a second
 * sign. */
static bool never_made(const Revolume *r, const char *template)
{
    if (r->group.set)
        return !template_named(r->group.set->claims, template);
    if (r->id == TIFLASH)
        return group_status(&r->group)->volumes.count > 0;
    return group_unsettled(&r->group) && (group_status(&r->group)->volumes.count > 0 || !components[r->id].holds_data);
}

static Bound bound_of(const Revolume *r, const ClaimTemplate *template)
{
    Bound bound = {0};

    if (bound_by_claims(r, template->name, &bound) || bound_by_status(r, template, &bound) ||
        never_made(r, template->name) || !group_has_run(&r->group))
        return bound;
    const ClaimTemplate *made = r->group.set ? template_named(r->group.set->claims, template->name) : template;

    note_bound(&bound, made->size, made->size, made->storage_class);
    bound.assumed = true;
    return bound;
}

static bool stock_replaces(const Revolume *r)
{
    return !r->change->facts.reconciled &&
           json_true(json_get(r->change->after.cluster->spec.source, "enablePVCReplace"));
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

        if (!was || now->size.whole <= 0 || quantity_compare(now->size, was->size) >= 0)
            continue;
        Bound bound = bound_of(r, was);
        const char *shrinking = text_format("cannot shrink from %s to %s", was->size.text, now->size.text);

        if (!bound.any && cluster_life(r->change) == LIFE_UNKNOWN)
            only_warn(report(out, field_of(r, now, false), "%s.", shrinking), UNLESS_NEVER_STARTED);
        if (quantity_compare(now->size, bound.largest) >= 0 || takes_back_increase(&bound, was->size, now->size))
            continue;
        Finding *finding =
            report(out, field_of(r, now, false), "%s, as a volume of %s is bound.", shrinking, bound.largest.text);
        if (stock_replaces(r))
            only_warn(finding, REPLACED_BY_STOCK);
    }
}

static const char *class_that_cannot_grow(const Facts *facts, Texts names)
{
    EACH (item, facts->classes) {
        const StorageClass *class = *item;

        if (!class->expands && texts_have(names, class->meta.name))
            return class->meta.name;
    }
    return NULL;
}

static void check_growth(const Revolume *r, Report *out)
{
    EACH (now, r->new) {
        const ClaimTemplate *was = template_named(r->old, now->name);

        if (!was || quantity_compare(now->size, was->size) <= 0 || stock_replaces(r))
            continue;
        Bound bound = bound_of(r, was);
        const char *class = class_that_cannot_grow(&r->change->facts, bound.classes);

        if (class && quantity_compare(now->size, bound.smallest) > 0)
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

        if (!was || text_equal(was->storage_class, now->storage_class) || stock_replaces(r))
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

static bool was_made(const Revolume *r, const ClaimTemplate *template)
{
    Bound bound = {0};

    if (r->group.set)
        return template_named(r->group.set->claims, template->name) != NULL;
    return bound_by_status(r, template, &bound);
}

static bool set_mounts(const Revolume *r, const char *template, const char *path)
{
    if (r->group.set)
        JSON_EACH (container, JSON_AT(r->group.set->template, "spec", "containers"))
            JSON_EACH (mount, json_get(container.value, "volumeMounts"))
                if (json_is(json_get(mount.value, "name"), template) &&
                    text_equal(plain_path(json_text(json_get(mount.value, "mountPath"))), path))
                    return true;
    return false;
}

static const StorageVolume *volume_of(const ComponentSpec *spec, ComponentId id, ClaimTemplates all,
                                      const ClaimTemplate *template)
{
    ptrdiff_t index = template ? volume_index(spec, id, template - all.items) : -1;

    return index >= 0 ? &spec->storage_volumes.items[index] : NULL;
}

/* What the edit does to storageVolumes, as phrases. Going back to what exists is left out. */
static Texts layout_changes(const Revolume *r, bool *only_remounts)
{
    Texts changes = {0};
    size_t remounts = 0;

    EACH (was, r->old) {
        const StorageVolume *volume = volume_of(r->was, r->id, r->old, was);

        if (volume && !template_named(r->new, was->name) && (bound_of(r, was).any || !never_made(r, was->name)))
            PUSH(changes, text_format("remove \"%s\"", text_shorten(volume->name, 64)));
    }
    EACH (now, r->new) {
        const StorageVolume *volume = volume_of(r->now, r->id, r->new, now);
        const StorageVolume *old = volume_of(r->was, r->id, r->old, template_named(r->old, now->name));

        if (volume && !old && !was_made(r, now))
            PUSH(changes, text_format("add \"%s\"", text_shorten(volume->name, 64)));
        if (!volume || !old)
            continue;
        const char *from = plain_path(old->mount_path), *to = plain_path(volume->mount_path);
        if (!text_equal(from, to) && !set_mounts(r, now->name, to)) {
            remounts++;
            PUSH(changes, text_format("move \"%s\" from %s to %s", text_shorten(volume->name, 64),
                                      text_shorten(text_or(from, "no mountPath"), 128),
                                      text_shorten(text_or(to, "no mountPath"), 128)));
        }
    }
    *only_remounts = remounts == changes.count;
    return changes;
}

static void check_layout(const Revolume *r, Report *out)
{
    const Group *group = &r->group;
    Life life = cluster_life(r->change);
    bool only_remounts, has_pods = group_has_pods(group), has_run = group_has_run(group);
    Texts changes = layout_changes(r, &only_remounts);

    if (changes.count == 0 || stock_replaces(r) || (!has_pods && !has_run && life != LIFE_UNKNOWN))
        return;
    Finding *finding = report(out, text_format("spec.%s.storageVolumes", components[r->id].name),
                              "cannot %s while %s has Pods.", texts_join(changes, " or "), components[r->id].title);

    if (!has_pods && !has_run)
        only_warn(finding, UNLESS_NEVER_STARTED);
    else if (!has_pods)
        only_warn(finding, "It has none now, but its members come back on the data that they had.");
    else if (!has_run && (components[r->id].holds_data || life != LIFE_STARTED))
        only_warn(finding, "None has started, so this is only a warning.");
    else if (only_remounts && group_rollout(group).unproven && group_unhealthy(group) > 0)
        only_warn(finding, "The rollout is failing, so this is taken for its repair.");
}

static bool alike(const ClaimTemplate *a, const ClaimTemplate *b)
{
    return text_equal(a->storage_class, b->storage_class) && quantity_compare(a->size, b->size) == 0;
}

static bool is_as_bound(const Revolume *r, size_t position)
{
    const ClaimTemplate *now = &r->new.items[position];
    Bound bound = bound_of(r, &r->old.items[position]);

    return !bound.any || (quantity_compare(now->size, bound.largest) == 0 &&
                          (text_empty(now->storage_class) || texts_have(bound.classes, now->storage_class)));
}

/* Entries have no names. They have moved if all are still there, and some position has what its volume cannot become.
 */
static bool reordered(const Revolume *r)
{
    bool taken[VOLUMES_JUDGED] = {false}, displaced = false;

    EACH (was, r->old) {
        size_t position = (size_t)(was - r->old.items), match = 0;

        while (match < r->new.count && (taken[match] || !alike(was, &r->new.items[match])))
            match++;
        if (match == r->new.count)
            return false;
        taken[match] = true;
        const ClaimTemplate *now = &r->new.items[position];
        displaced |=
            (!text_equal(was->storage_class, now->storage_class) || quantity_compare(now->size, was->size) < 0) &&
            !is_as_bound(r, position);
    }
    return displaced;
}

static void check_positions(const Revolume *r, Report *out)
{
    const char *field = "spec.tiflash.storageClaims";
    size_t was = r->old.count, now = r->new.count;

    if (r->id != TIFLASH)
        return;
    if (!group_has_run(&r->group)) {
        if (now < was && cluster_life(r->change) == LIFE_UNKNOWN)
            only_warn(report(out, field, "cannot go from %zu entries to %zu.", was, now), UNLESS_NEVER_STARTED);
    } else if (now < was) {
        if (bound_of(r, &r->old.items[now]).any)
            report(out, field, "cannot go from %zu entries to %zu: each store has data in /data%zu.", was, now, now);
    } else if (reordered(r)) {
        report(out, field, "cannot change the order of its entries.");
    } else if (now > was && !was_made(r, &r->new.items[now - 1])) {
        Finding *finding = report(
            out, field, "goes from %zu entries to %zu, and a StatefulSet cannot gain a claim template.", was, now);

        finding->level = LEVEL_WARN;
        finding->fix =
            r->change->facts.reconciled
                ? "tidegate keeps TiFlash as it is. Scale it to zero, and back with the new entry."
                : "Delete TiFlash's StatefulSet with --cascade=orphan, so that TiDB Operator makes it again.";
    }
}

/* Pump's volume is in no ComponentSpec. */
static void check_pump_shrink(const Change *change, Report *out)
{
    const TidbCluster *before = change->before.cluster;
    Quantity was = {0}, now = {0}, bound = {0};
    Json size = JSON_AT(change->after.cluster->spec.source, "pump", "requests", "storage");

    if (!before || !json_present(size) || quantity_read(size, &now) ||
        quantity_read(JSON_AT(before->spec.source, "pump", "requests", "storage"), &was) ||
        quantity_read(JSON_AT(before->status.source, "pump", "volumes", "data", "currentCapacity"), &bound))
        return;
    if (quantity_compare(now, was) < 0 && quantity_compare(now, bound) < 0)
        report(out, "spec.pump.requests.storage", "cannot shrink from %s to %s, as a volume of %s is bound.", was.text,
               now.text, bound.text);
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

static void storage_volumes_changed(const Change *change, Report *out)
{
    each_revolume(change, check_layout, out);
}

static void storage_claims_changed(const Change *change, Report *out)
{
    each_revolume(change, check_positions, out);
}

static const Rule rules[] = {
    {
        .id = "volume-shrunk",
        .level = LEVEL_DENY,
        .summary = "A size in requests.storage, storageVolumes or storageClaims goes below what is bound.",
        .fix = "A volume can only grow. Keep its size.",
        .check = {[ON_CLUSTER] = volume_shrunk},
    },
    {
        .id = "volume-cannot-grow",
        .level = LEVEL_DENY,
        .summary = "A size is raised, and the StorageClass of the bound volumes does not allow expansion.",
        .fix = "Set allowVolumeExpansion in that StorageClass if its driver can do it, or add members instead.",
        .check = {[ON_CLUSTER] = volume_cannot_grow},
    },
    {
        .id = "storage-class-changed",
        .level = LEVEL_WARN,
        .summary = "A storage class changes after volumes were bound.",
        .fix = "Only new claims get it. To move a member, annotate its Pod with tidb.pingcap.com/replace-volume=true.",
        .check = {[ON_CLUSTER] = class_changed},
    },
    {
        .id = "storage-volumes-changed",
        .level = LEVEL_DENY,
        .summary = "An entry of storageVolumes is added, removed, renamed or remounted while the component has Pods.",
        .fix =
            "A restarted Pod would lack a volume or its data. Keep the entries, or scale the component to zero first.",
        .check = {[ON_CLUSTER] = storage_volumes_changed},
    },
    {
        .id = "storage-claims-changed",
        .level = LEVEL_DENY,
        .summary = "An entry of TiFlash's storageClaims is removed or moved. Appending one is only a warning.",
        .fix = "They are mounted by position. Keep the entries and their order, or scale TiFlash to zero first.",
        .check = {[ON_CLUSTER] = storage_claims_changed},
    },
};

const RuleTable claim_templates_rules = {rules, COUNT(rules)};
