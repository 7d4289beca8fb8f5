/* Turning spec.tlsCluster on or off in a cluster that runs: what the rules, the planner and backups share of it. */
#pragma once

#include "api/cluster.h"

/* Its lifting is also the reconciler's leave for the outage. */
#define RULE_TLS_SWITCHED "tls-switched"

/* For how long the database is expected to be down. */
Millis tls_outage(const TidbCluster *cluster);

const TidbCluster *with_tls(const TidbCluster *cluster, bool on);

/* With the TLS that status shows PD to have. The spec may ask for the other for days. Takes NULL. */
const TidbCluster *as_it_runs(const TidbCluster *cluster);
