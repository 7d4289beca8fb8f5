#include "kube/references.h"

/* The members that name another object, in a volume, a projection, an envFrom or a valueFrom. */
static const struct {
    const char *member, *name;
    const Kind *kind;
} sources[] = {
    {"secret", "secretName", &secret_kind},        {"secret", "name", &secret_kind},
    {"secretRef", "name", &secret_kind},           {"secretKeyRef", "name", &secret_kind},
    {"configMap", "name", &config_map_kind},       {"configMapRef", "name", &config_map_kind},
    {"configMapKeyRef", "name", &config_map_kind}, {"persistentVolumeClaim", "claimName", &claim_kind},
};

static void add_source(References *references, Json holder)
{
    for (size_t i = 0; i < COUNT(sources); i++) {
        Json source = json_get(holder, sources[i].member);
        const char *name = json_text(json_get(source, sources[i].name));
        bool needed = !text_empty(name) && !json_true(json_get(source, "optional"));

        EACH (known, *references)
            needed &= known->kind != sources[i].kind || !text_equal(known->name, name);
        if (needed)
            PUSH(*references, (Reference){sources[i].kind, name});
    }
}

References pod_references(Json pod_spec)
{
    const Json containers[] = {json_get(pod_spec, "initContainers"), json_get(pod_spec, "containers")};
    References references = {0};

    JSON_EACH (volume, json_get(pod_spec, "volumes")) {
        add_source(&references, volume.value);
        JSON_EACH (source, JSON_AT(volume.value, "projected", "sources"))
            add_source(&references, source.value);
    }
    for (size_t i = 0; i < COUNT(containers); i++) {
        JSON_EACH (container, containers[i]) {
            JSON_EACH (source, json_get(container.value, "envFrom"))
                add_source(&references, source.value);
            JSON_EACH (variable, json_get(container.value, "env"))
                add_source(&references, json_get(variable.value, "valueFrom"));
        }
    }
    return references;
}
