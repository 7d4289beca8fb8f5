/* Objects that are looked up only when a rule first asks for them. Most edits turn on no Pod and no claim. */
#pragma once

#include "kube/objects.h"

typedef struct LazyObjects LazyObjects;

/* `seek` runs at most once, in the arena that is current now. It reads memory only. */
LazyObjects *lazy_objects(Objects (*seek)(const void *what), const void *what);
LazyObjects *ready_objects(Objects objects);

Objects load_objects(LazyObjects *lazy); /* NULL has none */
