/* initializer.createPassword. TiDB can set root's password only as it creates the database, so it waits for one. */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_root_password(ComponentPlan *tidb); /* freezes TiDB until it can be set */
