/* The writers whose requests are never refused: tidegate itself, stock, and Kubernetes' controllers. */
#pragma once

#include <regex.h>

#include "base/error.h"

typedef struct Writers {
    const char *own_account; /* borrowed; may be NULL */
    regex_t stock_account;
} Writers;

/* NULL for `stock_pattern` takes the default. */
bool writers_open(Writers *writers, const char *own_account, const char *stock_pattern, Error *err);
void writers_close(Writers *writers);

typedef enum Writer { BY_PERSON, BY_TIDEGATE, BY_STOCK, BY_KUBERNETES } Writer;

Writer writer_of(const Writers *writers, const char *user);
