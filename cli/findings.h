/* What a move from stock to tidegate would lose or change. Pure, apart from the lists it is given. */
#pragma once

#include "reconcile/snapshot.h"

typedef enum Effect {
    EFFECT_NOT_ADOPTED,
    EFFECT_NO_CONTROLLER,
    EFFECT_IGNORED,
    EFFECT_CHANGE, /* tidegate would act at once */
} Effect;

typedef struct Finding {
    Effect effect;
    const char *kind, *namespace, *name, *message;
} Finding;
typedef LIST(Finding) Findings;

/* By planning the adoption, without asking the database. */
void find_for_cluster(const Inventory *inventory, Millis now, Findings *out);

/* A kind of stock's other than TidbCluster. Its objects decode as StockObject. */
typedef struct StockObject {
    Meta meta;
    Json spec;
    Conditions conditions;
    const char *phase;
} StockObject;

typedef struct StockKind {
    Kind kind;
    const char *consequence;
    const char *(*judge)(const struct StockKind *kind, const StockObject *object); /* NULL if nothing is lost */
} StockKind;

extern const StockKind stock_kinds[]; /* ends with a row that has no name */

void find_for_object(const StockKind *kind, const StockObject *object, Findings *out);
