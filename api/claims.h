/* What a claim's labels and annotations say about the data on it. */
#pragma once

#include "api/component.h"

/* On a data claim, under spec.enablePVCReplace: the volumes that its member was made with. */
#define ANNOTATION_VOLUMES "tidegate.io/volumes"

const char *volume_list(ClaimTemplates templates); /* for that annotation: their names in order, joined by commas */
const ClaimTemplate *template_named(ClaimTemplates templates, const char *name);

/* Whether its note names other volumes than these, so that it is to be replaced and never restarted with them. */
bool claim_has_other_volumes(const Claim *data, ClaimTemplates templates);

uint64_t claim_cluster_id(const Claim *claim); /* or 0 */
uint64_t claim_identity(const Claim *claim);   /* the store or PD member whose data it holds, or 0 */
bool claim_marked(const Claim *claim);         /* a scale-in left it behind */
