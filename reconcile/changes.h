/* Which clusters a change of an object concerns. */
#pragma once

#include "controller/pass.h"

void wake_clusters(Queue *queue, const Kind *kind, const void *before, const void *after);
