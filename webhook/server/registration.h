/*
 * Telling the API server from anyone else who can reach the port. tidegate ends the path of its registered hooks with
 * a secret, which only those who may read the webhook configurations know.
 */
#pragma once

#include "kube/client/client.h"

typedef struct Registration Registration;

/* `name` is that of both configurations. Nothing is copied. */
Registration *registration_start(Client *client, const char *name);
void registration_stop(Registration *registration); /* takes NULL */

/* NULL from the first moment at which the hooks have had a secret, or there have been none. Before that, what is
 * missing. */
const char *registration_pending(Registration *registration);

/* Any thread may ask. `secret` may be NULL. */
bool registration_knows(Registration *registration, const char *secret);
