/* The counts that both the rules and the planner decide by. Each gathers its own evidence. */
#pragma once

#include "base/macros.h"

static inline bool is_quorum(size_t serving, size_t all)
{
    return 2 * serving > all;
}

/* A store may leave only if every copy of its data has another store to go to. */
static inline bool stores_hold_copies(int64_t stores, int64_t copies)
{
    return stores >= copies;
}
