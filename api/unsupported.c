/* The fields of TiDB Operator's API that the reconciler does not act on. */
#include "api/backup/recovery.h"
#include "api/pod/layout.h"

typedef struct Gap {
    const char *keys[4]; /* the path under spec */
    const char *consequence;
    bool harmful;
} Gap;

#define NO_DISCOVERY "tidegate needs no discovery Deployment, so this has no effect"
#define OWN_SCRIPTS "tidegate has one start script for each component, so this has no effect"

static const Gap gaps[] = {
    {{"pump"}, "tidegate does not run Pump, so no binlog would be written", true},
    {{"tidb", "binlogEnabled"}, "tidegate does not run Pump, so no binlog would be written", true},
    {{"pdms"}, "tidegate does not run PD's microservices", true},
    {{"pd", "mode"}, "tidegate does not run PD's microservices", true},
    {{"tlsCluster", "enableDiscoveryMTLS"}, NO_DISCOVERY, false},
    {{"tidb", "customizedStartupProbe", "successThreshold"}, "Kubernetes allows a startup probe only 1", false},
    {{"discovery"}, NO_DISCOVERY, false},
    {{"startScriptVersion"}, OWN_SCRIPTS, false},
    {{"startScriptV2FeatureFlags"}, OWN_SCRIPTS, false},
    {{"pd", "startUpScriptVersion"}, OWN_SCRIPTS, false},
};

/* TiDB Operator stores empty values, or the number 1, for fields that nobody set. */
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
    case JSON_NUMBER:
        return value.size != 1 || *value.at != '1';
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

/* `open` has a bit for each gap whose path leads through this value, so that the spec is walked only once. */
static void find_gaps(Json value, size_t depth, unsigned open, UnsupportedFields *found)
{
    _Static_assert(COUNT(gaps) < 32, "each has a bit");
    JSON_EACH (member, value) {
        unsigned deeper = 0;

        for (unsigned left = member.keyed ? open : 0; left; left &= left - 1) {
            const Gap *gap = &gaps[__builtin_ctz(left)];

            if (!json_is(member.key, gap->keys[depth]))
                continue;
            if (gap->keys[depth + 1])
                deeper |= left & -left;
            else if (says_something(member.value))
                PUSH(*found, (Unsupported){gap_path(gap), gap->consequence, gap->harmful});
        }
        if (deeper && depth + 2 < COUNT(gaps->keys))
            find_gaps(member.value, depth + 1, deeper, found);
    }
}

/* TiDB sets it from its bootstrap SQL file, as it creates the database. */
static const char *password_obstacle(const TidbCluster *cluster)
{
    if (!cluster->spec.component[TIDB].create_password || cluster->status.component[TIDB].password_initialized)
        return NULL;
    if (cluster_joins(cluster))
        return "a cluster that joins another does not create the database, so root would be left as it is";
    return tidb_runs_bootstrap_sql(cluster) ? NULL
                                            : "TiDB before v6.5.1 runs no bootstrap SQL, so root would be left open";
}

UnsupportedFields cluster_unsupported(const TidbCluster *cluster)
{
    UnsupportedFields found = {0};

    find_gaps(cluster->spec.source, 0, (1U << COUNT(gaps)) - 1, &found);
    if (cluster->spec.recovery_mode && cluster_restored_by(cluster))
        PUSH(found, (Unsupported){"spec.recoveryMode", "this cluster has been restored, so this has no effect", false});
    if (password_obstacle(cluster))
        PUSH(found, (Unsupported){"spec.tidb.initializer.createPassword", password_obstacle(cluster), true});
    if (cluster->meta.annotations.count == 0)
        return found;
    EACH_COMPONENT (id) {
        const char *slots = text_format("%s.tidb.pingcap.com/delete-slots", components[id].name);

        if (!text_equal(text_or(pairs_get(cluster->meta.annotations, slots), "[]"), "[]"))
            PUSH(found,
                 (Unsupported){text_format("metadata.annotations[%s]", slots),
                               "tidegate does not use Advanced StatefulSet, so other Pods would be removed", true});
    }
    return found;
}
