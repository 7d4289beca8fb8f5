#include "rules/members.h"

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

const Pod *pod_named(Objects pods, const char *name)
{
    EACH (pod, pods)
        if (text_equal(((const Meta *)*pod)->name, name))
            return *pod;
    return NULL;
}
