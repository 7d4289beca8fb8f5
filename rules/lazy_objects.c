#include "rules/lazy_objects.h"

struct Sought {
    Objects objects;
    Objects (*seek)(const void *what); /* NULL once it has run */
    const void *what;
    Arena *arena;
};

Sought *sought_later(Objects (*seek)(const void *what), const void *what)
{
    Sought *sought = NEW(Sought);

    *sought = (Sought){.seek = seek, .what = what, .arena = arena_current()};
    return sought;
}

Sought *sought_already(Objects objects)
{
    Sought *sought = NEW(Sought);

    sought->objects = objects;
    return sought;
}

Objects sought_objects(Sought *sought)
{
    if (sought && sought->seek) {
        ARENA_USE(sought->arena);

        sought->objects = sought->seek(sought->what);
        sought->seek = NULL;
    }
    return sought ? sought->objects : (Objects){0};
}
