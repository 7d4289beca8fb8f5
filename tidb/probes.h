/* What we ask of one Pod's own server, and what we tell TiCDC. It does no I/O. */
#pragma once

#include "api/component.h"
#include "base/http/http.h"

typedef struct Probe {
    const char *pod, *url;
    bool answered;
    const char *problem;           /* why it did not pass */
    bool passed;                   /* it is healthy; PD has loaded its regions; TiFlash is Running */
    MaybeInt leaders;              /* TiKV's own count. It is absent just after a start, and absent is not 0 */
    const char *capture, *version; /* TiCDC's */
    bool owner;
} Probe;

HttpCall probe_query(ComponentId id, const char *origin);
Probe probe_read(ComponentId id, const HttpCall *call);

/* Why a call got a reply that could not be used whole, or NULL if it got none at all. */
const char *broken_reply(const HttpCall *call);

/* It deposes whoever the owner is. */
HttpCall ticdc_resign_command(const char *origin);

/* To be repeated until the capture has no table left. */
HttpCall ticdc_drain_command(const char *origin, const char *capture);
bool ticdc_drained(const HttpCall *call);

/* A TiCDC too old to know these calls has nothing to hand over. */
static inline bool ticdc_too_old(const HttpCall *call)
{
    return call->status == 404;
}
