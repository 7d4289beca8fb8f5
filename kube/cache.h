/*
 * The objects of one kind, as a watch last saw them. Entries are immutable and counted: one that is read
 * stays valid until the reader's current arena is freed. Any thread may read; one thread writes each namespace.
 */
#pragma once

#include "kube/objects.h"

typedef struct Cache Cache;

/* `before` or `after` is NULL for an object that is new or gone. Runs on the writer's thread, in a scratch arena. */
typedef void CacheListener(void *context, const Kind *kind, const void *before, const void *after);

Cache *cache_new(const Kind *kind);
void cache_free(Cache *cache);
const Kind *cache_kind(const Cache *cache);
void cache_listen(Cache *cache, CacheListener *listener, void *context); /* one listener, set before any write */

/* `namespace` is NULL for a kind that has none. */
const void *cache_get(Cache *cache, const char *namespace, const char *name);

/* The same, but NULL too where it would have to be decoded first. It does not count as a use. */
const void *cache_peek(Cache *cache, const char *namespace, const char *name);

/* The objects with this LABEL_INSTANCE, or Kind.instance, by index. NULL gives those that have none. */
Objects cache_instance(Cache *cache, const char *namespace, const char *instance);

/* The objects of a namespace, by index. NULL gives every object, and holds them all decoded at once. */
Objects cache_all(Cache *cache, const char *namespace);

/* The namespace and name of every object, for going through a large cache one object and one arena at a time. */
Pairs cache_names(Cache *cache);

void cache_put(Cache *cache, Json object);
void cache_remove(Cache *cache, const char *namespace, const char *name);

/* Around the puts of a complete list. The end removes all that was not put since the beginning. */
unsigned cache_begin_list(Cache *cache);
void cache_end_list(Cache *cache);

/* The two halves of that end, for lists of single namespaces that overlap. `listing` is what the beginning returned. */
void cache_sweep(Cache *cache, const char *namespace, unsigned listing);
void cache_set_filled(Cache *cache, bool filled);

/* Whether its lists have completed. Nothing may be concluded from an absence otherwise. It can turn false again. */
bool cache_filled(Cache *cache);

/* Grows with every write, for a reader that polls. */
uint64_t cache_revision(Cache *cache);

/* An object's name, and cache_revision() as of its last write. */
typedef struct Stamp {
    const char *namespace, *name;
    uint64_t revision;
} Stamp;
typedef LIST(Stamp) Stamps;

Stamps cache_stamps(Cache *cache); /* of every object; decodes none */
