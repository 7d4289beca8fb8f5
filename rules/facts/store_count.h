/* The stores that a scale-in of TiKV or TiFlash takes and leaves: by PD's own answer, or else by status. */
#pragma once

#include "rules/facts/component_edit.h"

/* A store of the component, in this cluster or a joined one. */
typedef struct Holder {
    const char *id;
    StoreState state;
    bool own, leaves;      /* by this edit or an earlier one */
    const StoreRoom *room; /* NULL when it is known from status */
} Holder;
typedef LIST(Holder) Holders;

typedef struct StoreCount {
    const Edit *edit;
    const Placement *live; /* NULL without PD's answer */
    Holders holders;
    bool loses_store;
    long long copies;   /* that the data needs; 0 when unknown */
    const char *demand; /* a clause that says so */
    long long peers, healthy;
} StoreCount;

StoreCount store_count_of(const Edit *edit);

bool takes_data(const Holder *holder);
bool too_few(const StoreCount *tally);
bool too_few_healthy(const StoreCount *tally);

/* Runs a check on each scale-in of the change that takes a store away. */
typedef void StoreCountCheck(const StoreCount *tally, Report *out);
void each_scale_in(const Change *change, StoreCountCheck *check, Report *out);

/* Whether the stores are to be replaced on volumes with less room. */
bool edit_shrinks_volumes(const Change *change, ComponentId id);
