/* Whether a StatefulSet is as the ledger has it. */
#pragma once

#include "reconcile/steps/component_plan.h"

const char *written_mark(const ComponentLedger *ledger, int64_t generation);
bool set_is_as_written(const StatefulSet *set); /* nobody has edited it since we wrote it */
bool set_matches_ledger(const ComponentPlan *w, const StatefulSet *set, int64_t generation);
bool set_is_current(const ComponentPlan *w);
bool claim_templates_match(const ComponentLedger *ledger, const StatefulSet *set);

const char *held_images(const ComponentPlan *w); /* for ANNOTATION_HELD_IMAGES, or NULL */
