#include "rules/facts/members.h"

#include "api/pod/config.h"

const StoreStatus *status_store(const ComponentStatus *status, const char *pod)
{
    const StoreStatus *found = NULL;

    EACH (store, status->stores)
        if (text_equal(store->pod, pod) && (!found || text_equal(store->state, "Up")))
            found = store;
    return found;
}

const MemberStatus *status_member(const ComponentStatus *status, const char *pod)
{
    EACH (member, status->members)
        if (text_equal(member->key, pod) || text_after(member->key, text_format("%s.", text_or(pod, ""))))
            return member;
    return NULL;
}

int member_ordinal(const char *name)
{
    const char *known = text_or(name, "");

    return ordinal_of(text_slice(known, strcspn(known, ".")));
}

StoreState store_state_of(const StoreStatus *store)
{
    for (StoreState state = STORE_UP; state <= STORE_TOMBSTONE; state++)
        if (text_equal(store->state, store_state_name(state)))
            return state;
    return STORE_DISCONNECTED;
}

int64_t written_max_replicas(const TidbCluster *cluster)
{
    const Toml *copies = config_value(&cluster->spec.component[PD], PD, "replication.max-replicas");

    return copies && copies->type == TOML_INTEGER ? MOST(copies->integer, 0) : 0;
}

size_t healthy_members(MemberStatuses members, int64_t below_ordinal)
{
    size_t count = 0;

    EACH (member, members)
        count += member->healthy && member_ordinal(member->key) < below_ordinal;
    return count;
}
