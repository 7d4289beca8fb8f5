/* The addresses that a user may not make tidegate call. */
#pragma once

#include <sys/socket.h>

/* Why a requester may not send us to this address, or NULL. Clouds hand out credentials at such addresses. */
const char *address_refusal(const struct sockaddr *address);
