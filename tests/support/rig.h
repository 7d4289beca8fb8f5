/* A modelled cluster driven by hand, for the model's own tests. Its servers are pd-N and tikv-N in namespace ns. */
#pragma once

#include "tests/model/model.h"
#include "tests/support/test.h"

enum { RIG_SIZE = 8 };

typedef struct Rig {
    Model *model;
    Millis now;
    const char *version, *config; /* of the servers started from now on */
    Process *servers[COMPONENT_COUNT][RIG_SIZE];
    Disk *disks[COMPONENT_COUNT][RIG_SIZE];
} Rig;

/* Freed with the current arena. A rig with stores has come to rest. */
Rig *rig_new(int members, int stores);
void rig_grow(Rig *rig, int members, int stores);

void rig_wait(Rig *rig, Millis duration);

/* Moves time in small steps until the condition holds, for a simulated hour at most. */
#define RIG_UNTIL(rig, condition)                        \
    for (int steps_ = 0; !(condition); steps_++) {       \
        if (steps_ == 36000)                             \
            fail_msg("this never held: %s", #condition); \
        rig_wait(rig, SECOND / 10);                      \
    }

/* How that server usually starts, on the disk that it had before. A PD joins. */
ProcessSpec rig_spec(Rig *rig, ComponentId kind, int ordinal);

/* Both wait until the server has left PROCESS_STARTING. */
Process *rig_start_as(Rig *rig, int ordinal, ProcessSpec spec);
Process *rig_start(Rig *rig, ComponentId kind, int ordinal);

ClusterTruth rig_truth(const Rig *rig);
StoreTruth rig_store(const Rig *rig, int ordinal);

/* Asks a live member. The path is under /pd/api/v1. */
ModelReply rig_ask(Rig *rig, const char *method, const char *path, const char *body);
const char *rig_get(Rig *rig, const char *path);
const char *rig_store_path(const Rig *rig, int ordinal);
void rig_evict(Rig *rig, int ordinal);
void rig_lead(Rig *rig, int ordinal);

/* Ends when the new leader has just taken office. */
void rig_elect(Rig *rig, bool cold);
