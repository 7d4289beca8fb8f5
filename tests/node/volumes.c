/* A Pod's volumes, as folders on the host. Those that show API objects are kept current. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/encode.h"
#include "tests/node/node.h"
#include "tests/node/system.h"

typedef struct VolumeFile {
    const char *path, *content;
    unsigned mode;
} VolumeFile;

/* The files of one volume, as they are gathered from its sources. */
typedef struct Projection {
    World *world;
    NodePod *pod;
    NodeVolume *volume;
    unsigned default_mode;
    LIST(VolumeFile) files;
    const char *problem;
} Projection;

bool object_data(World *world, Seen seen, const char *namespace, const char *name, Pairs *out)
{
    const void *object = cache_get(world->caches[seen], namespace, text_or(name, ""));

    if (object && seen == CONFIG_MAPS) {
        *out = ((const ConfigMap *)object)->data;
    } else if (object) {
        EACH (entry, ((const Secret *)object)->data) {
            Buf value = {0};

            base64_decode(entry->value, &value);
            pairs_set(out, entry->key, buf_text(&value));
        }
    }
    return object != NULL;
}

static void add_file(Projection *projection, Json item, const char *path, const char *content)
{
    unsigned mode = (unsigned)json_int_or(json_get(item, "mode"), projection->default_mode);

    PUSH(projection->files, (VolumeFile){path, content, mode});
}

static void project_object(Projection *projection, Json source, Seen seen)
{
    const char *name = text_or(json_text(json_get(source, "secretName")), json_text(json_get(source, "name")));
    const char *kind = seen == SECRETS ? "secret" : "configmap";
    bool optional = json_true(json_get(source, "optional"));
    Json items = json_get(source, "items");
    Pairs data = {0};

    if (!object_data(projection->world, seen, projection->pod->namespace, name, &data)) {
        if (!optional)
            projection->problem = text_format("%s \"%s\" not found", kind, name);
        return;
    }
    if (json_count(items) == 0)
        EACH (entry, data)
            add_file(projection, (Json){0}, entry->key, entry->value);
    JSON_EACH (item, items) {
        const char *key = json_text(json_get(item.value, "key")), *value = pairs_get(data, key);

        if (value)
            add_file(projection, item.value, json_text(json_get(item.value, "path")), value);
        else if (!optional)
            projection->problem = text_format("%s references non-existent key: %s", kind, key);
    }
}

static void project_config_map(Projection *projection, Json source)
{
    project_object(projection, source, CONFIG_MAPS);
}

static void project_secret(Projection *projection, Json source)
{
    project_object(projection, source, SECRETS);
}

static void project_fields(Projection *projection, Json source)
{
    JSON_EACH (item, json_get(source, "items"))
        add_file(projection, item.value, json_text(json_get(item.value, "path")),
                 pod_field(projection->pod, json_text(JSON_AT(item.value, "fieldRef", "fieldPath"))));
}

static void project_token(Projection *projection, Json source)
{
    NodePod *pod = projection->pod;

    if (!projection->volume->token) {
        const char *path = text_format("/api/v1/namespaces/%s/serviceaccounts/%s/token", pod->namespace,
                                       pod_field(pod, "spec.serviceAccountName"));
        cJSON *bound =
            OBJ({"apiVersion", STR("v1")}, {"kind", STR("Pod")}, {"name", STR(pod->name)}, {"uid", STR(pod->uid)});
        cJSON *audiences = tree_unless_empty(ARR(STR(json_text(json_get(source, "audience")))));
        ApiReply reply = world_write(projection->world, "POST", path,
                                     OBJ({"spec", OBJ({"expirationSeconds", INT(DAY / SECOND)},
                                                      {"audiences", audiences}, {"boundObjectRef", bound})}));

        if (reply.outcome != API_OK) {
            projection->problem = reply.problem;
            return;
        }
        set_text(pod, &projection->volume->token, json_text(JSON_AT(reply.body, "status", "token")));
    }
    add_file(projection, source, json_text(json_get(source, "path")), projection->volume->token);
}

static void project_all(Projection *projection, Json source);

static const struct {
    const char *key;
    void (*project)(Projection *projection, Json source);
} projectors[] = {
    {"configMap", project_config_map},      {"secret", project_secret}, {"downwardAPI", project_fields},
    {"serviceAccountToken", project_token}, {"projected", project_all},
};

static void project(Projection *projection, Json holder)
{
    for (size_t i = 0; i < COUNT(projectors); i++) {
        Json source = json_get(holder, projectors[i].key);

        projection->default_mode = (unsigned)json_int_or(json_get(source, "defaultMode"), projection->default_mode);
        if (json_present(source))
            projectors[i].project(projection, source);
    }
}

static void project_all(Projection *projection, Json source)
{
    JSON_EACH (part, json_get(source, "sources"))
        project(projection, part.value);
}

int64_t pod_fs_group(const NodePod *pod)
{
    return json_int_or(JSON_AT(pod->spec, "securityContext", "fsGroup"), -1);
}

static void apply_fs_group(const NodePod *pod, const NodeVolume *volume)
{
    if (pod_fs_group(pod) >= 0)
        share_folder(volume->folder, (gid_t)pod_fs_group(pod), volume->generation == 0);
}

static void link_as(const char *target, const char *folder, const char *name)
{
    const char *temporary = text_format("%s/..new", folder);

    if (symlink(target, temporary) != 0 || rename(temporary, text_format("%s/%s", folder, name)) != 0)
        give_up("link", target);
}

/* As the kubelet does it: every file is a link through ..data, which is swapped, so that all change at once. */
static void publish(Projection *projection)
{
    NodeVolume *volume = projection->volume;
    const char *fresh = text_format("..%d", ++volume->generation);
    Texts entries = {0};

    make_folders(text_format("%s/%s", volume->folder, fresh));
    EACH (file, projection->files) {
        write_file(text_format("%s/%s/%s", volume->folder, fresh, file->path), file->content, strlen(file->content),
                   file->mode);
        ARENA_USE(&projection->pod->arena);
        PUSH(entries, text_slice(file->path, strcspn(file->path, "/")));
    }
    apply_fs_group(projection->pod, volume);
    link_as(fresh, volume->folder, "..data");
    EACH (entry, entries)
        link_as(text_format("..data/%s", *entry), volume->folder, *entry);
    EACH (entry, volume->entries)
        if (!texts_have(entries, *entry))
            unlink(text_format("%s/%s", volume->folder, *entry));
    volume->entries = entries;
    remove_folder(text_format("%s/..%d", volume->folder, volume->generation - 2));
}

/* Any other kind of volume has no source here, and so is an empty folder. */
static const char *sync_files(World *world, NodePod *pod, NodeVolume *volume)
{
    Projection projection = {.world = world, .pod = pod, .volume = volume, .default_mode = 0644};
    Buf whole = {0};

    set_text(pod, &volume->folder, text_format("%s/volumes/%s", pod->folder, volume->name));
    project(&projection, volume->spec);
    if (projection.problem)
        return projection.problem;
    EACH (file, projection.files)
        buf_format(&whole, "%s %zu %s", file->path, strlen(file->content), file->content);

    const char *content = digest(buf_text(&whole));
    if (!text_equal(content, volume->content) && (projection.files.count > 0 || volume->entries.count > 0))
        publish(&projection);
    set_text(pod, &volume->content, content);
    return NULL;
}

static const char *sync_claim(World *world, NodePod *pod, NodeVolume *volume, const char *name)
{
    const Claim *claim = cache_get(world->caches[CLAIMS], pod->namespace, name);

    if (!claim || !text_equal(claim->phase, "Bound"))
        return text_format("persistentvolumeclaim \"%s\" is not bound", name);

    const char *folder = NULL, *problem = storage_of(world, claim, &folder);
    set_text(pod, &volume->folder, folder);
    return problem;
}

const char *volumes_sync(Kubelet *kubelet, NodePod *pod)
{
    const char *first_problem = NULL;

    EACH (volume, pod->volumes) {
        const char *claim = json_text(JSON_AT(volume->spec, "persistentVolumeClaim", "claimName"));

        if (json_present(json_get(volume->spec, "ephemeral")))
            claim = text_format("%s-%s", pod->name, volume->name);
        if (claim && volume->mounted)
            continue;

        const char *problem =
            claim ? sync_claim(&kubelet->world, pod, volume, claim) : sync_files(&kubelet->world, pod, volume);
        if (!problem && !volume->mounted) {
            make_folders(volume->folder);
            apply_fs_group(pod, volume);
            volume->mounted = true;
        }
        if (problem && !first_problem)
            first_problem = text_format("volume \"%s\": %s", volume->name, problem);
    }
    return first_problem;
}

const NodeVolume *volume_named(const NodePod *pod, const char *name)
{
    EACH (volume, pod->volumes)
        if (text_equal(volume->name, name))
            return volume;
    return NULL;
}
