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

const ClaimTemplate *template_named(ClaimTemplates templates, const char *name)
{
    EACH (template, templates)
        if (text_equal(template->name, name))
            return template;
    return NULL;
}

const char *volume_list(ClaimTemplates templates)
{
    Texts names = {0};

    EACH (template, templates)
        PUSH(names, text_or(template->name, ""));
    SORT(names, texts_order);
    return texts_join(names, ",");
}

bool claim_has_other_volumes(const Claim *data, ClaimTemplates templates)
{
    const char *noted = data && !claim_marked(data) ? pairs_get(data->meta.annotations, ANNOTATION_VOLUMES) : NULL;

    return noted && !text_equal(noted, volume_list(templates));
}
