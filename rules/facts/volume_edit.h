/* One component's own volumes before and after an edit, and what exists of them. */
#pragma once

#include "api/claims.h"
#include "api/pod/layout.h"
#include "rules/facts/past.h"

/* No node attaches more to one Pod, and volumes are matched pair by pair. */
enum { VOLUMES_JUDGED = 256 };

/* One component's volumes, where the edit changes any or turns enablePVCReplace on. */
typedef struct Revolume {
    const Change *change;
    ComponentId id;
    const ComponentSpec *was, *now;
    ClaimTemplates old, new;
    Group group;
    Objects claims;
} Revolume;

typedef void RevolumeCheck(const Revolume *r, Report *out);

void each_revolume(const Change *change, RevolumeCheck *check, Report *out);

/* A template's place in storageVolumes, which wanted_claims() puts last; negative for any other volume. */
ptrdiff_t volume_index(const ComponentSpec *spec, ComponentId id, ptrdiff_t position);

/* What exists of one claim template. */
typedef struct Bound {
    bool any;     /* a volume is bound */
    bool assumed; /* only because the component has run */
    bool rounded; /* `largest` is a capacity, which a driver may have rounded up */
    Quantity smallest, largest;
    Texts classes;
} Bound;

Bound bound_of(const Revolume *r, const ClaimTemplate *template);

/* Each is true only on evidence, so both can be false. */
bool was_made(const Revolume *r, const ClaimTemplate *template);
bool never_made(const Revolume *r, const char *template); /* it got into the spec, and no further */

/* The class of a bound volume that is smaller than that, and may not be expanded. NULL if there is none. */
const char *class_that_cannot_grow(const Revolume *r, const Bound *bound, Quantity size);

/* With enablePVCReplace, either operator moves each member to new volumes. */
bool members_are_replaced(const Revolume *r);

#define OR_REPLACE "or set spec.enablePVCReplace to true to have each member replaced on new volumes."

/* The component holds data and gains or loses a volume, so the reconciler replaces its members and restarts none. */
bool edit_replaces_members(const Change *change, ComponentId id);
