/* What the warning about restarts knows, for other rules. */
#pragma once

#include "rules/rules.h"

/* Whether an edit of a TidbCluster gives a component that it had before a new Pod template. */
bool edit_changes_template(const Change *change, ComponentId id);
