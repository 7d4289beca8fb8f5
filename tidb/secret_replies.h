/* What the API server's reply to a read of a cluster's Secret holds. Nothing of it is ever logged. */
#pragma once

#include "kube/api.h"

const char *secret_entry(const Secret *secret, const char *key); /* decoded; NULL when absent or empty */

/* Why the Secret of that name was not given, with the way out. */
const char *secret_reading_problem(ApiReply reply, const char *name);

/* Returns NULL, or why there is no certificate. */
const char *client_certificate_from(ApiReply reply, const char *name, HttpTls *out);
