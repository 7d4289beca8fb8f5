/* For tests that break what tidegate stands on, or one of its replicas. A replica goes by its Pod's name. */
#pragma once

#include "tests/sandbox/harness/harness.h"

Texts replicas(void);
const char *replica_address(const char *replica);
const char *replica_log(const char *replica);
const char *lease_holder(void); /* "" while there is none */

/* What the replica has sent to the API server or a database server, other than to read or to keep the Lease. */
const char *writes_from(const char *replica);

/* Fails if a running tidegate has ever been larger than the manifests allow. Under a sanitizer it cannot tell. */
void assert_within_memory_limit(void);

/* Kills it, and returns when a new one is ready. `flags` are added to its own. */
void restart_api_server(const char *flags);

/* Makes etcd forget all but the present. */
void compact_history(void);

/*
 * The API server answers tidegate with 429 for these verbs and resources, each written as the items of a list for
 * json_literal(). It must have been started with THROTTLING.
 */
#define THROTTLING "--enable-priority-and-fairness=true --request-timeout=30m"
void throttle(const char *verbs, const char *resources);
void end_throttling(void);
