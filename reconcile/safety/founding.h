/* When a PD cluster may be founded, and when that is over. */
#pragma once

#include "reconcile/steps/component_plan.h"

/* On the TidbCluster: the ID of a PD cluster that is lost for good. */
#define ANNOTATION_REFOUND_PD "tidegate.io/refound-pd"

bool pd_under_repair(const Snapshot *s);
bool pd_declared_lost(const Snapshot *s); /* by that annotation */
bool may_found(const Snapshot *s);
bool founding_over(const Snapshot *s);
