/* The etcd inside PD, through its JSON gateway. Keys and values travel in base64. */
#pragma once

#include "base/http/http.h"
#include "base/json/tree.h"

cJSON *etcd_bytes(const char *text);
HttpCall etcd_call(const char *origin, const char *verb, const cJSON *body);

/* False unless the reply is etcd's own: an empty one must not read as "no such key". */
bool etcd_entries(const HttpCall *call, Json *entries);
