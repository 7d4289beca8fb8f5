#include "reconcile/config/drift.h"

#include "api/config/values.h"
#include "reconcile/config/deliver.h"
#include "reconcile/config/missed.h"
#include "reconcile/observe/live_config.h"
#include "reconcile/observe/recovery.h"

enum { DRIFT_LIMIT = 10, VALUE_SHOWN_LIMIT = 60 };

/* NULL unless the server has another value. A 0 that stands for the default is none. */
static const char *other_value(const ComponentPlan *w, const LiveConfig *live, Pair written)
{
    const ConfigKey *row = config_key(w->id, written.key);
    const char *value = pairs_get(live->values, written.key);

    if (!value || live->read_at <= w->ledger->config_since || same_setting(w->id, written.key, value, written.value) ||
        (row->zero_is_unset && value_number(w->id, row, written.value) == 0))
        return NULL;
    return text_or(text_shorten(value, VALUE_SHOWN_LIMIT), "empty");
}

static bool is_compared(const ComponentPlan *w, const Member *member)
{
    return w->id != PD && member->running && member->updated && !text_equal(member->name, w->ledger->trial.pod);
}

static void report_key(ComponentPlan *w, Pair written)
{
    const char *value = w->id == PD ? other_value(w, &w->s->history.pd_config, written) : NULL;
    Texts pods = {0};

    EACH_MEMBER (member, w) {
        const char *own = is_compared(w, member) ? other_value(w, &member->seen.config, written) : NULL;

        if (!own || texts_have(keys_missed_by(w, member), written.key))
            continue;
        value = !value || text_equal(value, own) ? own : "other values";
        PUSH(pods, member->name);
    }
    if (value && w->plan->drift.count < DRIFT_LIMIT)
        PUSH(w->plan->drift,
             text_format("%s is %s in spec.%s.config, and %s %s %s", written.key,
                         text_or(text_shorten(written.value, VALUE_SHOWN_LIMIT), "empty"), components[w->id].name,
                         w->id == PD ? "PD" : some_of(pods), pods.count > 1 ? "have" : "has", value));
}

void report_drift(ComponentPlan *w)
{
    const LiveConfig *pd = &w->s->history.pd_config;
    bool has_values = w->id == PD && pd->values.count > 0;

    if (w->id > TIDB || restore_runs(w->s))
        return;
    w->plan->drift_unknown |= w->id == PD && pd->asked_at <= w->ledger->config_since;
    EACH_MEMBER (member, w) {
        has_values |= member->seen.config.values.count > 0;
        w->plan->drift_unknown |=
            is_compared(w, member) && member->up && member->seen.config.asked_at <= w->ledger->config_since;
    }
    Pairs file = has_values ? online_values(w->spec, w->id, &w->ledger->current) : (Pairs){0};
    EACH (written, file)
        if (!open_key(w->ledger, written->key))
            report_key(w, *written);
}
