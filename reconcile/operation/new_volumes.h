/* spec.enablePVCReplace: members whose claims cannot follow the spec are replaced one at a time, behind spares. */
#pragma once

#include "reconcile/steps/component_plan.h"

/* Before any component is planned. An earlier release ignored the field, and upgrading tidegate must replace nothing.
 */
void hold_earlier_request(ComponentPlan *all);

/* After the claim templates are settled, and before plan_replacement(), which does the work for each member. */
void plan_new_volumes(ComponentPlan *w);
