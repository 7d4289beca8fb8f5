/* The writers whose requests are never refused: tidegate itself, TiDB Operator, and Kubernetes' controllers. */
#pragma once

#include <regex.h>

#include "base/error.h"

typedef struct Writers {
    const char *own_account; /* borrowed; may be NULL */
    regex_t upstream_account;
} Writers;

/* NULL for `upstream_pattern` takes the default. */
bool writers_open(Writers *writers, const char *own_account, const char *upstream_pattern, Error *err);
void writers_close(Writers *writers);

typedef enum Writer { BY_PERSON, BY_TIDEGATE, BY_UPSTREAM, BY_KUBERNETES } Writer;

Writer writer_of(const Writers *writers, const char *user);
