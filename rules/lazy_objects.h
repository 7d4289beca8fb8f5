/* Objects that are looked up only when a rule first asks for them. Most edits turn on no Pod and no claim. */
#pragma once

#include "kube/objects.h"

typedef struct Sought Sought;

/* `seek` runs at most once, in the arena that is current now. It reads memory only. */
Sought *sought_later(Objects (*seek)(const void *what), const void *what);
Sought *sought_already(Objects objects);

Objects sought_objects(Sought *sought); /* NULL has none */
