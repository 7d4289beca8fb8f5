/* What the files of invariants share. */
#pragma once

#include "tests/sim/world.h"

#define GRACE (30 * SECOND)
#define EDIT_GRACE (LONGEST_CACHE_LAG + GRACE)
/* The clock of an eviction or a drain may start when it is written down, and the operator may die before it asks. */
#define EVICTION_SLACK MINUTE

static inline bool recent(const World *world, Millis instant, Millis period)
{
    return world->now - instant < period;
}

static inline Slot *slot_at(World *world, ComponentId id, const char *host)
{
    return &world_of_host(world, host)->slots[id][ordinal_of_host(host)];
}

static inline bool known_down(const World *world, const Slot *slot)
{
    return !runner_serves(slot->runner) &&
           (slot->stopped_by_operator || (!slot->up && !recent(world, slot->lost_at, GRACE)));
}

/* One that has only just come up may still look broken, and a suspension stops everything. */
static inline bool in_plain_sight(const World *world, const Runner *runner)
{
    return !recent(world, runner->process->serving_since, GRACE) &&
           !recent(world, world->wish.suspended_at, EDIT_GRACE);
}

/* restraint.c */
void judge_creation(World *world, ComponentId id);
void judge_store_removal(World *world, uint64_t id);
void judge_references(World *world, const Runner *victim, const Object *set);
void judge_failed_pods(World *world, const Runner *victim, const char *image);

/* order.c */
void judge_order(World *world, ComponentId id, const char *image);
void judge_tiflash_stop(World *world, const ClusterTruth *truth, const Runner *victim);
void judge_capture(World *world, const Runner *victim, int staying);

/* pace.c */
void judge_window(World *world, const char *name, const char *deed);
void judge_planned_stop(World *world, const Runner *victim, const Object *set);
void judge_volumes_kept(World *world, const Runner *victim, const Object *set); /* of one whose data counts */
void judge_new_release(World *world, ComponentId id, const cJSON *set, const char *image);
void judge_claim_sizes(World *world, const cJSON *set);
bool goes_in_a_wave(World *world, const ClusterTruth *truth, const StoreTruth *own); /* with all that are down */
bool begins_outage(World *world, const Object *set); /* whether deleting it may be part of one for TLS */
void watch_outage(World *world);
void judge_scheme(World *world, const Runner *starting);

/* config.c */
void judge_config_call(World *world, const char *url, const char *body);

/* status.c */
