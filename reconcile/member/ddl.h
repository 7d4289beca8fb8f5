/* Pausing user DDL while TiDB runs two releases. */
#pragma once

#include "reconcile/steps/component_plan.h"

void pause_ddl_for(ComponentPlan *tidb, const Member *member);
void plan_ddl(ComponentPlan *tidb);
