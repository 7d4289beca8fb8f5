/* What a server would exit on. The rules report it, and the planner keeps it out of a file that running Pods mount. */
#pragma once

#include "api/config/entries.h"

typedef struct ConfigFault {
    const char *key;
    const char *problem; /* a clause that follows the key. It names no release, so that an upgrade keeps it the same */
    const char *fix;     /* NULL where its rule's will do */
    const char *doubt;   /* a sentence that says why the server may start all the same. NULL if it will not */
} ConfigFault;
typedef LIST(ConfigFault) ConfigFaults;

enum { CONFIG_FAULT_LIMIT = 200 }; /* of each sort */

ConfigFaults bad_values(const Config *config);
ConfigFaults contradictions(const Config *config);
ConfigFaults beyond_limits(const Config *config); /* of its Pod */

/* For those three. The result is valid until the next is added. */
ConfigFault *add_fault(ConfigFaults *faults, const Config *config, const char *key, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Whether TiKV leaves the key unchecked, because what it belongs to is switched off. */
bool is_idle(const Config *config, const char *key);

/* "= 5", or "is 10 by default, which". */
const char *as_set(const Config *config, const char *key);
