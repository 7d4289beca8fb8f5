#include "webhook/canary.h"

#include "api/canary.h"
#include "webhook/gather_cluster.h"

static cJSON *operation(const char *verb, const char *path, cJSON *value)
{
    return OBJ({"op", STR(verb)}, {"path", STR(path)}, {"value", value});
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
    const char *image =
        set && text_equal(set->uid, owner->uid)
            ? held_image(pairs_get(set->annotations, ANNOTATION_HELD_IMAGES), ordinal_of(pod->meta.name))
            : NULL;

    EACH (container, pod->spec.containers) {
        if (!image || !text_equal(container->name, components[id].name) || text_equal(container->image, image))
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
