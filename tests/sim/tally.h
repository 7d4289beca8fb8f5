/* Counts by name. It holds no pointer, so that a worker can keep it in memory shared with its parent. */
#pragma once

#include "base/macros.h"

typedef enum TallyGroup {
    TALLY_FAILURES,
    TALLY_EDITS,
    TALLY_FAULTS,
    TALLY_EVENTS,
    TALLY_WORK,
    TALLY_GROUPS
} TallyGroup;

typedef struct TallyRow {
    char name[56];
    long count;
} TallyRow;

typedef struct Tally {
    TallyRow rows[TALLY_GROUPS][128];
} Tally;

void tally_add(Tally *tally, TallyGroup group, const char *name, long count); /* takes NULL */
void tally_merge(Tally *into, const Tally *from);
long tally_total(const Tally *tally, TallyGroup group);
void tally_print(Tally *tally);
