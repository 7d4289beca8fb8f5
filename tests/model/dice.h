/* Seeded random numbers (SplitMix64). */
#pragma once

#include "base/macros.h"

typedef struct Dice {
    uint64_t state;
} Dice;

static inline uint64_t dice_next(Dice *dice)
{
    uint64_t mixed = dice->state += 0x9e3779b97f4a7c15;

    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}

/* Both ends are included. */
static inline int64_t dice_between(Dice *dice, int64_t least, int64_t most)
{
    return most <= least ? least : least + (int64_t)(dice_next(dice) % (uint64_t)(most - least + 1));
}

static inline size_t dice_index(Dice *dice, size_t count)
{
    return (size_t)dice_between(dice, 0, (int64_t)count - 1);
}

static inline bool dice_one_in(Dice *dice, int chances)
{
    return dice_between(dice, 1, chances) == 1;
}
