#include "api/claims.h"

static uint64_t id_in(const char *text)
{
    uint64_t id = 0;

    text_to_uint(text, UINT64_MAX, &id);
    return id;
}

uint64_t claim_cluster_id(const Claim *claim)
{
    return id_in(text_or(pairs_get(claim->meta.annotations, ANNOTATION_CLUSTER_ID),
                         pairs_get(claim->meta.labels, LABEL_CLUSTER_ID)));
}

uint64_t claim_identity(const Claim *claim)
{
    return id_in(
        text_or(pairs_get(claim->meta.labels, LABEL_STORE_ID), pairs_get(claim->meta.labels, LABEL_MEMBER_ID)));
}

bool claim_marked(const Claim *claim)
{
    return pairs_get(claim->meta.annotations, ANNOTATION_DEFER_DELETING) != NULL;
}
