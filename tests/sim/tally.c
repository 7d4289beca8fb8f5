#include "tests/sim/tally.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t used(const Tally *tally, TallyGroup group)
{
    size_t count = 0;

    while (count < COUNT(tally->rows[group]) && tally->rows[group][count].name[0])
        count++;
    return count;
}

void tally_add(Tally *tally, TallyGroup group, const char *name, long count)
{
    for (size_t i = 0; tally && i < COUNT(tally->rows[group]); i++) {
        TallyRow *row = &tally->rows[group][i];

        if (!row->name[0])
            snprintf(row->name, sizeof row->name, "%s", name);
        if (strncmp(row->name, name, sizeof row->name - 1) == 0) {
            row->count += count;
            return;
        }
    }
}

void tally_merge(Tally *into, const Tally *from)
{
    for (TallyGroup group = 0; group < TALLY_GROUPS; group++)
        for (size_t i = 0; i < used(from, group); i++)
            tally_add(into, group, from->rows[group][i].name, from->rows[group][i].count);
}

long tally_total(const Tally *tally, TallyGroup group)
{
    long total = 0;

    for (size_t i = 0; i < used(tally, group); i++)
        total += tally->rows[group][i].count;
    return total;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const TallyRow *)a)->name, ((const TallyRow *)b)->name);
}

void tally_print(Tally *tally)
{
    static const char *const titles[TALLY_GROUPS] = {"failures", "edits", "faults", "events", "work"};

    for (TallyGroup group = TALLY_GROUPS; group-- > 0;) {
        size_t count = used(tally, group);

        qsort(tally->rows[group], count, sizeof(TallyRow), by_name);
        printf("%s:%s", titles[group], count ? "" : " none");
        for (size_t i = 0; i < count; i++)
            printf(" %s=%ld", tally->rows[group][i].name, tally->rows[group][i].count);
        printf("\n");
    }
}
