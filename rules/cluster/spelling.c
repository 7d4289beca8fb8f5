/* Fields that the API does not have. The names come from the CRDs that we ship. */
#include <string.h>

#include "api/crds.h"
#include "base/json/bytes.h"
#include "base/spelling.h"
#include "rules/facts/edits.h"

enum { UNKNOWN_FIELD_LIMIT = 200 };

/* A list has the names of its items. With no names, anything goes. */
typedef struct Shape {
    const char *name;
    size_t sign;
    LIST(struct Shape) members; /* by sign, so that a search seldom reads a name */
    bool partial;               /* Kubernetes may know more names, so only a near miss counts */
} Shape;

#define CONTAINER_NAMES                                                                                             \
    "name image command args workingDir ports envFrom env resources resizePolicy restartPolicy volumeMounts "       \
    "volumeDevices livenessProbe readinessProbe startupProbe lifecycle terminationMessagePath imagePullPolicy tty " \
    "terminationMessagePolicy securityContext stdin stdinOnce"

/* Kubernetes' own types, which our CRDs store as written: a slip in one of these is not pruned. */
static const Pair stored_as_written[] = {
    {"affinity", "nodeAffinity podAffinity podAntiAffinity"},
    {"tolerations", "key operator value effect tolerationSeconds"},
    {"env", "name value valueFrom"},
    {"envFrom", "prefix configMapRef secretRef"},
    {"dnsConfig", "nameservers searches options"},
    {"additionalContainers", CONTAINER_NAMES},
    {"initContainers", CONTAINER_NAMES},
    {"additionalVolumeMounts", "name mountPath readOnly recursiveReadOnly subPath subPathExpr mountPropagation"},
    {"podSecurityContext", "runAsUser runAsGroup runAsNonRoot fsGroup fsGroupChangePolicy supplementalGroups sysctls "
                           "seLinuxOptions seccompProfile appArmorProfile windowsOptions"},
};

static Arena shapes_arena = {.chunk_size = 16 * KIB};
static Shape specs; /* a member for each kind */

/* Few names of one map have the same size and initial. */
static size_t sign_of(const char *name, size_t size)
{
    return size << 8 | (unsigned char)*name;
}

static int by_sign(const void *a, const void *b)
{
    const Shape *one = a, *other = b;

    return one->sign == other->sign ? strcmp(one->name, other->name) : one->sign < other->sign ? -1 : 1;
}

static Shape named(const char *name)
{
    return (Shape){name, sign_of(name, strlen(name)), .partial = false};
}

static Shape shape_with(const char *name, const char *members)
{
    Texts names = text_split(members, ' ');
    Shape shape = named(name);

    EACH (member, names)
        PUSH(shape.members, named(*member));
    SORT(shape.members, by_sign);
    return shape;
}

typedef struct KnownShape {
    Json schema;
    Shape shape;
} KnownShape;

/* The CRDs repeat most of their parts, for each component and each kind. Those share one shape. */
typedef struct Known {
    LIST(KnownShape) shapes;
    Arena *arena;
} Known;

static Shape shape_of(const char *name, Json schema, Known *known)
{
    Json whole = schema;

    EACH (earlier, known->shapes)
        if (json_identical(earlier->schema, whole) && text_equal(earlier->shape.name, name))
            return earlier->shape;
    Shape shape = named(name);

    if (json_present(json_get(schema, "items")))
        schema = json_get(schema, "items");
    JSON_EACH (property, json_get(schema, "properties"))
        PUSH(shape.members, shape_of(json_text(property.key), property.value, known));
    for (size_t i = 0; i < COUNT(stored_as_written) && shape.members.count == 0; i++)
        if (text_equal(name, stored_as_written[i].key))
            shape = shape_with(name, stored_as_written[i].value);
    shape.partial = json_true(json_get(schema, "x-kubernetes-preserve-unknown-fields"));
    SORT(shape.members, by_sign);
    ARENA_USE(known->arena);
    PUSH(known->shapes, (KnownShape){whole, shape});
    return shape;
}

static void read_shapes(void)
{
    ARENA_SCOPE();
    Schemas schemas = shipped_schemas();
    Known known = {.arena = arena_current()};

    ARENA_USE(&shapes_arena);
    EACH (kind, schemas)
        PUSH(specs.members, shape_of(text_copy(kind->kind), JSON_AT(kind->schema, "properties", "spec"), &known));
    SORT(specs.members, by_sign);
}

/* The name need not be terminated. */
static const Shape *member_spelt(const Shape *shape, const char *name, size_t size)
{
    const Shape *member = shape->members.items, *end = member + shape->members.count;
    size_t sign = sign_of(name, size);

    for (size_t left = shape->members.count; left > 1; left -= left / 2)
        member += member[left / 2 - 1].sign < sign ? left / 2 : 0;
    for (; member < end && member->sign == sign; member++)
        if (same_bytes(member->name, name, size))
            return member;
    return NULL;
}

static const Shape *member_named(const Shape *shape, const char *name)
{
    return member_spelt(shape, name, strlen(name));
}

static const char *nearest_name(const Shape *shape, const char *name)
{
    size_t length = strlen(name), best = (shape->partial ? LEAST(length / 4, 2) : MOST(length / 3, 1)) + 1;
    const char *nearest = NULL;

    EACH (member, shape->members) {
        size_t far = spelling_distance(name, member->name);

        if (far < best || (far == best && nearest && strcmp(member->name, nearest) < 0)) {
            best = far;
            nearest = member->name;
        }
    }
    return nearest;
}

static void check_names(Report *out, const Shape *shape, Json value, const Spot *spot, int *unknown)
{
    size_t index = 0;

    JSON_EACH (walk, value) {
        if (!walk.keyed) {
            check_names(out, shape, walk.value, &(Spot){spot, NULL, index++}, unknown);
            continue;
        }
        const Shape *known = member_spelt(shape, walk.key.at + 1, walk.key.size - 2);
        Spot here = {.parent = spot, .name = known ? known->name : json_text(walk.key)};
        known = known ? known : member_named(shape, here.name); /* the key may have had an escape */
        if (known) {
            if (known->members.count > 0)
                check_names(out, known, walk.value, &here, unknown);
            continue;
        }
        if (++*unknown > UNKNOWN_FIELD_LIMIT)
            return;
        const char *nearest = nearest_name(shape, here.name);
        if (nearest)
            report(out, spot_path(&here), "there is no such field, so it has no effect.")->fix =
                text_format("Did you mean \"%s\"?", nearest);
        else if (!shape->partial)
            report(out, spot_path(&here), "there is no such field, so it has no effect.");
    }
}

/* What is around the spec. A misspelt `spec` would otherwise pass for an empty one. */
static void check_envelope(Report *out, Json manifest, int *unknown)
{
    Shape top = shape_with("", "apiVersion kind metadata spec status");
    Shape metadata = shape_with("", "name generateName namespace labels annotations finalizers ownerReferences uid "
                                    "resourceVersion generation creationTimestamp deletionTimestamp "
                                    "deletionGracePeriodSeconds managedFields selfLink");

    check_names(out, &top, manifest, NULL, unknown);
    check_names(out, &metadata, json_get(manifest, "metadata"), &(Spot){.name = "metadata"}, unknown);
}

void rules_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, read_shapes);
}

static void unknown_field(const Change *change, Report *out)
{
    Json spec = object_spec(change->subject, change->after);
    int unknown = 0;

    rules_prepare();
    if (change->facts.manifest.at)
        check_envelope(out, change->facts.manifest, &unknown);
    check_names(out, member_named(&specs, subject_kinds[change->subject]->name), spec, &(Spot){.name = "spec"},
                &unknown);
}

static const Rule rules[] = {
    {
        .id = "unknown-field",
        .level = LEVEL_WARN,
        .summary = "The object has a field that the API does not, most often a misspelt one.",
        .fix = "Check its spelling and its indentation, or remove it.",
        .check = {[ON_CLUSTER] = unknown_field,
                  [ON_RESTORE] = unknown_field,
                  [ON_BACKUP] = unknown_field,
                  [ON_SCHEDULE] = unknown_field,
                  ON_ADDONS(unknown_field)},
        .of_state = true,
        .reminds = true,
    },
};

const RuleTable spelling_rules = {rules, COUNT(rules)};
