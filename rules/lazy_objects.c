#include "rules/lazy_objects.h"

struct LazyObjects {
    Objects objects;
    Objects (*seek)(const void *what); /* NULL once it has run */
    const void *what;
    Arena *arena;
};

LazyObjects *lazy_objects(Objects (*seek)(const void *what), const void *what)
{
    LazyObjects *lazy = NEW(LazyObjects);

    *lazy = (LazyObjects){.seek = seek, .what = what, .arena = arena_current()};
    return lazy;
}

LazyObjects *ready_objects(Objects objects)
{
    LazyObjects *lazy = NEW(LazyObjects);

    lazy->objects = objects;
    return lazy;
}

Objects load_objects(LazyObjects *lazy)
{
    if (lazy && lazy->seek) {
        ARENA_USE(lazy->arena);

        lazy->objects = lazy->seek(lazy->what);
        lazy->seek = NULL;
    }
    return lazy ? lazy->objects : (Objects){0};
}
