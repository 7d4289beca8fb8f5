#include "rules/facts/volume_edit.h"

#include "base/json/tree.h"
#include "rules/checks.h"

static bool same_volumes(const ComponentSpec *was, const ComponentSpec *now)
{
    if (json_identical(was->source, now->source))
        return true;
    if (was->storage_volumes.count != now->storage_volumes.count ||
        was->storage_claims.count != now->storage_claims.count)
        return false;
    EACH (a, was->storage_volumes) {
        const StorageVolume *b = &now->storage_volumes.items[a - was->storage_volumes.items];

        if (!text_equal(a->name, b->name) || !text_equal(a->storage_class, b->storage_class) ||
            !text_equal(a->attributes_class, b->attributes_class) || !text_equal(a->mount_path, b->mount_path) ||
            quantity_compare(a->size, b->size) != 0)
            return false;
    }
    EACH (a, was->storage_claims) {
        const StorageClaim *b = &now->storage_claims.items[a - was->storage_claims.items];

        if (!text_equal(a->storage_class, b->storage_class) || !text_equal(a->attributes_class, b->attributes_class) ||
            quantity_compare(resource_amount(a->resources.requests, "storage"),
                             resource_amount(b->resources.requests, "storage")) != 0)
            return false;
    }
    return text_equal(was->storage_class, now->storage_class) &&
           text_equal(was->attributes_class, now->attributes_class) &&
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

void each_revolume(const Change *change, RevolumeCheck *check, Report *out)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;

    if (!before)
        return;
    EACH_COMPONENT (id) {
        const ComponentSpec *was = &before->spec.component[id], *now = &after->spec.component[id];

        if (!was->present || !now->present ||
            (same_volumes(was, now) && before->spec.replace_claims >= after->spec.replace_claims))
            continue;
        Revolume r = {
            change, id, was, now, judged_claims(before, id), judged_claims(after, id), .group = group_of(change, id)};

        r.claims = group_claims(&r.group);
        check(&r, out);
    }
}

ptrdiff_t volume_index(const ComponentSpec *spec, ComponentId id, ptrdiff_t position)
{
    return position - (ptrdiff_t)spec->storage_claims.count - (components[id].holds_data && id != TIFLASH);
}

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

/* Status omits volumes for other reasons too, so it needs a second sign. */
bool never_made(const Revolume *r, const char *template)
{
    if (r->group.set)
        return !template_named(r->group.set->claims, template);
    if (r->id == TIFLASH)
        return group_status(&r->group)->volumes.count > 0;
    return group_unsettled(&r->group) && (group_status(&r->group)->volumes.count > 0 || !components[r->id].holds_data);
}

Bound bound_of(const Revolume *r, const ClaimTemplate *template)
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

bool members_are_replaced(const Revolume *r)
{
    return r->change->after.cluster->spec.replace_claims;
}

const char *class_that_cannot_grow(const Revolume *r, const Bound *bound, Quantity size)
{
    Objects classes = load_objects(r->change->facts.classes);

    EACH (item, classes) {
        const StorageClass *class = *item;

        if (!class->expands && texts_have(bound->classes, class->meta.name) &&
            quantity_compare(size, bound->smallest) > 0)
            return class->meta.name;
    }
    return NULL;
}

bool was_made(const Revolume *r, const ClaimTemplate *template)
{
    Bound bound = {0};

    if (r->group.set)
        return template_named(r->group.set->claims, template->name) != NULL;
    return bound_by_status(r, template, &bound);
}

bool edit_replaces_members(const Change *change, ComponentId id)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;

    return before && change->facts.reconciled && after->spec.replace_claims && components[id].holds_data &&
           !text_equal(volume_list(judged_claims(before, id)), volume_list(judged_claims(after, id)));
}
