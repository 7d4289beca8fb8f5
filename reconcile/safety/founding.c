#include "reconcile/safety/founding.h"

#include "reconcile/safety/facts.h"

static bool pd_claims_carry_id(const Snapshot *s)
{
    EACH (member, s->group[PD].members)
        if (member->data && !claim_marked(member->data) && claim_cluster_id(member->data))
            return true;
    return false;
}

/* A PD in debug mode that answers was started by hand. With --force-new-cluster it has just dropped the others. */
bool pd_under_repair(const Snapshot *s)
{
    EACH (member, s->group[PD].members)
        if (member->debug && member->peer && member->peer->healthy && s->database.pd.members.count == 1)
            return true;
    return false;
}

bool pd_declared_lost(const Snapshot *s)
{
    uint64_t named = 0;

    text_to_uint(pairs_get(s->cluster->meta.annotations, ANNOTATION_REFOUND_PD), UINT64_MAX, &named);
    return named == known_cluster_id(s);
}

/* Silence from PD is no reason to found: a second cluster also takes the first one's leader away. */
bool may_found(const Snapshot *s)
{
    if (s->database.pd_pod || s->database.foreign_id || cluster_joins(s->cluster))
        return false;
    return !known_cluster_id(s) || (pd_declared_lost(s) && !pd_claims_carry_id(s));
}

/* The ID is on record and the leave to found withdrawn, so that others may now depend on this cluster. */
bool founding_over(const Snapshot *s)
{
    EACH (member, s->group[PD].members)
        if (requested(member, ANNOTATION_PD_START, "found"))
            return false;
    return s->ledger.cluster_id && s->group[PD].known &&
           (s->claimed_id || cluster_joins(s->cluster) || !member_at(s, PD, 0)->data);
}
