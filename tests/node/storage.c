/* A storage driver whose volumes are folders that every Node can reach. */
#include <unistd.h>

#include "tests/node/node.h"
#include "tests/node/system.h"

#define DRIVER "sandbox.tidegate.io"

static bool create_class(World *world, const char *name, bool expands)
{
    cJSON *annotations = OBJ({"storageclass.kubernetes.io/is-default-class", STR(expands ? "true" : "false")});
    cJSON *class = OBJ({"metadata", OBJ({"name", STR(name)}, {"annotations", annotations})},
                       {"provisioner", STR(DRIVER)}, {"allowVolumeExpansion", BOOL(expands)});

    return world_write(world, "POST", kind_path(&class_document_kind, NULL, NULL), class).outcome == API_OK;
}

bool storage_create_classes(World *world)
{
    return create_class(world, "standard", true) && create_class(world, "fixed", false);
}

const char *storage_folder(const World *world, const char *volume)
{
    return text_format("%s/volumes/%s", world->folder, volume);
}

static const Document *our_class(World *world, const Claim *claim)
{
    const Document *class = claim->storage_class ? cache_get(world->caches[CLASSES], NULL, claim->storage_class) : NULL;

    return class && json_is(json_get(class->whole, "provisioner"), DRIVER) ? class : NULL;
}

bool storage_will_provision(World *world, const Claim *claim)
{
    return our_class(world, claim) != NULL;
}

static void provision(World *world, const Claim *claim, const Document *class)
{
    const char *name = text_format("pvc-%s", claim->meta.uid), *folder = storage_folder(world, name);

    if (access(folder, F_OK) == 0)
        return;
    cJSON *volume = OBJ(
        {"metadata", OBJ({"name", STR(name)}, {"annotations", OBJ({"pv.kubernetes.io/provisioned-by", STR(DRIVER)})})},
        {"spec", OBJ({"capacity", OBJ({"storage", STR(claim->requested.text)})},
                     {"accessModes", ARR(STR("ReadWriteOnce"), STR("ReadWriteMany"), STR("ReadOnlyMany"))},
                     {"storageClassName", STR(class->meta.name)},
                     {"persistentVolumeReclaimPolicy", RAW(json_get(class->whole, "reclaimPolicy"))},
                     {"csi", OBJ({"driver", STR(DRIVER)}, {"volumeHandle", STR(name)})},
                     {"claimRef", OBJ({"apiVersion", STR("v1")}, {"kind", STR("PersistentVolumeClaim")},
                                      {"namespace", STR(claim->meta.namespace)}, {"name", STR(claim->meta.name)},
                                      {"uid", STR(claim->meta.uid)})})});
    if (world_write(world, "POST", kind_path(&volume_kind, NULL, NULL), volume).outcome == API_OK)
        make_folders(folder);
}

static void grow(World *world, const Claim *claim)
{
    cJSON *capacity = OBJ({"capacity", OBJ({"storage", STR(claim->requested.text)})});

    if (world_write(world, "PATCH", kind_path(&volume_kind, NULL, claim->volume), OBJ({"spec", tree_copy(capacity)}))
            .outcome == API_OK)
        world_write(world, "PATCH",
                    text_format("%s/status", kind_path(&claim_kind, claim->meta.namespace, claim->meta.name)),
                    OBJ({"metadata", OBJ({"uid", STR(claim->meta.uid)})}, {"status", capacity}));
}

static void reclaim(Kubelet *kubelet, const Document *volume)
{
    /* Only as it was seen: its policy may have changed since. */
    cJSON *options = OBJ({"preconditions", OBJ({"resourceVersion", STR(volume->meta.resource_version)})});
    const char *folder = storage_folder(&kubelet->world, volume->meta.name);

    if (world_write(&kubelet->world, "DELETE", kind_path(&volume_kind, NULL, volume->meta.name), options).outcome !=
        API_OK)
        return;
    database_wipe(kubelet->database, folder);
    remove_folder(folder);
}

void storage_sync(Kubelet *kubelet)
{
    World *world = &kubelet->world;
    Objects claims = cache_all(world->caches[CLAIMS], NULL), volumes = cache_all(world->caches[VOLUMES], NULL);

    EACH (item, claims) {
        const Claim *claim = *item;
        const Document *class = our_class(world, claim);

        if (!class || claim->meta.deleted_at)
            continue;
        if (text_empty(claim->volume))
            provision(world, claim, class);
        else if (text_equal(claim->phase, "Bound") && quantity_compare(claim->requested, claim->capacity) > 0)
            grow(world, claim);
    }
    EACH (item, volumes) {
        const Document *volume = *item;

        if (!volume->meta.deleted_at && json_is(JSON_AT(volume->whole, "status", "phase"), "Released") &&
            json_is(JSON_AT(volume->whole, "spec", "persistentVolumeReclaimPolicy"), "Delete"))
            reclaim(kubelet, volume);
    }
}
