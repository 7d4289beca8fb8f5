/* The StatefulSet controller, for OnDelete and Parallel. As before 2026, currentRevision never advances. */
#include <string.h>

#include "api/canary.h"
#include "base/encode.h"
#include "tests/sim/world.h"

typedef struct SetCounts {
    int64_t generation, replicas, ready, current, updated;
} SetCounts;

typedef struct SetState {
    const char *current_revision, *update_revision;
    SetCounts published;
} SetState;

bool component_of_set(const char *name, ComponentId *out)
{
    return component_named(text_after(name, SIM_CLUSTER "-"), out);
}

const char *template_image(const cJSON *set, ComponentId id)
{
    const cJSON *containers = TREE_AT(set, "spec", "template", "spec", "containers"), *container;

    cJSON_ArrayForEach (container, containers)
        if (text_equal(tree_text(TREE_AT(container, "name")), components[id].name))
            return tree_text(TREE_AT(container, "image"));
    return NULL;
}

static void set_owner(cJSON *meta, const Object *set)
{
    tree_set(meta, "ownerReferences",
             ARR(OBJ({"apiVersion", STR("apps/v1")}, {"kind", STR("StatefulSet")}, {"name", STR(set->name)},
                     {"uid", STR(set->uid)}, {"controller", BOOL(true)}, {"blockOwnerDeletion", BOOL(true)})));
}

static const char *claim_name(const cJSON *template, const Object *set, int ordinal)
{
    return text_format("%s-%s-%d", tree_text(TREE_AT(template, "metadata", "name")), set->name, ordinal);
}

/* False while one of them is being deleted: no Pod is made until it has gone. */
static bool make_claims(World *world, const Object *set, int ordinal)
{
    const cJSON *templates = TREE_AT(set->tree, "spec", "volumeClaimTemplates"), *template;
    bool usable = true;

    cJSON_ArrayForEach (template, templates) {
        const char *name = claim_name(template, set, ordinal);
        const Object *claim = store_find(world, &claim_kind, name);

        if (claim) {
            usable &= !claim->deleting;
            continue;
        }
        cJSON *tree = tree_copy(template), *meta = tree_branch(tree, "metadata");
        tree_set(meta, "name", STR(name));
        tree_merge(tree_branch(meta, "labels"), TREE_AT(set->tree, "spec", "selector", "matchLabels"));
        tree_set(tree, "status", OBJ({"phase", STR("Pending")}));
        store_create(world, &claim_kind, tree);
    }
    return usable;
}

static void make_pod(World *world, const Object *set, ComponentId id, int ordinal)
{
    const cJSON *templates = TREE_AT(set->tree, "spec", "volumeClaimTemplates"), *template;
    cJSON *pod = tree_copy(TREE_AT(set->tree, "spec", "template"));
    cJSON *meta = tree_branch(pod, "metadata"), *spec = TREE_AT(pod, "spec"), *labels = tree_branch(meta, "labels");
    const char *name = text_format("%s-%d", set->name, ordinal);

    tree_set(meta, "name", STR(name));
    tree_set(labels, LABEL_REVISION, STR(set->set->update_revision));
    tree_set(labels, "statefulset.kubernetes.io/pod-name", STR(name));
    set_owner(meta, set);
    if (!TREE_AT(spec, "volumes"))
        tree_set(spec, "volumes", cJSON_CreateArray());
    cJSON_ArrayForEach (template, templates)
        tree_append(TREE_AT(spec, "volumes"),
                    OBJ({"name", tree_copy(TREE_AT(template, "metadata", "name"))},
                        {"persistentVolumeClaim", OBJ({"claimName", STR(claim_name(template, set, ordinal))})}));
    /* As the webhook does. */
    const char *held = held_image(object_annotation(set, ANNOTATION_HELD_IMAGES), ordinal);
    cJSON *container;
    cJSON_ArrayForEach (container, TREE_AT(spec, "containers")) {
        if (!held || !text_equal(tree_text(TREE_AT(container, "name")), components[id].name) ||
            text_equal(tree_text(TREE_AT(container, "image")), held))
            continue;
        tree_set(container, "image", STR(held));
        tree_set(tree_branch(meta, "annotations"), ANNOTATION_HELD, STR(set->set->update_revision));
    }
    kubelet_admit(world, id, ordinal, pod);
}

/* It gets the claim all the same, and with tidegate's webhook the controller goes on to the next Pod. */
static bool lacks_a_volume(const Object *set, const Runner *runner)
{
    return runner->own_claims < (size_t)cJSON_GetArraySize(TREE_AT(set->tree, "spec", "volumeClaimTemplates"));
}

static void control_ordinal(World *world, const Object *set, ComponentId id, int ordinal, bool wanted)
{
    const Runner *runner = world->slots[id][ordinal].runner;
    Object *pod = runner ? runner->pod : NULL;

    if (!pod) {
        if (wanted && make_claims(world, set, ordinal))
            make_pod(world, set, id, ordinal);
        return;
    }
    if (!pod->owner && !pod->deleting) {
        set_owner(TREE_AT(pod->tree, "metadata"), set);
        store_commit(world, pod);
    }
    if (pod->owner == set && !wanted)
        store_delete(world, pod, NULL, false);
    else if (pod->owner == set && (runner->stage == UNSCHEDULED || lacks_a_volume(set, runner)))
        make_claims(world, set, ordinal);
}

static cJSON *unless_zero(int64_t count)
{
    return count ? INT(count) : NULL;
}

static void publish(World *world, Object *set, ComponentId id, int64_t generation)
{
    SetState *state = set->set;
    SetCounts counts = {.generation = generation};

    for (int ordinal = 0; ordinal < world->pod_limit; ordinal++) {
        const Runner *runner = world->slots[id][ordinal].runner;

        if (!runner || runner->pod->owner != set)
            continue;
        counts.replicas++;
        counts.ready += runner->ready;
        counts.current += !runner->pod->deleting && text_equal(runner->revision, state->current_revision);
        counts.updated += !runner->pod->deleting && text_equal(runner->revision, state->update_revision);
    }
    if (memcmp(&counts, &state->published, sizeof counts) == 0)
        return;
    state->published = counts;
    tree_set(set->tree, "status",
             OBJ({"observedGeneration", INT(generation)}, {"replicas", INT(counts.replicas)},
                 {"readyReplicas", unless_zero(counts.ready)}, {"availableReplicas", INT(counts.ready)},
                 {"currentReplicas", unless_zero(counts.current)}, {"updatedReplicas", unless_zero(counts.updated)},
                 {"currentRevision", STR(state->current_revision)}, {"updateRevision", STR(state->update_revision)}));
    store_commit(world, set);
}

static const char *revision_of(const Object *set)
{
    char hash[11];

    {
        ARENA_SCOPE();
        memcpy(hash, digest(tree_canonical(TREE_AT(set->tree, "spec", "template"))), sizeof hash);
    }
    return text_format("%s-%.10s", set->name, hash);
}

static void control_set(World *world, Object *set, ComponentId id)
{
    int64_t generation = tree_int(TREE_AT(set->tree, "metadata", "generation"));
    int64_t replicas = tree_int(TREE_AT(set->tree, "spec", "replicas"));

    if (!set->set)
        set->set = NEW(SetState);
    if (set->set->published.generation != generation) {
        set->set->update_revision = revision_of(set);
        set->set->current_revision = text_or(set->set->current_revision, set->set->update_revision);
    }
    for (int ordinal = 0; ordinal < world->pod_limit && !set->deleting; ordinal++)
        control_ordinal(world, set, id, ordinal, ordinal < replicas);
    publish(world, set, id, generation);
}

void sets_control(World *world)
{
    EACH_USED (id, world) {
        Object *set = store_find(world, &stateful_set_kind, sim_set_name(id));

        if (set)
            control_set(world, set, id);
    }
}
