/* YAML into JSON, with libyaml, typed as kubectl types it. */
#pragma once

#include "base/json.h"

#define YAML_SIZE_LIMIT (16 * MIB)

typedef LIST(Json) JsonList;

/* Every document that is not empty. Anchors and merge keys are resolved. The error gives the line and column. */
bool yaml_to_json(const char *text, size_t size, JsonList *documents, Error *err);
