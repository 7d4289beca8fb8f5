#include "kube/coverage.h"

#include <stdlib.h>

struct Share {
    const Client *client;
    Cache *cache;
    char *namespace;
    bool shut, forbidden, listed;
    Share *next;
};

/* Of all caches, since what one kind's list finds in a namespace bears on the others. */
static Share *shares;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool same_namespace(const Share *a, const Share *b)
{
    return a->client == b->client && a->namespace && b->namespace && text_equal(a->namespace, b->namespace);
}

/* To be forbidden everywhere is a broken installation, which must not look ready. */
static void judge_cache(Cache *cache)
{
    bool any_listed = false, any_awaited = false;

    for (const Share *share = shares; share; share = share->next) {
        if (share->cache != cache)
            continue;
        any_listed |= share->listed;
        any_awaited |= !share->listed && !(share->forbidden && share->shut);
    }
    cache_set_filled(cache, any_listed && !any_awaited);
}

Share *share_new(const Client *client, Cache *cache, const char *namespace)
{
    Share *share = heap_alloc(sizeof *share);
    LOCKED(&lock);

    *share = (Share){client, cache, heap_copy(namespace), .shut = namespace != NULL, .next = shares};
    for (const Share *other = shares; other; other = other->next)
        if (same_namespace(share, other))
            share->shut = other->shut;
    shares = share;
    return share;
}

void share_free(Share *share)
{
    LOCKED(&lock);
    Share **link = &shares;

    while (*link != share)
        link = &(*link)->next;
    *link = share->next;
    free(share->namespace);
    free(share);
}

void share_forbidden(Share *share)
{
    LOCKED(&lock);
    share->forbidden = true;
    judge_cache(share->cache);
}

void share_answered(Share *share)
{
    LOCKED(&lock);
    if (!share->shut)
        return;
    for (Share *other = shares; other; other = other->next) {
        if (same_namespace(share, other)) {
            other->shut = false;
            judge_cache(other->cache);
        }
    }
}

void share_listed(Share *share)
{
    LOCKED(&lock);
    share->listed = true;
    judge_cache(share->cache);
}

bool share_is_shut(const Share *share)
{
    LOCKED(&lock);
    return share->shut;
}
