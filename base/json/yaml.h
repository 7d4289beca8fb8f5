/* YAML into JSON, with libyaml, typed as kubectl types it. */
#pragma once

#include "base/json/json.h"

#define YAML_SIZE_LIMIT (16 * MIB)

typedef LIST(Json) JsonList;

/* Every document that is not empty. Anchors and merge keys are resolved. The error gives the line and column. */
bool yaml_to_json(const char *text, size_t size, JsonList *documents, Error *err);

/* The value at this offset of the JSON was written on this line. */
typedef struct YamlMark {
    size_t offset, line;
} YamlMark;

typedef struct YamlDocument {
    Json json;
    size_t first_line;
    LIST(YamlMark) marks; /* in order; none where the text was JSON, which keeps its own line breaks */
} YamlDocument;
typedef LIST(YamlDocument) YamlDocuments;

/* The same, for a caller that points at lines. */
bool yaml_read(const char *text, size_t size, YamlDocuments *documents, Error *err);

/* The line of a value inside the document, or of its key. For one that an alias brought, it is the anchor's. */
size_t yaml_line(const YamlDocument *document, Json value);
