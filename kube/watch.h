/* A thread that keeps a Cache current: paged list, then watch, resuming or listing again as needed. */
#pragma once

#include "kube/cache.h"
#include "kube/client/client.h"

typedef struct WatchScope {
    const char *namespace, *label_selector, *field_selector; /* each may be NULL; all are copied */
} WatchScope;

typedef struct Watch Watch;

/* With no namespace in the scope, it follows each of the client's, or else all. */
Watch *watch_start(Client *client, Cache *cache, WatchScope scope);

/* Returns promptly, with the thread ended and the Watch freed. Takes NULL. */
void watch_stop(Watch *watch);
