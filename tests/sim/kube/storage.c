/* Storage classes, the provisioner, the resizer, and the protection of claims and volumes in use. */
#include "tests/sim/world.h"

int64_t bytes_of(const cJSON *quantity)
{
    Quantity parsed = {0};

    return quantity && quantity->valuestring && quantity_parse(quantity->valuestring, &parsed) ? parsed.whole : 0;
}

const char *data_volume_name(ComponentId id)
{
    return id == TIFLASH ? "data0" : components[id].name;
}

Object *storage_data_claim(const World *world, ComponentId id, int ordinal)
{
    return store_find(world, &claim_kind, text_format("%s-%s-%d", data_volume_name(id), sim_set_name(id), ordinal));
}

static cJSON *named(const char *name)
{
    return OBJ({"name", STR(name)});
}

void storage_begin(World *world)
{
    store_create(world, &storage_class_kind,
                 OBJ({"metadata", named("expanding")}, {"allowVolumeExpansion", BOOL(true)}));
    store_create(world, &storage_class_kind, OBJ({"metadata", named("other")}, {"allowVolumeExpansion", BOOL(true)}));
    store_create(world, &storage_class_kind, OBJ({"metadata", named("fixed")}));
    store_create(world, &claim_kind,
                 OBJ({"metadata", named(SIM_SHARED_CLAIM)},
                     {"spec", OBJ({"accessModes", ARR(STR("ReadWriteMany"))}, {"storageClassName", STR("expanding")},
                                  {"resources", OBJ({"requests", OBJ({"storage", STR("1Gi")})})})}));
}

Disk *cloud_disk(const World *world, const Object *volume)
{
    EACH (known, world->cloud_volumes)
        if (text_equal(known->id, tree_text(TREE_AT(volume->tree, "spec", "csi", "volumeHandle"))))
            return known->disk;
    return NULL;
}

/* False unless the PV that the claim names is there, and reserved for it. */
static bool bind_named_volume(World *world, Object *claim)
{
    Object *volume = store_find(world, &volume_kind, tree_text(TREE_AT(claim->tree, "spec", "volumeName")));

    if (!volume || !cloud_disk(world, volume) || TREE_AT(volume->tree, "spec", "claimRef", "uid") ||
        !text_equal(tree_text(TREE_AT(volume->tree, "spec", "claimRef", "name")), claim->name))
        return false;
    claim->claim->disk = cloud_disk(world, volume);
    claim->claim->volume = volume;
    volume->claim = claim->claim;
    tree_set(TREE_AT(volume->tree, "spec", "claimRef"), "uid", STR(claim->uid));
    store_commit(world, volume);
    return true;
}

static void provision(World *world, Object *claim)
{
    const char *name = text_format("pv-%s-%s", claim->name, claim->uid);
    cJSON *spec = TREE_AT(claim->tree, "spec");

    claim->claim->disk = model_disk_new(world->model);
    claim->claim->volume =
        store_create(world, &volume_kind,
                     OBJ({"metadata", named(name)},
                         {"spec", OBJ({"persistentVolumeReclaimPolicy", STR("Delete")},
                                      {"storageClassName", tree_copy(TREE_AT(spec, "storageClassName"))},
                                      {"claimRef", OBJ({"namespace", STR(world->namespace)}, {"name", STR(claim->name)},
                                                       {"uid", STR(claim->uid)})})},
                         {"status", OBJ({"phase", STR("Bound")})}));
    claim->claim->volume->claim = claim->claim;
    tree_set(spec, "volumeName", STR(name));
}

static bool in_use(const World *world, const Object *claim)
{
    EACH (runner, world->runners)
        if (!(*runner)->pod->gone && (*runner)->machine && texts_have((*runner)->claims, claim->name))
            return true;
    return false;
}

/* Nobody binds a released volume again, so its data is as good as lost. */
static void release(World *world, Object *claim)
{
    Object *volume = claim->claim->volume;

    store_remove(world, claim);
    if (!volume)
        return;
    model_disk_wipe(world->model, claim->claim->disk);
    volume->claim = NULL;
    tree_set(volume->tree, "status", OBJ({"phase", STR("Released")}));
    store_commit(world, volume);
}

/* A new claim just stays Pending. */
static void refuse_size(World *world, Object *claim)
{
    if (!claim->claim->volume ||
        TREE_AT(cJSON_GetArrayItem(TREE_AT(claim->tree, "status", "conditions"), 0), "message"))
        return;
    tree_set(TREE_AT(claim->tree, "status"), "conditions",
             ARR(OBJ({"type", STR("ControllerResizeError")}, {"status", STR("True")}, {"message", STR("too large")})));
    store_commit(world, claim);
}

static void control_claim(World *world, Object *claim)
{
    ClaimState *state = claim->claim = claim->claim ? claim->claim : NEW(ClaimState);
    const cJSON *requested = TREE_AT(claim->tree, "spec", "resources", "requests", "storage");
    const cJSON *attributes = TREE_AT(claim->tree, "spec", "volumeAttributesClassName");

    if (claim->deleting) {
        if (!in_use(world, claim))
            release(world, claim);
        return;
    }
    if (trees_equal(requested, TREE_AT(claim->tree, "status", "capacity", "storage")) &&
        trees_equal(attributes, TREE_AT(claim->tree, "status", "currentVolumeAttributesClassName")))
        return;
    if (bytes_of(requested) > LARGEST_VOLUME) {
        refuse_size(world, claim);
        return;
    }
    if (!state->due) {
        state->due = world_soon(world, 0, state->volume ? 20 * SECOND : 2 * SECOND);
        if (state->volume) {
            tree_set(TREE_AT(claim->tree, "status"), "conditions",
                     ARR(OBJ({"type", STR("Resizing")}, {"status", STR("True")})));
            store_commit(world, claim);
        }
    }
    if (state->due > world->now) {
        world->controllers_due = LEAST(world->controllers_due, state->due);
        return;
    }
    state->due = 0;
    if (!state->volume && TREE_AT(claim->tree, "spec", "volumeName") && !bind_named_volume(world, claim))
        return;
    if (!state->volume)
        provision(world, claim);
    tree_set(claim->tree, "status",
             OBJ({"phase", STR("Bound")}, {"capacity", OBJ({"storage", tree_copy(requested)})},
                 {"currentVolumeAttributesClassName", tree_copy(attributes)}));
    store_commit(world, claim);
}

void storage_control(World *world)
{
    for (size_t i = world->objects.count; i-- > 0;) {
        Object *object = world->objects.items[i];

        if (object->kind == &claim_kind)
            control_claim(world, object);
        else if (object->kind == &volume_kind && !object->claim &&
                 (object->deleting ||
                  text_equal(tree_text(TREE_AT(object->tree, "spec", "persistentVolumeReclaimPolicy")), "Delete")))
            store_remove(world, object);
    }
}
