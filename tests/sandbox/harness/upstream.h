/* A cluster as TiDB Operator runs it, from the recording in ../shared: 3 PD, 3 TiKV and 2 TiDB on v7.5.0, named "db".
 */
#pragma once

#include "tests/sandbox/harness/clusters.h"

#define UPSTREAM_SCRIPT_MARK "# in place of TiDB Operator's script"

/*
 * Creates the namespace and the recorded objects, and waits until the database serves. The recording has no start
 * scripts, so these are the least that start each server. Skips the test where there is no recording.
 */
void create_upstream_cluster(const char *namespace);

/* Writes a StatefulSet as TiDB Operator does. `spec` is a strategic merge patch, written as for json_literal(). */
void upstream_updates_set(const char *namespace, const char *component, const char *spec);

const char *pod_image(const char *namespace, const char *pod); /* of its last container; "" if there is no Pod */

/* Runs the built program as the administrator. */
Run run_tidegate(const char *arguments);
