/* The config that a running server has: when to ask for it, and what is kept of the answer. */
#pragma once

#include "api/config/entries.h"
#include "reconcile/observe/snapshot.h"

/* A kubelet takes up to two minutes to bring a changed ConfigMap to a Pod that exists. */
#define FILE_LAG (3 * MINUTE)

/* False if the rendering has no file, or one that is not TOML. */
bool rendered_config(const ComponentSpec *spec, ComponentId id, const Rendering *rendering, Config *out);

/* The online keys that the component's present file has, with their values. */
Pairs online_values(const ComponentSpec *spec, ComponentId id, const Rendering *rendering);

/* Those, and the keys that are on trial. */
Texts watched_keys(const Snapshot *snapshot, ComponentId id);

const OnlineKey *open_key(const ComponentLedger *ledger, const char *key); /* NULL unless it is still being sent */

/* `settled` is whether the server was seen to work, and so may be asked even though nothing waits for its answer. */
bool config_is_due(const ComponentLedger *ledger, const LiveConfig *live, bool settled);

/* `before` with this poll's answer from that Pod, or from PD if `pod` is NULL. */
LiveConfig live_config_now(const Snapshot *snapshot, const char *pod, LiveConfig before);

LiveConfig live_config_copy(LiveConfig live);
