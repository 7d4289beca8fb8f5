#include "reconcile/config/deliver.h"

#include "api/backup/restore.h"
#include "api/config/changes.h"
#include "api/config/values.h"
#include "reconcile/steps/steps.h"
#include "tidb/live_config.h"

#define RETRY_PERIOD MINUTE

bool same_setting(ComponentId id, const char *key, const char *a, const char *b)
{
    const ConfigKey *row = config_key(id, key);

    return row ? same_value(id, row, text_or(a, ""), text_or(b, "")) : text_equal(a, b);
}

const char *key_names(OnlineKeys keys)
{
    Texts names = {0};

    EACH (key, keys)
        PUSH(names, key->key);
    return some_of(names);
}

static const Told *answer_to(const LiveConfig *live, const OnlineKey *key)
{
    EACH (told, live->told)
        if (text_equal(told->key, key->key) && text_equal(told->value, key->value) && told->at >= key->at)
            return told;
    return NULL;
}

const char *refusal_of(const LiveConfig *live, const OnlineKey *key)
{
    const Told *told = answer_to(live, key);

    return told ? told->refusal : NULL;
}

/* A server may round or clamp a value that it takes. That is not sent again, and shows as drift. */
bool has_arrived(ComponentId id, const LiveConfig *live, const OnlineKey *key)
{
    const char *value = pairs_get(live->values, key->key);
    const Told *told = answer_to(live, key);

    return live->read_at > key->at && (same_setting(id, key->key, value, key->value) || (told && !told->refusal) ||
                                       (key->taken_back && !same_setting(id, key->key, value, key->was)));
}

bool deliver(ComponentPlan *w, const char *pod, const LiveConfig *live, OnlineKeys keys)
{
    OnlineKeys sent = {0}, refused = {0};
    Pairs values = {0};
    const char *refusal = NULL;
    bool arrived = true;

    EACH (key, keys) {
        const Told *told = answer_to(live, key);

        /* A later release may have written a key into the ledger that this one cannot send. */
        if (has_arrived(w->id, live, key) ||
            !is_online(config_key(w->id, key->key), w->id, release_of(w->id, w->ledger->current.image)))
            continue;
        arrived = false;
        if (told && told->refusal) {
            refusal = told->refusal;
            PUSH(refused, *key);
        }
        if (live->read_at <= key->at || (told && held_for(w->s, told->at) < RETRY_PERIOD) ||
            (sent.count > 0 && !text_equal(config_group(w->id, key->key), config_group(w->id, sent.items[0].key))))
            continue;
        PUSH(sent, *key);
        PUSH(values, (Pair){key->key, text_or(key->value, "")});
    }
    if (refusal)
        blocked(w, "ConfigRefused", "%s refuses %s: %s. Correct spec.%s.config, or take the edit back%s",
                w->id == PD ? "PD" : pod, key_names(refused), refusal, components[w->id].name,
                w->id == PD ? "" : ". If it takes a restart, change the component's annotations");
    if (sent.count > 0) {
        Step *step = call_server(w, &config_calls[w->id], pod, REASON_APPLYING_CONFIG,
                                 text_format("sending %s to %s", key_names(sent), w->id == PD ? "PD" : pod));

        step->config.values = values;
        step->config.at = w->s->now;
    }
    return arrived;
}
