/* Pausing user DDL while TiDB runs two releases. */
#pragma once

#include "reconcile/steps/component_plan.h"

bool pause_ddl_for(ComponentPlan *tidb, const Member *member); /* true if it added a step */
void plan_ddl(ComponentPlan *tidb);
