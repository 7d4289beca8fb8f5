/* Whether the Secrets that a cluster would mount with TLS let its servers reach each other. Nothing of them is kept. */
#pragma once

#include "kube/api.h"
#include "reconcile/observe/snapshot.h"

/* Puts the answer in the snapshot's inventory. It stays unchecked while the API server does not answer. */
void check_certificates(Outside *outside, Snapshot *snapshot);
