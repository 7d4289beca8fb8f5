#include "kube/cache.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { FIRST_BUCKETS = 16, ENTRY_CHUNK = 512 };

typedef enum Index { BY_NAME, BY_INSTANCE, INDEX_COUNT } Index;

typedef struct Entry {
    Arena arena; /* holds the object */
    const Meta *meta;
    atomic_int references;
    unsigned listing; /* the last list that had it */
    struct {
        const char *key;
        struct Entry *next;
    } in[INDEX_COUNT];
} Entry;

struct Cache {
    const Kind *kind;
    CacheListener *listener;
    void *listener_context;
    pthread_mutex_t lock; /* guards what follows */
    Entry **buckets[INDEX_COUNT];
    size_t bucket_count, entry_count;
    unsigned listing;
    uint64_t revision;
    bool filled;
};

static void entry_release(void *counted)
{
    Entry *entry = counted;

    if (atomic_fetch_sub(&entry->references, 1) == 1) {
        arena_free(&entry->arena);
        free(entry);
    }
}

static const void *entry_lend(Entry *entry)
{
    atomic_fetch_add(&entry->references, 1);
    arena_defer(entry_release, entry);
    return entry->meta;
}

static Entry *entry_new(const Kind *kind, Json object)
{
    Entry *entry = heap_alloc(sizeof *entry);

    entry->arena.chunk_size = ENTRY_CHUNK;
    atomic_init(&entry->references, 1);
    ARENA_USE(&entry->arena);
    entry->meta = kind_decode(kind, object);
    entry->in[BY_NAME].key = entry->meta->name;
    entry->in[BY_INSTANCE].key = pairs_get(entry->meta->labels, LABEL_INSTANCE);
    return entry;
}

static Entry **bucket(const Cache *cache, Index index, const char *namespace, const char *key)
{
    const char *parts[] = {text_or(namespace, ""), text_or(key, "")};
    uint64_t hash = 14695981039346656037ULL; /* FNV-1a */

    for (size_t i = 0; i < COUNT(parts); i++)
        for (const char *at = parts[i]; *at; at++)
            hash = (hash ^ (unsigned char)*at) * 1099511628211ULL;
    return &cache->buckets[index][(hash ^ hash >> 32) % cache->bucket_count];
}

static bool entry_is(const Entry *entry, Index index, const char *namespace, const char *key)
{
    return text_equal(entry->in[index].key, key) && text_equal(entry->meta->namespace, namespace);
}

static Entry *find(const Cache *cache, const char *namespace, const char *name)
{
    Entry *entry = *bucket(cache, BY_NAME, namespace, name);

    while (entry && !entry_is(entry, BY_NAME, namespace, name))
        entry = entry->in[BY_NAME].next;
    return entry;
}

static void link_entry(Cache *cache, Entry *entry)
{
    for (Index index = BY_NAME; index < INDEX_COUNT; index++) {
        Entry **head = bucket(cache, index, entry->meta->namespace, entry->in[index].key);

        entry->in[index].next = *head;
        *head = entry;
    }
    cache->entry_count++;
    cache->revision++;
}

static void unlink_entry(Cache *cache, Entry *entry)
{
    for (Index index = BY_NAME; index < INDEX_COUNT; index++) {
        Entry **link = bucket(cache, index, entry->meta->namespace, entry->in[index].key);

        while (*link != entry)
            link = &(*link)->in[index].next;
        *link = entry->in[index].next;
    }
    cache->entry_count--;
    cache->revision++;
}

static void resize(Cache *cache, size_t bucket_count)
{
    Entry **old = cache->buckets[BY_NAME];
    size_t old_count = cache->bucket_count;

    free(cache->buckets[BY_INSTANCE]);
    for (Index index = BY_NAME; index < INDEX_COUNT; index++)
        cache->buckets[index] = heap_alloc(bucket_count * sizeof(Entry *));
    cache->bucket_count = bucket_count;
    cache->entry_count = 0;
    for (size_t i = 0; i < old_count; i++) {
        for (Entry *entry = old[i], *next; entry; entry = next) {
            next = entry->in[BY_NAME].next;
            link_entry(cache, entry);
        }
    }
    free(old);
}

Cache *cache_new(const Kind *kind)
{
    Cache *cache = heap_alloc(sizeof *cache);

    cache->kind = kind;
    pthread_mutex_init(&cache->lock, NULL);
    resize(cache, FIRST_BUCKETS);
    return cache;
}

void cache_free(Cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < cache->bucket_count; i++) {
        for (Entry *entry = cache->buckets[BY_NAME][i], *next; entry; entry = next) {
            next = entry->in[BY_NAME].next;
            entry_release(entry);
        }
    }
    for (Index index = BY_NAME; index < INDEX_COUNT; index++)
        free(cache->buckets[index]);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

const Kind *cache_kind(const Cache *cache)
{
    return cache->kind;
}

void cache_listen(Cache *cache, CacheListener *listener, void *context)
{
    cache->listener = listener;
    cache->listener_context = context;
}

const void *cache_get(Cache *cache, const char *namespace, const char *name)
{
    LOCKED(&cache->lock);
    Entry *entry = find(cache, namespace, name);

    return entry ? entry_lend(entry) : NULL;
}

Objects cache_instance(Cache *cache, const char *namespace, const char *instance)
{
    Objects objects = {0};

    LOCKED(&cache->lock);
    for (Entry *entry = *bucket(cache, BY_INSTANCE, namespace, instance); entry; entry = entry->in[BY_INSTANCE].next)
        if (entry_is(entry, BY_INSTANCE, namespace, instance))
            PUSH(objects, entry_lend(entry));
    return objects;
}

Objects cache_all(Cache *cache, const char *namespace)
{
    Objects objects = {0};

    LOCKED(&cache->lock);
    for (size_t i = 0; i < cache->bucket_count; i++)
        for (Entry *entry = cache->buckets[BY_NAME][i]; entry; entry = entry->in[BY_NAME].next)
            if (!namespace || text_equal(entry->meta->namespace, namespace))
                PUSH(objects, entry_lend(entry));
    return objects;
}

/* Puts `after`, which may be NULL, in the place of that name, and returns what was there. */
static Entry *swap(Cache *cache, const char *namespace, const char *name, Entry *after)
{
    LOCKED(&cache->lock);
    Entry *before = find(cache, namespace, name);

    if (before)
        unlink_entry(cache, before);
    if (after) {
        after->listing = cache->listing;
        link_entry(cache, after);
    }
    if (cache->entry_count > cache->bucket_count)
        resize(cache, cache->bucket_count * 2);
    return before;
}

static void replace(Cache *cache, const char *namespace, const char *name, Entry *after)
{
    Entry *before = swap(cache, namespace, name, after);
    bool unchanged = before && after ? before->meta->resource_version &&
                                           text_equal(before->meta->resource_version, after->meta->resource_version)
                                     : before == after;

    if (cache->listener && !unchanged)
        cache->listener(cache->listener_context, cache->kind, before ? before->meta : NULL, after ? after->meta : NULL);
    if (before)
        entry_release(before);
}

void cache_put(Cache *cache, Json object)
{
    Entry *entry = entry_new(cache->kind, object);

    replace(cache, entry->meta->namespace, entry->meta->name, entry);
}

void cache_remove(Cache *cache, const char *namespace, const char *name)
{
    replace(cache, namespace, name, NULL);
}

void cache_begin_list(Cache *cache)
{
    LOCKED(&cache->lock);
    cache->listing++;
}

static Objects unlisted(Cache *cache)
{
    Objects objects = {0};

    LOCKED(&cache->lock);
    for (size_t i = 0; i < cache->bucket_count; i++)
        for (Entry *entry = cache->buckets[BY_NAME][i]; entry; entry = entry->in[BY_NAME].next)
            if (entry->listing != cache->listing)
                PUSH(objects, entry_lend(entry));
    return objects;
}

void cache_end_list(Cache *cache)
{
    ARENA_SCOPE();
    Objects vanished = unlisted(cache);

    EACH (object, vanished)
        cache_remove(cache, ((const Meta *)*object)->namespace, ((const Meta *)*object)->name);
    LOCKED(&cache->lock);
    cache->filled = true;
}

bool cache_filled(Cache *cache)
{
    LOCKED(&cache->lock);
    return cache->filled;
}

uint64_t cache_revision(Cache *cache)
{
    LOCKED(&cache->lock);
    return cache->revision;
}
