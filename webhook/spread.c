#include "webhook/spread.h"

#include "webhook/facts/gather_cluster.h"

#define LABEL_NAME_OF_POD "statefulset.kubernetes.io/pod-name"
#define SOFT "ScheduleAnyway"

enum { MOST_SPARES = 1000 };

static bool gets_new_volumes(const WebhookOptions *options, const char *namespace, const Pod *pod)
{
    EACH (volume, pod->spec.volumes) {
        const Claim *claim =
            text_ends_with(volume->claim, pod->meta.name) ? cache_get(options->claims, namespace, volume->claim) : NULL;

        if (claim && !text_empty(claim->volume) && !claim->meta.deleted_at)
            return false;
    }
    return true;
}

/* The Pods of its StatefulSet beyond what the spec asks for. None if it is one of them. */
static Texts spares_beside(const WebhookOptions *options, const char *namespace, const Pod *pod, ComponentId id)
{
    const Owner *owner = meta_controller(&pod->meta);
    const StatefulSet *set = owner && owner->name ? cache_get(options->sets, namespace, owner->name) : NULL;
    const Owner *cluster = set ? meta_controller(&set->meta) : NULL;
    Facts facts = {0};
    Texts spares = {0};

    find_cluster(options, namespace, cluster ? cluster->name : NULL, &facts);
    if (!set || !facts.cluster || !ownership_expected(options->ownership, &facts.cluster->meta))
        return spares;
    int64_t staying = facts.cluster->spec.component[id].replicas;
    int64_t end = ordinal_of(pod->meta.name) < staying ? LEAST(int_or(set->replicas, 1), staying + MOST_SPARES) : 0;
    for (int64_t ordinal = staying; ordinal < end; ordinal++)
        PUSH(spares, text_format("%s-%d", set->meta.name, (int)ordinal));
    return spares;
}

/* Kubernetes allows one of each sort for a key. */
static bool has_soft_constraint(Json constraints, const char *key)
{
    JSON_EACH (constraint, constraints)
        if (text_equal(json_text(json_get(constraint.value, "topologyKey")), key) &&
            json_is(json_get(constraint.value, "whenUnsatisfiable"), SOFT))
            return true;
    return false;
}

/* Only a preference: failover's extras may stay for long, and the hard constraint counts them at every restart. */
static cJSON *soft_copy(Json constraint, Texts spares)
{
    cJSON *copy = tree_merge(tree_from(constraint), OBJ({"whenUnsatisfiable", STR(SOFT)}, {"maxSkew", INT(1)},
                                                        {"minDomains", cJSON_CreateNull()}));
    cJSON *selector = TREE_AT(copy, "labelSelector");

    if (!cJSON_IsArray(TREE_AT(selector, "matchExpressions")))
        tree_set(selector, "matchExpressions", cJSON_CreateArray());
    tree_append(TREE_AT(selector, "matchExpressions"),
                OBJ({"key", STR(LABEL_NAME_OF_POD)}, {"operator", STR("NotIn")}, {"values", tree_from_texts(spares)}));
    return copy;
}

cJSON *spread_without_spares(const WebhookOptions *options, const Review *review)
{
    const Pod *pod = kind_decode(&pod_kind, review->object);
    const char *namespace = text_or(review->namespace, "");
    Json given = JSON_AT(review->object, "spec", "topologySpreadConstraints");
    ComponentId id;

    if (json_type(given) != JSON_ARRAY || !pod->meta.name || !component_of(&pod->meta, &id) ||
        !components[id].holds_data || !cache_usable(options->sets) || !cache_usable(options->claims) ||
        !gets_new_volumes(options, namespace, pod))
        return NULL;
    Texts spares = spares_beside(options, namespace, pod, id);
    if (spares.count == 0)
        return NULL;
    cJSON *patch = cJSON_CreateArray();
    JSON_EACH (constraint, given)
        if (json_type(json_get(constraint.value, "labelSelector")) == JSON_OBJECT &&
            !has_soft_constraint(given, json_text(json_get(constraint.value, "topologyKey"))))
            tree_append(patch, OBJ({"op", STR("add")}, {"path", STR("/spec/topologySpreadConstraints/-")},
                                   {"value", soft_copy(constraint.value, spares)}));
    return tree_unless_empty(patch);
}
