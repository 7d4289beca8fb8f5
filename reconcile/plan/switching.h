/* Taking a cluster over from TiDB Operator and handing it back: what the other planners need of it. */
#pragma once

#include "reconcile/plan/planner.h"

/* TiDB Operator stamps each of its updates of a StatefulSet with this, and each of ours takes it off. */
#define ANNOTATION_UPSTREAM_GENERATION "tidb.pingcap.com/owner-generation"

/* In a ConfigMap whose script we replaced: the one that was there, for a release to put back. */
#define UPSTREAM_SCRIPT_KEY "stock-startup-script"

/* Rendering.config_inputs where the spec has no config and the user made the ConfigMap, which is then never written. */
#define USERS_CONFIG "user"

static inline bool has_users_config(const Rendering *rendering)
{
    return text_equal(rendering->config_inputs, USERS_CONFIG);
}

/* plan_takeover.c */
bool may_adopt(const Snapshot *s, Plan *plan);
bool template_follows_spec(const ComponentPlan *w, const StatefulSet *set);
bool config_follows_spec(const ComponentPlan *w, const char *text);
cJSON *keeping_upstream_script(cJSON *body, const ConfigMap *map, const Rendering *rendering);
void plan_scripts_of_outdated_pods(ComponentPlan *w);
void plan_upstream_annotations(ComponentPlan *tidb);

/* plan_release.c. Each of the first two returns true when the plan is to hold nothing else. */
bool plan_release_of_unadopted(const Snapshot *s, Plan *plan);
bool plan_handover(ComponentPlan *all);
void plan_release_request(ComponentPlan *all); /* after every component has been planned */
