/* The DNS names of a cluster's servers, and of the cluster that it joins. */
#pragma once

#include "api/cluster.h"

/* What follows a Pod's name in the DNS name that it advertises. */
const char *peer_domain(const TidbCluster *cluster, ComponentId id);

/* "https" under spec.tlsCluster, else "http". */
const char *cluster_scheme(const TidbCluster *cluster);

/* The host of a Service of the cluster that spec.cluster names. */
const char *joined_service_host(const TidbCluster *cluster, ComponentId id);

/* Each "host:port" at which the PD of the cluster that it joins answers. Empty if it joins none. */
Texts joined_pd_addresses(const TidbCluster *cluster);

/* Whether its servers start from that PD, having none of their own. */
bool uses_joined_pd(const TidbCluster *cluster);

/* The host of "host:port" or of a URL. */
const char *address_host(const char *address);

/* The ordinal of the Pod that advertises this address, or -1 if it belongs to another cluster. */
int address_ordinal(const TidbCluster *cluster, ComponentId id, const char *address);

/* Where its servers find PD, joined by commas, each after `prefix`. */
const char *pd_endpoints(const TidbCluster *cluster, const char *prefix);
const char *any_address(const TidbCluster *cluster);
