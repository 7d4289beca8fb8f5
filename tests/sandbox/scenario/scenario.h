/*
 * Tests that take a cluster through an operation, as its owner would. They mostly wait, so those of one program run
 * side by side: each in a process and a namespace of its own, which every function here implies. A scenario must
 * inject no fault that reaches beyond its namespace.
 */
#pragma once

#include "tests/sandbox/harness/clusters.h"

typedef struct Scenario {
    const char *name;
    void (*play)(void);
} Scenario;
#define SCENARIO(function) ((Scenario){#function, function})

/* The whole of main(). `flags` are added to tidegate's, and a first argument selects scenarios, as a glob. */
int play_scenarios(char **argv, const char *flags, const Scenario *scenarios, size_t count);

extern const char *here; /* the namespace */

/* WAIT_UNTIL for a crowded machine. Whatever the condition allocates is freed at once. */
#define AWAIT(condition)                                                  \
    for (Millis deadline_ = clock_steady() + 3 * MINUTE; !__extension__({ \
             ARENA_SCOPE();                                               \
             (bool)(condition);                                           \
         });)                                                             \
    await_a_moment(deadline_, #condition, __FILE__, __LINE__)
void await_a_moment(Millis deadline, const char *condition, const char *file, int line);

/* To show that something does not happen: outlasts the periods that tidegate was given, and sees it look again. */
void give_it_a_chance(void);

/* ---- Acting. JSON is written as for json_literal(). ---- */

/* Creates a cluster of that size, with `changes` (or NULL) merged into its spec, and waits until it could lose a store.
 */
void start_cluster(int pd, int tikv, int tidb, const char *changes);

#define kube(format, ...) kubectl_ok("-n %s " format, here, ##__VA_ARGS__)

Run try_edit(const char *format, ...) PRINTF_LIKE(1, 2);   /* a merge patch of the spec */
void edit(const char *format, ...) PRINTF_LIKE(1, 2);      /* the same, and it must be admitted */
const char *manifest_with(const char *changes);            /* what was last applied, with changes to its spec */
void ask_for_restart(const char *component);               /* sets a new restartedAt */
void annotate_cluster(const char *key, const char *value); /* NULL removes it */
const char *command_says(const char *command, const char *changes); /* `plan` gets the manifest with those changes */
void leave_unguarded(void); /* from now on no edit in this namespace is validated */

void inject(const char *fault, const char *pods); /* `pods` is a glob */
void release(const char *fault, const char *pods);

/* ---- What the cluster says ---- */

bool holds(const char *type); /* that condition is True */
bool has_reason(const char *type, const char *reason);
bool says(const char *type, const char *pattern);      /* it is True, and its message holds a match of the glob */
bool once_said(const char *type, const char *pattern); /* says() was so at some time */
bool event_says(const char *pattern);

/* Waits for RolledOut, and fails unless the database is then really whole, with no eviction or pause left behind. */
void await_rolled_out(void);

/* ---- Kubernetes' objects ---- */

Json get_pod(const char *name);
Json get_claim(const char *name);
const char *image_of(const char *pod);
bool was_replaced(const char *pod, const char *old_uid); /* and is Ready again */
size_t count_pods(const char *component);
int64_t number_of(Json value);

/* The names of the objects that tidegate has done that to, in order, with a space after each. */
const char *written(const char *verb, const char *resource);
#define stopped_pods() written("delete", "pods")

/* The most Pods of the component that were ever between their deletion and their successor's turning Ready. */
int most_stopped_at_once(const char *component);

/* ---- The truth ---- */

Json store_on(const char *pod);  /* the newest, which may be a tombstone */
Json member_on(const char *pod); /* of PD */
const char *id_of(Json store_or_member);
bool store_is(const char *pod, const char *state);
size_t count_stores(const char *state);
size_t count_members(void);
const char *pd_leader(void);                /* its Pod, or "" */
const char *versions_on(const char *claim); /* that have started on it, joined by spaces */
const char *stopped_with_leaders(void);     /* the Pods of stores that were asked to stop too early, likewise */

/* Report 001, which is played at two sizes. */
void play_scale_in_during_upgrade(int stores);
