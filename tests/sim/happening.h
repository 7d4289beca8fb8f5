/* The edits and faults that a seed draws from. */
#pragma once

#include "tests/sim/world.h"

typedef struct Happening Happening;

/* One occurrence. The component, Pod and duration are drawn before it begins, and it may choose others. */
typedef struct Action {
    const Happening *what;
    ComponentId component;
    Runner *runner; /* a Pod of that component; NULL when it has none */
    Millis duration, ends_at;
    const char *target; /* for the trace */
    int *held;          /* a count that was raised, and is lowered at the end */
    int before;
    Machine *machine;
    World *world;
} Action;

struct Happening {
    const char *name;
    int weight;
    unsigned components;                         /* one bit for each that it applies to */
    bool (*begin)(World *world, Action *action); /* false when it cannot happen now */
    void (*end)(World *world, Action *action);   /* may be NULL. It may put ends_at off, to be called again */
    Millis shortest, longest;                    /* 0 for what does not end */
};

enum {
    OF_PD = 1 << PD,
    OF_TIKV = 1 << TIKV,
    OF_TIDB = 1 << TIDB,
    OF_TIFLASH = 1 << TIFLASH,
    OF_TICDC = 1 << TICDC,
    OF_OPTIONAL = OF_TIFLASH | OF_TICDC | 1 << TIPROXY,
    OF_DATA = OF_PD | OF_TIKV | OF_TIFLASH,
    OF_ANY = OF_DATA | OF_TIDB | OF_OPTIONAL
};

/* Each ends with a row that has no name. */
extern const Happening edits[], faults[];

/* Each begins in a cluster at rest, which must then get through it with no help. */
extern const Happening trials[];

/* The names of the edits and faults that joined clusters meet. NULL ends them. */
extern const char *const joined_happenings[];

static inline bool action_hold(Action *action, int *count)
{
    action->held = count;
    ++*count;
    return true;
}
