/*
 * Decoded, a cluster's objects take over 100 KiB, and most are read twice a minute. So an entry keeps its object as
 * packed text, of only the members that its kind reads, and just the entries that were used last stay decoded.
 */
#include "kube/cache.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/encode.h"
#include "base/phrasebook.h"

enum { FIRST_BUCKETS = 16, DECODED_CHUNK = 1000 };

/* For each cache. What one read returns stays decoded even if it is more, so a large cluster does too. */
#define DECODED_BUDGET (64 * KIB)

typedef enum Index { BY_NAME, BY_INSTANCE, BY_NAMESPACE, INDEX_COUNT } Index;

/* Immutable and counted. The cache holds one reference while `entry` leads here. */
typedef struct Decoded {
    Arena arena;
    const Meta *meta;
    atomic_int references;
    struct Entry *entry;
    TAILQ_ENTRY(Decoded) by_use;
} Decoded;

typedef struct Entry {
    LIST_ENTRY(Entry) in[INDEX_COUNT];
    Decoded *decoded;                                 /* may be NULL */
    const char *namespace, *name, *instance, *packed; /* all in `bytes` */
    size_t text_size;
    uint64_t revision;
    unsigned listing; /* the last list that had it */
    char bytes[];
} Entry;

typedef LIST_HEAD(Bucket, Entry) Bucket;

struct Cache {
    const Kind *kind;
    CacheListener *listener;
    void *listener_context;
    atomic_bool filled;
    pthread_mutex_t lock; /* guards what follows */
    Bucket *buckets;      /* INDEX_COUNT rows */
    size_t bucket_count, entry_count;
    Phrasebook book;
    TAILQ_HEAD(, Decoded) by_use; /* the oldest first */
    size_t decoded_count, decoded_size;
    unsigned listing;
    uint64_t revision;
};

static Decoded *decoded_new(const Kind *kind, Json object)
{
    Decoded *decoded = heap_alloc(sizeof *decoded);

    decoded->arena.chunk_size = DECODED_CHUNK;
    atomic_init(&decoded->references, 1);
    ARENA_USE(&decoded->arena);
    decoded->meta = kind_decode(kind, object);
    return decoded;
}

static void decoded_release(void *counted)
{
    Decoded *decoded = counted;

    if (atomic_fetch_sub(&decoded->references, 1) == 1) {
        arena_free(&decoded->arena);
        free(decoded);
    }
}

static void attach(Cache *cache, Entry *entry, Decoded *decoded)
{
    entry->decoded = decoded;
    decoded->entry = entry;
    TAILQ_INSERT_TAIL(&cache->by_use, decoded, by_use);
    cache->decoded_count++;
    cache->decoded_size += decoded->arena.size;
}

/* Hands the cache's reference to the caller. */
static Decoded *detach(Cache *cache, Decoded *decoded)
{
    decoded->entry->decoded = NULL;
    TAILQ_REMOVE(&cache->by_use, decoded, by_use);
    cache->decoded_count--;
    cache->decoded_size -= decoded->arena.size;
    return decoded;
}

static void keep_to_budget(Cache *cache, size_t just_used)
{
    Decoded *oldest = TAILQ_FIRST(&cache->by_use);

    while (just_used && cache->decoded_size > DECODED_BUDGET && cache->decoded_count > just_used) {
        Decoded *next = TAILQ_NEXT(oldest, by_use);

        decoded_release(detach(cache, oldest));
        oldest = next;
    }
}

static Decoded *unpack(const Cache *cache, const Entry *entry)
{
    ARENA_SCOPE();

    return decoded_new(cache->kind,
                       (Json){phrasebook_unpack(&cache->book, entry->packed, entry->text_size), entry->text_size});
}

static const void *borrow(Decoded *decoded)
{
    atomic_fetch_add(&decoded->references, 1);
    arena_defer(decoded_release, decoded);
    return decoded->meta;
}

static const void *lend(Cache *cache, Entry *entry)
{
    attach(cache, entry, entry->decoded ? detach(cache, entry->decoded) : unpack(cache, entry));
    return borrow(entry->decoded);
}

static Entry *entry_new(Cache *cache, const Meta *meta, Json text)
{
    const char *instance =
        cache->kind->instance ? cache->kind->instance(meta) : pairs_get(meta->labels, LABEL_INSTANCE);
    const char *namespace = text_or(meta->namespace, ""), *name = text_or(meta->name, "");
    Buf packed = phrasebook_pack(&cache->book, text.at, text.size);

    instance = text_or(instance, "");
    Entry *entry = heap_alloc(sizeof *entry + strlen(namespace) + strlen(name) + strlen(instance) + 3 + packed.size);
    char *at = entry->bytes;
    entry->namespace = at;
    entry->name = at = stpcpy(at, namespace) + 1;
    entry->instance = at = stpcpy(at, name) + 1;
    entry->packed = memcpy(stpcpy(at, instance) + 1, packed.data, packed.size);
    entry->text_size = text.size;
    entry->listing = cache->listing;
    return entry;
}

static const char *key_of(const Entry *entry, Index index)
{
    return index == BY_NAME ? entry->name : index == BY_INSTANCE ? entry->instance : NULL;
}

static Bucket *bucket(const Cache *cache, Index index, const char *namespace, const char *key)
{
    uint64_t hash = text_hash(namespace) * 31 + text_hash(key);

    return &cache->buckets[index * cache->bucket_count + (hash ^ hash >> 32) % cache->bucket_count];
}

static bool entry_is(const Entry *entry, Index index, const char *namespace, const char *key)
{
    return text_equal(key_of(entry, index), key) && text_equal(entry->namespace, namespace);
}

#define EACH_IN_BUCKET(entry, head, index) \
    for (Entry *entry = LIST_FIRST(head), *next_; entry && (next_ = LIST_NEXT(entry, in[index]), true); entry = next_)

#define EACH_ENTRY(entry, buckets, count)         \
    for (size_t row_ = 0; row_ < (count); row_++) \
        EACH_IN_BUCKET (entry, &(buckets)[row_], BY_NAME)

static Entry *find(const Cache *cache, const char *namespace, const char *name)
{
    EACH_IN_BUCKET (entry, bucket(cache, BY_NAME, namespace, name), BY_NAME)
        if (entry_is(entry, BY_NAME, namespace, name))
            return entry;
    return NULL;
}

static void link_entry(Cache *cache, Entry *entry)
{
    for (Index index = BY_NAME; index < INDEX_COUNT; index++) {
        Bucket *head = bucket(cache, index, entry->namespace, key_of(entry, index));

        LIST_INSERT_HEAD(head, entry, in[index]);
    }
}

static void resize(Cache *cache, size_t bucket_count)
{
    Bucket *old = cache->buckets;
    size_t old_count = cache->bucket_count;

    cache->buckets = heap_alloc(INDEX_COUNT * bucket_count * sizeof(Bucket));
    cache->bucket_count = bucket_count;
    EACH_ENTRY (entry, old, old_count)
        link_entry(cache, entry);
    free(old);
}

Cache *cache_new(const Kind *kind)
{
    Cache *cache = heap_alloc(sizeof *cache);

    cache->kind = kind;
    pthread_mutex_init(&cache->lock, NULL);
    TAILQ_INIT(&cache->by_use);
    resize(cache, FIRST_BUCKETS);
    return cache;
}

void cache_free(Cache *cache)
{
    if (!cache)
        return;
    EACH_ENTRY (entry, cache->buckets, cache->bucket_count) {
        if (entry->decoded)
            decoded_release(entry->decoded);
        free(entry);
    }
    free(cache->buckets);
    phrasebook_free(&cache->book);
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
    bool unpacks = entry && !entry->decoded;
    const void *object = entry ? lend(cache, entry) : NULL;

    keep_to_budget(cache, unpacks);
    return object;
}

const void *cache_peek(Cache *cache, const char *namespace, const char *name)
{
    LOCKED(&cache->lock);
    Entry *entry = find(cache, namespace, name);

    return entry && entry->decoded ? borrow(entry->decoded) : NULL;
}

static Objects select_by(Cache *cache, Index index, const char *namespace, const char *key)
{
    Objects objects = {0};

    LOCKED(&cache->lock);
    size_t decoded_before = cache->decoded_count;
    EACH_IN_BUCKET (entry, bucket(cache, index, namespace, key), index)
        if (entry_is(entry, index, namespace, key))
            PUSH(objects, lend(cache, entry));
    if (cache->decoded_count > decoded_before)
        keep_to_budget(cache, objects.count);
    return objects;
}

Objects cache_instance(Cache *cache, const char *namespace, const char *instance)
{
    return select_by(cache, BY_INSTANCE, namespace, instance);
}

Objects cache_all(Cache *cache, const char *namespace)
{
    Objects objects = {0};

    if (namespace)
        return select_by(cache, BY_NAMESPACE, namespace, NULL);
    LOCKED(&cache->lock);
    EACH_ENTRY (entry, cache->buckets, cache->bucket_count)
        PUSH(objects, lend(cache, entry));
    return objects;
}

/* Of the entries that were last put before that list began. A NULL namespace is all of them. */
static Pairs names_of(Cache *cache, const char *namespace, unsigned listing)
{
    Pairs names = {0};

    LOCKED(&cache->lock);
    EACH_ENTRY (entry, cache->buckets, cache->bucket_count)
        if (entry->listing < listing && (!namespace || text_equal(entry->namespace, namespace)))
            PUSH(names, (Pair){text_copy(entry->namespace), text_copy(entry->name)});
    return names;
}

Pairs cache_names(Cache *cache)
{
    return names_of(cache, NULL, UINT_MAX);
}

/* Takes that name out. With a listener to tell, returns what was there. */
static const Meta *take_out(Cache *cache, const char *namespace, const char *name)
{
    Entry *entry = find(cache, namespace, name);

    if (!entry)
        return NULL;
    const Meta *before = cache->listener ? lend(cache, entry) : NULL;
    if (entry->decoded)
        decoded_release(detach(cache, entry->decoded));
    for (Index index = BY_NAME; index < INDEX_COUNT; index++)
        LIST_REMOVE(entry, in[index]);
    cache->entry_count--;
    cache->revision++;
    free(entry);
    return before;
}

void cache_put(Cache *cache, Json object)
{
    ARENA_SCOPE();
    Json text = decode_trim(object.at ? object : (Json){"null", 4}, cache->kind->fields);
    Decoded *decoded = decoded_new(cache->kind, text);
    const Meta *before, *after;

    {
        LOCKED(&cache->lock);
        Entry *entry = entry_new(cache, decoded->meta, text);

        before = take_out(cache, entry->namespace, entry->name);
        link_entry(cache, entry);
        attach(cache, entry, decoded);
        after = lend(cache, entry);
        keep_to_budget(cache, 1);
        entry->revision = ++cache->revision;
        if (++cache->entry_count > cache->bucket_count)
            resize(cache, cache->bucket_count * 2);
    }
    if (cache->listener &&
        !(before && before->resource_version && text_equal(before->resource_version, after->resource_version)))
        cache->listener(cache->listener_context, cache->kind, before, after);
}

void cache_remove(Cache *cache, const char *namespace, const char *name)
{
    ARENA_SCOPE();
    const Meta *before;

    {
        LOCKED(&cache->lock);
        before = take_out(cache, namespace, name);
    }
    if (before)
        cache->listener(cache->listener_context, cache->kind, before, NULL);
}

unsigned cache_begin_list(Cache *cache)
{
    LOCKED(&cache->lock);
    return ++cache->listing;
}

void cache_sweep(Cache *cache, const char *namespace, unsigned listing)
{
    ARENA_SCOPE();
    Pairs vanished = names_of(cache, namespace, listing);

    EACH (name, vanished)
        cache_remove(cache, name->key, name->value);
}

void cache_set_filled(Cache *cache, bool filled)
{
    cache->filled = filled;
}

void cache_end_list(Cache *cache)
{
    cache_sweep(cache, NULL, cache->listing);
    cache_set_filled(cache, true);
}

bool cache_filled(Cache *cache)
{
    return cache->filled;
}

uint64_t cache_revision(Cache *cache)
{
    LOCKED(&cache->lock);
    return cache->revision;
}

Stamps cache_stamps(Cache *cache)
{
    Stamps stamps = {0};

    LOCKED(&cache->lock);
    EACH_ENTRY (entry, cache->buckets, cache->bucket_count)
        PUSH(stamps, (Stamp){text_copy(entry->namespace), text_copy(entry->name), entry->revision});
    return stamps;
}
