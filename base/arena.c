#include "base/arena.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/poison.h"

/* Under ASan, a gap after each allocation makes an overrun inside a chunk visible. */
enum { GAP = UNDER_ASAN ? 8 : 0 };

enum { ALIGNMENT = 8, FIRST_CHUNK = 16 * 1024, LARGEST_CHUNK = 96 * 1024 };

typedef struct ArenaChunk {
    struct ArenaChunk *previous;
} ArenaChunk;

typedef struct ArenaDeferred {
    struct ArenaDeferred *previous;
    void (*release)(void *);
    void *thing;
} ArenaDeferred;

static _Thread_local Arena *current;

static _Noreturn void die(const char *why)
{
    fprintf(stderr, "tidegate: %s\n", why);
    abort();
}

void heap_tune_for_serving(void)
{
#ifdef M_ARENA_MAX
    /* Otherwise each of some thirty threads gets a heap of its own, and keeps the most that it ever used. */
    mallopt(M_ARENA_MAX, 1);
    /* Fixed, since they would rise to the largest block ever freed, and such blocks would then stay resident. */
    mallopt(M_MMAP_THRESHOLD, (int)MIB);
    mallopt(M_TRIM_THRESHOLD, (int)(2 * MIB));
#endif
}

void heap_give_back(void)
{
#ifdef M_ARENA_MAX
    malloc_trim(0);
#endif
}

void *heap_resize(void *memory, size_t size)
{
    void *resized = realloc(memory, size ? size : 1);

    if (!resized)
        die("out of memory");
    return resized;
}

void *heap_alloc(size_t size)
{
    return memset(heap_resize(NULL, size), 0, size);
}

char *heap_copy(const char *text)
{
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    return memcpy(heap_resize(NULL, size), text, size);
}

Arena *arena_switch(Arena *arena)
{
    Arena *before = current;

    current = arena;
    return before;
}

Arena *arena_current(void)
{
    return current;
}

void arena_free(Arena *arena)
{
    for (ArenaDeferred *deferred = arena->deferred; deferred; deferred = deferred->previous)
        deferred->release(deferred->thing);
    for (ArenaChunk *chunk = arena->chunks, *previous; chunk; chunk = previous) {
        previous = chunk->previous;
        free(chunk);
    }
    *arena = (Arena){.chunk_size = arena->chunk_size};
}

static char *add_chunk(Arena *arena, size_t size)
{
    ArenaChunk *chunk = heap_resize(NULL, sizeof *chunk + size);

    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    arena->size += size;
    ASAN_POISON_MEMORY_REGION(chunk + 1, size);
    return (char *)(chunk + 1);
}

static char *take(Arena *arena, size_t size)
{
    if (!arena->next || size > (size_t)(arena->end - arena->next)) {
        size_t usual = arena->chunk_size ? arena->chunk_size : LEAST(MOST(arena->size, FIRST_CHUNK), LARGEST_CHUNK);

        /* A large allocation gets a chunk to itself, so that the rest of the open chunk is still used. */
        if (size > usual / 2)
            return add_chunk(arena, size);
        arena->next = add_chunk(arena, usual);
        arena->end = arena->next + usual;
    }
    arena->next += size;
    return arena->next - size;
}

void *arena_alloc_unzeroed(size_t size)
{
    if (!current)
        die("allocation outside any arena");
    if (size > SIZE_MAX / 2)
        die("out of memory");
    char *memory = take(current, (size + GAP + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *arena_alloc(size_t size)
{
    return memset(arena_alloc_unzeroed(size), 0, size);
}

void arena_defer(void (*release)(void *), void *thing)
{
    ArenaDeferred *deferred = NEW(ArenaDeferred);

    *deferred = (ArenaDeferred){current->deferred, release, thing};
    current->deferred = deferred;
}

void *list_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count < *capacity)
        return items;
    *capacity = count ? count * 2 : item_size > 32 ? 1 : 4;
    void *grown = arena_alloc(*capacity * item_size);
    return items ? memcpy(grown, items, count * item_size) : grown;
}

void *list_copy(void *items, size_t count, size_t *capacity, size_t item_size)
{
    *capacity = 0;
    return count ? list_make_room(items, count, capacity, item_size) : NULL;
}

void list_remove(void *items, size_t *count, void *item, size_t item_size)
{
    char *after = (char *)item + item_size, *end = (char *)items + *count * item_size;

    memmove(item, after, (size_t)(end - after));
    --*count;
}

void list_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}
