/* The Secrets, ConfigMaps and claims without which a Pod cannot start. */
#pragma once

#include "kube/objects.h"

typedef struct Reference {
    const Kind *kind;
    const char *name;
} Reference;
typedef LIST(Reference) References;

/* Each once, and none that is optional. */
References pod_references(Json pod_spec);
