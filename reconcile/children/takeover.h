/* What TiDB Operator leaves in a cluster: edits that it had yet to apply, its start scripts, and its annotations. */
#pragma once

#include "reconcile/steps/component_plan.h"

/* TiDB Operator stamps each of its updates of a StatefulSet with this, and each of ours takes it off. */
#define ANNOTATION_UPSTREAM_GENERATION "tidb.pingcap.com/owner-generation"

/* In a ConfigMap whose script we replaced: the one that was there, for a release to put back. */
#define UPSTREAM_SCRIPT_KEY "stock-startup-script"

bool may_adopt(const Snapshot *s, Plan *plan);
bool template_follows_spec(const ComponentPlan *w, const StatefulSet *set);
bool config_follows_spec(const ComponentPlan *w, const char *text);
cJSON *keeping_upstream_script(cJSON *body, const ConfigMap *map, const Rendering *rendering);
void plan_scripts_of_outdated_pods(ComponentPlan *w);
void plan_upstream_annotations(ComponentPlan *tidb);
