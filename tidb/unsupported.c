/* The fields of stock's API that the reconciler does not act on. */
#include "tidb/cluster.h"

typedef struct Gap {
    const char *keys[4]; /* the path under spec */
    const char *consequence;
    bool harmful;
} Gap;

#define PLAIN_TEXT "tidegate does not set up TLS, so this traffic would be in plain text"
#define ALONE "tidegate does not join other clusters, so this one would start a database of its own"
#define OWN_SCRIPTS "tidegate has one start script for each component, so this has no effect"

static const Gap gaps[] = {
    {{"pump"}, "tidegate does not run Pump, so no binlog would be written", true},
    {{"tidb", "binlogEnabled"}, "tidegate does not run Pump, so no binlog would be written", true},
    {{"pdms"}, "tidegate does not run PD's microservices", true},
    {{"pd", "mode"}, "tidegate does not run PD's microservices", true},
    {{"tlsCluster", "enabled"}, PLAIN_TEXT, true},
    {{"tidb", "tlsClient", "enabled"}, PLAIN_TEXT, true},
    {{"cluster", "name"}, ALONE, true},
    {{"pdAddresses"}, ALONE, true},
    {{"acrossK8s"}, "tidegate does not span Kubernetes clusters", true},
    {{"recoveryMode"}, "tidegate does not restore volumes, so TiKV would start on empty ones", true},
    {{"tidb", "initializer", "createPassword"}, "tidegate sets no password, so root would be left open", true},
    {{"enablePVCReplace"}, "tidegate replaces a volume only when its Pod is annotated with replace-volume", false},
    {{"discovery"}, "tidegate needs no discovery Deployment, so this has no effect", false},
    {{"startScriptVersion"}, OWN_SCRIPTS, false},
    {{"startScriptV2FeatureFlags"}, OWN_SCRIPTS, false},
    {{"pd", "startUpScriptVersion"}, OWN_SCRIPTS, false},
};

/* Stock stores empty values for fields that nobody set. */
static bool says_something(Json value)
{
    switch (json_type(value)) {
    case JSON_BOOL:
        return json_true(value);
    case JSON_STRING:
        return !json_is(value, "");
    case JSON_ARRAY:
    case JSON_OBJECT:
        return json_count(value) > 0;
    default:
        return json_present(value);
    }
}

static const char *gap_path(const Gap *gap)
{
    Buf path = {0};

    buf_add(&path, "spec");
    for (const char *const *key = gap->keys; *key; key++)
        buf_format(&path, ".%s", *key);
    return path.data;
}

UnsupportedFields cluster_unsupported(const TidbCluster *cluster)
{
    UnsupportedFields found = {0};

    JSON_EACH (member, cluster->spec.source)
        for (const Gap *gap = gaps; gap < gaps + COUNT(gaps); gap++)
            if (json_is(member.key, gap->keys[0]) && says_something(json_path(member.value, gap->keys + 1)))
                PUSH(found, (Unsupported){gap_path(gap), gap->consequence, gap->harmful});
    EACH_COMPONENT (id) {
        const char *slots = text_format("%s.tidb.pingcap.com/delete-slots", components[id].name);

        if (!text_equal(text_or(pairs_get(cluster->meta.annotations, slots), "[]"), "[]"))
            PUSH(found,
                 (Unsupported){text_format("metadata.annotations[%s]", slots),
                               "tidegate does not use Advanced StatefulSet, so other Pods would be removed", true});
    }
    return found;
}
