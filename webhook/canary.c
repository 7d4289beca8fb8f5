#include "webhook/canary.h"

#include "api/canary.h"
#include "api/conditions.h"
#include "webhook/facts/gather_cluster.h"

static cJSON *operation(const char *verb, const char *path, cJSON *value)
{
    return OBJ({"op", STR(verb)}, {"path", STR(path)}, {"value", value});
}

/* A list that no planner keeps current may name a release that the member has since outgrown. */
static bool list_is_kept(const WebhookOptions *options, const Meta *set, ComponentId id, int ordinal)
{
    const Owner *owner = meta_controller(set);
    Facts facts = {0};

    find_cluster(options, set->namespace, owner ? owner->name : NULL, &facts);
    if (!facts.cluster || !ownership_expected(options->ownership, &facts.cluster->meta))
        return false;
    const Condition *ready = condition_find(facts.cluster->status.conditions, CONDITION_READY);
    return ordinal < canary_of(facts.cluster, id) && !(ready && text_equal(ready->reason, "NotManaged"));
}

cJSON *keep_held_image(const WebhookOptions *options, const Review *review)
{
    const Pod *pod = kind_decode(&pod_kind, review->object);
    const Owner *owner = meta_controller(&pod->meta);
    const char *revision = pairs_get(pod->meta.labels, LABEL_REVISION);
    ComponentId id;

    if (!owner || !owner->name || !revision || !component_of(&pod->meta, &id) || !cache_usable(options->sets))
        return NULL;
    const Meta *set = cache_get(options->sets, text_or(review->namespace, ""), owner->name);
    int ordinal = ordinal_of(pod->meta.name);
    const char *image = set && text_equal(set->uid, owner->uid)
                            ? held_image(pairs_get(set->annotations, ANNOTATION_HELD_IMAGES), ordinal)
                            : NULL;

    if (!image || !list_is_kept(options, set, id, ordinal))
        return NULL;
    EACH (container, pod->spec.containers) {
        if (!text_equal(container->name, components[id].name) || text_equal(container->image, image))
            continue;
        Json given = JSON_AT(review->object, "metadata", "annotations");
        cJSON *annotations = json_type(given) == JSON_OBJECT ? tree_from(given) : cJSON_CreateObject();

        tree_set(annotations, ANNOTATION_HELD, STR(revision));
        return ARR(operation("replace",
                             text_format("/spec/containers/%td/image", container - pod->spec.containers.items),
                             STR(image)),
                   operation("add", "/metadata/annotations", annotations));
    }
    return NULL;
}
