/* One seed, from the cluster's creation through its edits and faults until it is at rest again. */
#pragma once

#include "tests/sim/tally.h"

/* Returns false when an invariant broke. With `report`, that is printed in one line. */
bool run_seed(uint64_t seed, Tally *tally, bool tracing, bool report);
