/* Reading and setting the config of a running PD, TiKV or TiDB. It does no I/O. */
#pragma once

#include "api/component.h"
#include "base/http/http.h"

HttpCall config_query(ComponentId id, const char *origin);

/* The reply's values for those keys, as config_command() takes them. One that it lacks is left out. */
bool config_read(const HttpCall *call, Texts keys, Pairs *out);

/* Keys may share a call only if this is the same for them. */
const char *config_group(ComponentId id, const char *key);

/* `values` are online keys of one group. */
HttpCall config_command(ComponentId id, const char *origin, Pairs values);

typedef enum ConfigReply { CONFIG_TAKEN, CONFIG_REFUSED, CONFIG_UNANSWERED } ConfigReply;

ConfigReply config_reply(ComponentId id, const HttpCall *call);
