/* What a user of tlsCluster and tlsClient supplies. */
#pragma once

#include "certs/x509.h"

KeyPair new_authority(void);

/* Applies the Secret <cluster>-cluster-client-secret. It trusts `trusted`, and its certificate is from `issuer`. */
void apply_client_secret(const char *namespace, const char *cluster, KeyPair trusted, KeyPair issuer);

/* Applies every Secret that the six components mount, with the names that TiDB Operator's manual puts in them. */
void apply_server_secrets(const char *namespace, const char *cluster, KeyPair authority);
