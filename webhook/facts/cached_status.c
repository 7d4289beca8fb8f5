#include "webhook/facts/cached_status.h"

#include <string.h>

/* An API server names the object before it sends it. */
enum { HEAD_SIZE = 1024 };

static const char *glimpse(const char *body, size_t size, const char *opening)
{
    const char *end = body + LEAST(size, HEAD_SIZE);
    const char *found = memmem(body, (size_t)(end - body), opening, strlen(opening));
    const char *start = found ? found + strlen(opening) : end, *quote = memchr(start, '"', (size_t)(end - start));

    return quote ? text_slice(start, (size_t)(quote - start)) : "";
}

Json cached_status_text(Cache *clusters, const char *body, size_t size)
{
    const TidbCluster *cached = clusters && body ? cache_peek(clusters, glimpse(body, size, "\"namespace\":\""),
                                                              glimpse(body, size, "\"name\":\""))
                                                 : NULL;

    return cached ? cached->status.source : (Json){0};
}

const TidbCluster *cached_status_twin(Cache *clusters, const char *namespace, const char *name)
{
    const TidbCluster *cached = clusters ? cache_peek(clusters, text_or(namespace, ""), text_or(name, "")) : NULL;

    if (!cached || cached->faults.count > 0)
        return NULL;
    /* Its components are no twins, since they have inherited from the rest of its spec. */
    TidbCluster *twin = NEW(TidbCluster);
    twin->status = cached->status;
    return twin;
}
