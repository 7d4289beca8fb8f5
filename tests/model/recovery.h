/* What a person does when PD is lost: `pd-server --force-new-cluster`, and `pd-recover`. */
#pragma once

#include "tests/model/model.h"

/* Before the start of a PD with that flag. The member on this disk becomes its cluster's only one. */
void model_force_new_cluster(Model *model, const Disk *disk);

/*
 * pd-recover, against a running PD. Returns NULL, or its error. A `cluster_id` of 0 is --from-old-member.
 * Otherwise the PD has that ID from its next start. Either way its next leader knows no store until that store
 * restarts, but for one whose record --from-old-member erased and a heartbeat has saved again since.
 */
const char *model_pd_recover(Model *model, Process *pd, uint64_t cluster_id, uint64_t alloc_id);
