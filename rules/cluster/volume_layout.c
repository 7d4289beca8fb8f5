/* Volumes that come, go or move, which a StatefulSet cannot follow. */
#include "api/immutable.h"
#include "rules/facts/component_edit.h"
#include "rules/facts/volume_edit.h"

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
    bool replaced = members_are_replaced(r) && !(only_remounts && r->change->facts.reconciled);

    if (changes.count == 0 || replaced || (!has_pods && !has_run && life != LIFE_UNKNOWN))
        return;
    Finding *finding = report(out, text_format("spec.%s.storageVolumes", components[r->id].name),
                              "cannot %s while %s has Pods.", texts_join(changes, " or "), components[r->id].title);

    if (only_remounts) {
        finding->futile = false;
        finding->fix =
            "A restarted Pod would not find its data. Keep the path, or give the entry a new name under spec.enablePVCReplace.";
    }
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

/* Entries have no names. They have moved if all are still there, and some position has another than its volume. */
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
        displaced |= !alike(was, &r->new.items[position]) && !is_as_bound(r, position);
    }
    return displaced;
}

static const char *sizes_of(ClaimTemplates claims)
{
    Texts sizes = {0};

    EACH (claim, claims)
        PUSH(sizes, text_or(claim->size.text, "none"));
    return text_format("[%s]", text_shorten(texts_join(sizes, ", "), 256));
}

static void check_positions(const Revolume *r, Report *out)
{
    const char *field = "spec.tiflash.storageClaims";
    size_t was = r->old.count, now = r->new.count;

    if (r->id != TIFLASH || (members_are_replaced(r) && r->change->facts.reconciled))
        return;
    if (!group_has_run(&r->group)) {
        if (now < was && cluster_life(r->change) == LIFE_UNKNOWN)
            only_warn(report(out, field, "cannot go from %zu entries to %zu.", was, now), UNLESS_NEVER_STARTED);
    } else if (now < was) {
        if (bound_of(r, &r->old.items[now]).any)
            report(out, field, "cannot go from %zu entries to %zu: each store has data in /data%zu.", was, now, now);
    } else if (reordered(r)) {
        report(out, field, "cannot change the order of its entries, from %s to %s.", sizes_of(r->old),
               sizes_of(r->new));
    } else if (now > was && !was_made(r, &r->new.items[now - 1])) {
        Finding *finding = report(
            out, field, "goes from %zu entries to %zu, and a StatefulSet cannot gain a claim template.", was, now);

        finding->level = LEVEL_WARN;
        finding->fix =
            r->change->facts.reconciled
                ? "tidegate keeps TiFlash as it is. Scale it to zero and back, " OR_REPLACE
                : "Delete TiFlash's StatefulSet with --cascade=orphan, so that TiDB Operator makes it again.";
    }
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
        .id = "storage-volumes-changed",
        .level = LEVEL_DENY,
        .summary = "An entry of storageVolumes is added, removed, renamed or remounted while the component has Pods.",
        .fix =
            "A restarted Pod would lack a volume or its data. Keep the entries, scale the component to zero first, " OR_REPLACE,
        .check = {[ON_CLUSTER] = storage_volumes_changed},
        .binding = true,
    },
    {
        .id = "storage-claims-changed",
        .level = LEVEL_DENY,
        .summary = "An entry of TiFlash's storageClaims is removed or moved. Appending one is only a warning.",
        .fix =
            "They are mounted by position. Keep the entries and their order, scale TiFlash to zero first, " OR_REPLACE,
        .check = {[ON_CLUSTER] = storage_claims_changed},
        .binding = true,
    },
};

const RuleTable volume_layout_rules = {rules, COUNT(rules)};
