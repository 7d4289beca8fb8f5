/* The API server's objects: versions, deletion and the garbage collector. */
#include <string.h>

#include "tests/sim/world.h"

Object *store_find(const World *world, const Kind *kind, const char *name)
{
    EACH (object, world->objects)
        if ((*object)->kind == kind && text_equal((*object)->name, name))
            return *object;
    return NULL;
}

static Object *find_owner(const World *world, const Object *object)
{
    static Object vanished = {.gone = true};
    const cJSON *references = TREE_AT(object->tree, "metadata", "ownerReferences");
    const char *uid = references ? tree_text(TREE_AT(references->child, "uid")) : NULL;

    if (!uid)
        return NULL;
    if (object->owner && text_equal(object->owner->uid, uid))
        return object->owner;
    EACH (other, world->objects)
        if (text_equal((*other)->uid, uid))
            return *other;
    return &vanished;
}

static void announce(World *world, Object *object)
{
    Millis due = world_soon(world, 20, 400);

    world->controllers_due = LEAST(world->controllers_due, due);
    if (world->on_change)
        world->on_change(world->watcher, object);
}

void store_commit(World *world, Object *object)
{
    tree_set(TREE_AT(object->tree, "metadata"), "resourceVersion", STRF("%ld", (long)++world->last_version));
    object->json = tree_json(object->tree);
    object->owner = find_owner(world, object);
    announce(world, object);
}

void store_commit_spec(World *world, Object *object)
{
    cJSON *meta = TREE_AT(object->tree, "metadata");

    if (object->kind == &stateful_set_kind || object->kind == &cluster_kind || object->kind == &budget_kind)
        tree_set(meta, "generation", INT(tree_int(TREE_AT(meta, "generation")) + 1));
    store_commit(world, object);
}

Object *store_create(World *world, const Kind *kind, cJSON *tree)
{
    Object *object = *PUSH(world->objects, NEW(Object));
    cJSON *meta = tree_branch(tree, "metadata");

    *object = (Object){.kind = kind,
                       .name = tree_text(TREE_AT(meta, "name")),
                       .uid = text_format("uid-%ld", (long)world->last_version),
                       .tree = tree};
    tree_set(tree, "apiVersion", STR(kind->api_version));
    tree_set(tree, "kind", STR(kind->name));
    tree_set(meta, "namespace", kind->namespaced ? STR(world->namespace) : NULL);
    tree_set(meta, "uid", STR(object->uid));
    tree_set(meta, "generation", NULL);
    tree_set(meta, "creationTimestamp", STR(time_format(world->now)));
    store_commit_spec(world, object);
    return object;
}

void store_remove(World *world, Object *object)
{
    EACH (listed, world->objects)
        if (*listed == object)
            REMOVE(world->objects, listed);
    EACH (runner, world->runners)
        if ((*runner)->pod == object)
            world->slots[(*runner)->component][(*runner)->ordinal].runner = NULL;
    object->gone = true;
    announce(world, object);
}

static const char *finalizer_for(const Object *object, const char *propagation)
{
    if (object->kind == &claim_kind)
        return "kubernetes.io/pvc-protection";
    if (object->kind == &volume_kind)
        return "kubernetes.io/pv-protection";
    if (object->kind == &pod_kind)
        return NULL;
    return text_equal(propagation, "Orphan")       ? "orphan"
           : text_equal(propagation, "Foreground") ? "foregroundDeletion"
                                                   : NULL;
}

void store_delete(World *world, Object *object, const char *propagation, bool at_once)
{
    const char *finalizer = finalizer_for(object, propagation);
    bool graceful = object->kind == &pod_kind && !at_once && TREE_AT(object->tree, "spec", "nodeName");
    cJSON *meta = TREE_AT(object->tree, "metadata");

    if (!finalizer && !graceful && !cJSON_GetArraySize(TREE_AT(meta, "finalizers"))) {
        store_remove(world, object);
    } else if (!object->deleting) {
        object->deleting = true;
        tree_set(meta, "deletionTimestamp", STR(time_format(world->now + (graceful ? 30 * SECOND : 0))));
        if (finalizer)
            tree_set(meta, "finalizers", ARR(STR(finalizer)));
        store_commit_spec(world, object);
    }
}

static bool held_by(const Object *object, const char *finalizer)
{
    const cJSON *finalizers = object->deleting ? TREE_AT(object->tree, "metadata", "finalizers") : NULL;

    return finalizers && text_equal(tree_text(finalizers->child), finalizer);
}

static bool has_dependents(const World *world, const Object *owner)
{
    EACH (object, world->objects)
        if ((*object)->owner == owner)
            return true;
    return false;
}

void store_collect_garbage(World *world)
{
    for (size_t i = world->objects.count; i-- > 0;) {
        Object *object = world->objects.items[i], *owner = object->owner;

        if (owner && held_by(owner, "orphan")) {
            tree_set(TREE_AT(object->tree, "metadata"), "ownerReferences", NULL);
            store_commit(world, object);
        } else if (owner && !object->deleting && (owner->gone || held_by(owner, "foregroundDeletion"))) {
            store_delete(world, object, NULL, false);
        } else if ((held_by(object, "orphan") || held_by(object, "foregroundDeletion")) &&
                   !has_dependents(world, object)) {
            store_remove(world, object);
        }
    }
}

const char *object_annotation(const Object *object, const char *key)
{
    return tree_text(TREE_AT(object->tree, "metadata", "annotations", key));
}

void store_annotate(World *world, Object *object, const char *key, const char *value)
{
    if (text_equal(object_annotation(object, key), value))
        return;
    tree_set(tree_branch(TREE_AT(object->tree, "metadata"), "annotations"), key, STR(value));
    store_commit(world, object);
}

static bool has_label(const cJSON *labels, const char *term, size_t size)
{
    for (const cJSON *label = labels ? labels->child : NULL; label; label = label->next) {
        const char *value = text_after(text_after(term, label->string), "=");
        const char *end = text_after(value, text_or(tree_text(label), ""));

        if (end == term + size)
            return true;
    }
    return false;
}

bool object_matches(const Object *object, const char *selector)
{
    const cJSON *labels = TREE_AT(object->tree, "metadata", "labels");

    for (const char *term = selector; !text_empty(term); term = text_after(strchr(term, ','), ","))
        if (!has_label(labels, term, strcspn(term, ",")))
            return false;
    return true;
}

/* cJSON_Compare() takes time exponential in the depth. */
bool trees_equal(const cJSON *a, const cJSON *b)
{
    if (!a || !b || a == b)
        return a == b;
    if ((a->type & 0xff) != (b->type & 0xff) || !text_equal(a->valuestring, b->valuestring))
        return false;

    const cJSON *mine = a->child, *theirs = b->child;
    for (; mine && theirs; mine = mine->next, theirs = theirs->next) {
        bool in_step = !cJSON_IsObject(a) || text_equal(mine->string, theirs->string);

        if (!trees_equal(mine, in_step ? theirs : TREE_AT(b, mine->string)))
            return false;
    }
    return !mine && !theirs;
}
