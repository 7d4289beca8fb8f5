/* Taking a cluster over from stock and handing it back: what the other planners need of it. */
#pragma once

#include "reconcile/plan/planner.h"

/* Stock stamps each of its updates of a StatefulSet with this, and each of ours takes it off. */
#define ANNOTATION_STOCK_GENERATION "tidb.pingcap.com/owner-generation"

/* In a ConfigMap whose script we replaced: the one that was there, for a release to put back. */
#define STOCK_SCRIPT_KEY "stock-startup-script"

/* Rendering.config_inputs where the spec has no config and the user made the ConfigMap, which is then never written. */
#define USERS_CONFIG "user"

static inline bool has_users_config(const Rendering *rendering)
{
    return text_equal(rendering->config_inputs, USERS_CONFIG);
}

/* plan_takeover.c */
bool may_adopt(const Snapshot *s, Plan *plan);
bool template_follows_spec(const Work *w, const StatefulSet *set);
bool config_follows_spec(const Work *w, const char *text);
cJSON *keeping_stock_script(cJSON *body, const ConfigMap *map, const Rendering *rendering);
void plan_scripts_of_outdated_pods(Work *w);
void plan_stock_annotations(Work *tidb);

/* plan_release.c. Each of the first two returns true when the plan is to hold nothing else. */
bool plan_release_of_unadopted(const Snapshot *s, Plan *plan);
bool plan_handover(Work *all);
void plan_release_request(Work *all); /* after every component has been planned */
