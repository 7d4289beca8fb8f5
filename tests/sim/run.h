/* Seeds, each from the cluster's creation through its edits and faults until it is at rest again. */
#pragma once

#include "tests/sim/tally.h"

/* Creating the cluster is a third of a seed's work, so seeds with the same quotient by this share one creation. */
enum { FAMILY_SIZE = 8 };

/* Runs the seeds from `first` to `last`, which are of one family. `tally` must be in memory that a fork shares. */
void run_family(uint64_t first, uint64_t last, Tally *tally, bool tracing);
