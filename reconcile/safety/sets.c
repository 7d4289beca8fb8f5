#include "reconcile/safety/sets.h"

#include "api/canary.h"
#include "api/releases.h"
#include "base/encode.h"
#include "reconcile/safety/facts.h"
#include <inttypes.h>

/*
 * The server adds defaults to what we write, so the live spec cannot be compared with ours. Instead the set notes
 * a digest of what we wrote and the generation that this gave it. Any edit by another hand moves the generation.
 */
const char *written_mark(const ComponentLedger *ledger, int64_t generation)
{
    const Json *template = &ledger->current.template;

    return text_format("%.16s-%" PRId64 "-%" PRId64, sha256_hex(template->at, template->size), ledger->replicas,
                       generation);
}

bool set_is_as_written(const StatefulSet *set)
{
    return ordinal_of(pairs_get(set->meta.annotations, ANNOTATION_WRITTEN)) == set->meta.generation;
}

bool set_matches_ledger(const ComponentPlan *w, const StatefulSet *set, int64_t generation)
{
    return text_equal(pairs_get(set->meta.annotations, ANNOTATION_WRITTEN), written_mark(w->ledger, generation)) &&
           int_or(set->replicas, 1) == w->ledger->replicas && text_equal(set->update_strategy, "OnDelete");
}

bool set_is_current(const ComponentPlan *w)
{
    const StatefulSet *set = w->group->set;

    return set && !set->meta.deleted_at && set->status.observed_generation >= set->meta.generation &&
           set_matches_ledger(w, set, set->meta.generation);
}

/* A policy may fill in a class, and an older API server drops the attributes class. */
bool claim_templates_match(const ComponentLedger *ledger, const StatefulSet *set)
{
    size_t alike = 0;

    EACH (ours, ledger->claims)
        EACH (live, set->claims)
            alike += text_equal(ours->name, live->name) && quantity_compare(ours->size, live->size) == 0 &&
                     (!ours->storage_class || text_equal(ours->storage_class, live->storage_class)) &&
                     (!live->attributes_class || text_equal(ours->attributes_class, live->attributes_class));
    return alike == ledger->claims.count && alike == set->claims.count;
}

/* Without a Pod, the set's image counts only until the new template is written: a Pod may have run on that since. */
static const char *image_to_hold(const ComponentPlan *w, const Member *member)
{
    const StatefulSet *set = w->group->set;
    const char *name = components[w->id].name;
    const char *listed =
        set ? held_image(pairs_get(set->meta.annotations, ANNOTATION_HELD_IMAGES), member->ordinal) : NULL;
    const char *image = member->pod ? pod_spec_image(&member->pod->spec, name)
                        : listed    ? listed
                        : set       ? pod_spec_image(&set->pod, name)
                                    : w->ledger->previous.image;

    if (!image || same_tag(image, w->ledger->current.image))
        return NULL;
    Version version = version_parse(image_tag(image)), run = data_version(w, member);
    bool has_run = member->started || same_tag(image, listed) || (!set && !components[w->id].holds_data) ||
                   (version.known && run.known && version_compare(version, run) == 0);

    /* An image that never started is not worth keeping, and one that its data has outgrown is not safe. */
    return has_run && !(components[w->id].holds_data && rollback_harm(w->id, run, version)) ? image : NULL;
}

const char *held_images(const ComponentPlan *w)
{
    Texts entries = {0};
    int64_t floor = LEAST(canary_floor(w), w->ledger->replicas);

    EACH_MEMBER (member, w)
        if (member->ordinal < floor && image_to_hold(w, member))
            PUSH(entries, text_format("%d=%s", member->ordinal, image_to_hold(w, member)));
    return entries.count > 0 ? texts_join(entries, " ") : NULL;
}
