#include "webhook/volumes.h"

#include "api/children.h"
#include "webhook/facts/gather_cluster.h"

cJSON *keep_volumes(const WebhookOptions *options, const Review *review)
{
    const Pod *pod = kind_decode(&pod_kind, review->old_object);
    const Owner *owner = meta_controller(&pod->meta);
    Json had = JSON_AT(review->old_object, "spec", "volumes");

    if (!owner || !owner->name || !cache_usable(options->sets) || !json_present(had) ||
        json_identical(had, JSON_AT(review->object, "spec", "volumes")))
        return NULL;
    const Meta *set = cache_get(options->sets, text_or(review->namespace, ""), owner->name);
    if (!set || !pairs_get(set->annotations, ANNOTATION_WRITTEN))
        return NULL;
    return ARR(OBJ({"op", STR("add")}, {"path", STR("/spec/volumes")}, {"value", RAW(had)}));
}
