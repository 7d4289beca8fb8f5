#include "webhook/server/bodies.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/poison.h"

enum { SPARE_LIMIT = 4 };

typedef struct Spares {
    char *bodies[SPARE_LIMIT];
    size_t count;
} Spares;

static pthread_key_t spares_key;

static void free_spares(void *of_thread)
{
    Spares *spares = of_thread;

    while (spares->count > 0)
        free(spares->bodies[--spares->count]);
    free(spares);
}

static void make_key(void)
{
    pthread_key_create(&spares_key, free_spares);
}

static Spares *own_spares(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_key);
    if (!pthread_getspecific(spares_key))
        pthread_setspecific(spares_key, heap_alloc(sizeof(Spares)));
    return pthread_getspecific(spares_key);
}

char *body_resize(char *body, size_t capacity)
{
    Spares *spares = own_spares();

    if (body || capacity != SMALLEST_BODY || spares->count == 0)
        return heap_resize(body, capacity);
    body = spares->bodies[--spares->count];
    ASAN_UNPOISON_MEMORY_REGION(body, capacity);
    return body;
}

void body_free(char *body, size_t capacity)
{
    Spares *spares = own_spares();

    if (capacity != SMALLEST_BODY || spares->count == SPARE_LIMIT) {
        free(body);
        return;
    }
    ASAN_POISON_MEMORY_REGION(body, capacity);
    spares->bodies[spares->count++] = body;
}
