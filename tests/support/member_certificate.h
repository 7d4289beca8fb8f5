/* What a user of tlsCluster supplies, at its simplest. */
#pragma once

#include "certs/x509.h"

/* It is its own authority, and passes as a server's and a client's from 2020 to 2100. `names` are as in "DNS:a,DNS:b".
 */
KeyPair member_certificate(const char *names);
