#include "reconcile/config/online.h"

#include "api/conditions.h"
#include "api/config/values.h"
#include "reconcile/config/copies.h"
#include "reconcile/config/deliver.h"
#include "reconcile/config/trial.h"
#include "reconcile/observe/live_config.h"
#include "reconcile/observe/recovery.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

enum { CALLS_IN_A_PASS = 16 };

/* A container that starts this soon after a key was done may still have read the file without it. */
static bool may_be_missed(const ComponentPlan *w, const OnlineKey *key)
{
    return w->id != PD && held_for(w->s, key->done_at) < 2 * FILE_LAG;
}

void record_online_keys(ComponentPlan *w, const ConfigEdit *edit)
{
    OnlineKeys next = {0};

    EACH (key, w->ledger->online) {
        bool changed = false;

        EACH (change, edit->changes)
            changed |= text_equal(change->key, key->key);
        if (!changed && (!key->done_at || may_be_missed(w, key)))
            PUSH(next, *key);
    }
    EACH (change, edit->changes) {
        if (change->timing != ONLINE)
            continue;
        /* To take back an edit of the copies that was held must not undo what was set by hand. */
        const OnlineKey *open = text_equal(change->key, KEY_MAX_REPLICAS) ? open_key(w->ledger, change->key) : NULL;
        const char *value = value_text(change->row, change->now);
        const char *origin = open ? text_or(open->origin, open->was) : NULL;

        PUSH(next, (OnlineKey){change->key, value, effective_text(&edit->before, change->key), w->s->now,
                               .taken_back = origin && text_equal(origin, value), .origin = origin});
    }
    w->ledger->online = next;
}

bool sends_config(const ComponentLedger *ledger)
{
    EACH (key, ledger->online)
        if (!key->done_at)
            return true;
    return ledger->trial.id != NULL;
}

/* An earlier release may have changed the file since, without knowing of these. */
static void drop_outdated_keys(ComponentPlan *w)
{
    Pairs file = online_values(w->spec, w->id, &w->ledger->current);

    for (size_t i = w->ledger->online.count; i-- > 0;) {
        OnlineKey *key = &w->ledger->online.items[i];
        const char *value = pairs_get(file, key->key);

        if (!value || !same_setting(w->id, key->key, value, key->value))
            REMOVE(w->ledger->online, key);
    }
}

static OnlineKeys owed_to(const ComponentPlan *w, const Member *member)
{
    OnlineKeys owed = {0};

    EACH (key, w->ledger->online)
        if (!key->done_at ||
            (member && may_be_missed(w, key) && member->container->running_since + SECOND > key->done_at &&
             member->container->running_since < key->done_at + FILE_LAG))
            PUSH(owed, *key);
    return owed;
}

/* An outdated Pod gets them by its restart. They stay open meanwhile, since its template may become the current one. */
static void plan_members(ComponentPlan *w)
{
    size_t first_step = w->plan->steps.count;
    bool complete = w->file_written;
    OnlineKeys keys = {0};
    Texts lacking = {0}, held = {0};

    EACH_MEMBER (member, w) {
        OnlineKeys owed = member->running && !member->debug ? owed_to(w, member) : (OnlineKeys){0};
        bool arrived = true;

        EACH (key, owed)
            arrived &= has_arrived(w->id, &member->seen.config, key);
        if (arrived)
            continue;
        complete = false;
        /* Until the set has the ledger's template, every Pod looks up to date. */
        if (!w->set_current || !member->updated || (text_equal(member->name, w->ledger->trial.pod) && !w->on_trial))
            continue;
        keys = owed;
        if (member->ordinal < canary_floor(w)) {
            PUSH(held, member->name);
            continue;
        }
        PUSH(lacking, member->name);
        if (w->plan->steps.count - first_step < CALLS_IN_A_PASS)
            deliver(w, member->name, &member->seen.config, owed);
    }
    if (lacking.count > 0)
        wait_for(w, REASON_APPLYING_CONFIG, "waiting to read %s back from %s", key_names(keys), some_of(lacking));
    else if (held.count > 0)
        blocked(w, REASON_CANARY, "the canary keeps %s from %s. Lower or remove the partition annotation to go on",
                key_names(keys), some_of(held));
    w->config_pending |= !complete;
    EACH (key, w->ledger->online)
        if (complete && !key->done_at)
            key->done_at = w->s->now;
}

static const char *why_pd_must_wait(const ComponentPlan *w)
{
    if (!w->s->database.pd_pod)
        return pd_trouble(w->s);
    /* The release that runs may lack the key. */
    EACH_MEMBER (member, w)
        if (member->running && member->outdated &&
            !same_tag(pod_spec_image(&member->pod->spec, components[PD].name), w->ledger->current.image))
            return text_format("%s has yet to get the new release", member->name);
    return NULL;
}

static void plan_pd(ComponentPlan *w)
{
    const LiveConfig *live = &w->s->history.pd_config;

    EACH (key, w->ledger->online) {
        if (!key->done_at && has_arrived(PD, live, key)) {
            key->done_at = w->s->now;
            begin_copy_change(w, key);
        }
    }
    OnlineKeys owed = owed_to(w, NULL);
    if (owed.count == 0)
        return;
    w->config_pending = true;
    if (why_pd_must_wait(w)) {
        wait_for(w, REASON_APPLYING_CONFIG, "%s waits to be sent: %s", key_names(owed), why_pd_must_wait(w));
        return;
    }
    owed = keys_that_stores_allow(w, owed);
    if (!deliver(w, w->s->database.pd_pod, live, owed))
        wait_for(w, REASON_APPLYING_CONFIG, "waiting to read %s back from PD", key_names(owed));
}

void plan_online_keys(ComponentPlan *w)
{
    bool active = false;

    if (w->frozen)
        return;
    plan_abandoned_trial(w);
    EACH (key, w->ledger->online)
        active |= !key->done_at || may_be_missed(w, key);
    if (active && restore_runs(w->s)) {
        if (owed_to(w, NULL).count > 0)
            wait_for(w, REASON_APPLYING_CONFIG, "%s's config waits for the Restore to end", w->title);
    } else if (active) {
        drop_outdated_keys(w);
        (w->id == PD ? plan_pd : plan_members)(w);
    }
    plan_copy_change(w);
}
