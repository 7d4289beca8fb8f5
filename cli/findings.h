/* What a move from TiDB Operator to tidegate would lose or change. Pure, apart from the lists it is given. */
#pragma once

#include "backup/plan/view.h"
#include "reconcile/observe/snapshot.h"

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

/* For a Backup, Restore or BackupSchedule. */
void find_for_task(const TaskView *view, Findings *out);

/* A kind of TiDB Operator's that tidegate does not run. Its objects decode as UpstreamObject. */
typedef struct UpstreamObject {
    Meta meta;
} UpstreamObject;

typedef struct UpstreamKind {
    Kind kind;
    const char *consequence;
} UpstreamKind;

extern const UpstreamKind upstream_kinds[]; /* ends with a row that has no name */

void find_for_object(const UpstreamKind *kind, const UpstreamObject *object, Findings *out);
