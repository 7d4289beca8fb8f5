/* The fields of TiDB Operator's API that the reconciler does not act on. */
#include "api/backup/recovery.h"
#include "api/pod/layout.h"

typedef struct Gap {
    size_t offset; /* of its Json in the ClusterSpec */
    Unsupported field;
} Gap;

#define AT(member) offsetof(ClusterSpec, member)
#define NO_PUMP "tidegate does not run Pump, so no binlog would be written"
#define NO_MICROSERVICES "tidegate does not run PD's microservices"
#define NO_DISCOVERY "tidegate needs no discovery Deployment, so this has no effect"
#define OWN_SCRIPTS "tidegate has one start script for each component, so this has no effect"

/* In the order in which an API server sends them. */
static const Gap gaps[] = {
    {AT(discovery), {"spec.discovery", NO_DISCOVERY, false}},
    {AT(component[PD].mode), {"spec.pd.mode", NO_MICROSERVICES, true}},
    {AT(component[PD].script_version), {"spec.pd.startUpScriptVersion", OWN_SCRIPTS, false}},
    {AT(microservices), {"spec.pdms", NO_MICROSERVICES, true}},
    {AT(pump), {"spec.pump", NO_PUMP, true}},
    {AT(script_flags), {"spec.startScriptV2FeatureFlags", OWN_SCRIPTS, false}},
    {AT(script_version), {"spec.startScriptVersion", OWN_SCRIPTS, false}},
    {AT(component[TIDB].binlog), {"spec.tidb.binlogEnabled", NO_PUMP, true}},
    {AT(component[TIDB].startup_probe.success_threshold),
     {"spec.tidb.customizedStartupProbe.successThreshold", "Kubernetes allows a startup probe only 1", false}},
    {AT(discovery_tls), {"spec.tlsCluster.enableDiscoveryMTLS", NO_DISCOVERY, false}},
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

    for (const Gap *gap = gaps; gap < gaps + COUNT(gaps); gap++)
        if (says_something(*(const Json *)((const char *)&cluster->spec + gap->offset)))
            PUSH(found, gap->field);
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
