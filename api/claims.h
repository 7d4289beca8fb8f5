/* What a claim's labels and annotations say about the data on it. */
#pragma once

#include "api/component.h"

uint64_t claim_cluster_id(const Claim *claim); /* or 0 */
uint64_t claim_identity(const Claim *claim);   /* the store or PD member whose data it holds, or 0 */
bool claim_marked(const Claim *claim);         /* a scale-in left it behind */
