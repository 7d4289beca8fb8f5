#include "reconcile/config/trial.h"

#include "api/config/values.h"
#include "base/encode.h"
#include "reconcile/config/deliver.h"
#include "reconcile/observe/live_config.h"
#include "reconcile/observe/recovery.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

/* Now, or once it has started. One that keeps crashing or failing proves nothing, and the edit may be its cure. */
static bool could_try(const ComponentPlan *w, const Member *member)
{
    return !member->outdated && !member->debug && !stays_down(w, member) &&
           (member->container->restarts == 0 ||
            (member->running && held_for(w->s, member->container->running_since) >= steady_period(w->s)));
}

static bool any_could_try(const ComponentPlan *w)
{
    for (int ordinal = canary_floor(w); ordinal < w->ledger->replicas; ordinal++)
        if (could_try(w, member_at(w->s, w->id, ordinal)))
            return true;
    return false;
}

/* NULL if none is chosen, or its Pod has gone. */
static const Member *member_on_trial(const ComponentPlan *w)
{
    const ConfigTrial *trial = &w->ledger->trial;
    const Member *member = member_at(w->s, w->id, ordinal_of(trial->pod));

    return member->pod && !member->pod->meta.deleted_at && text_equal(member->pod->meta.uid, trial->uid) ? member
                                                                                                         : NULL;
}

static bool has_restarted(const ComponentPlan *w, const Member *member)
{
    return !member->running || member->container->restarts != w->ledger->trial.restarts;
}

/* An edit of other keys meanwhile gives the same trial, so a value that has failed is not tried on a second member. */
static ConfigTrial trial_of(const ComponentPlan *w, const ConfigEdit *edit)
{
    ConfigTrial trial = {0};
    Buf all = {0};

    EACH (change, edit->changes) {
        if (change->timing != ONLINE)
            continue;
        PUSH(trial.keys, (OnlineKey){change->key, value_text(change->row, change->now), .at = w->s->now});
        buf_format(&all, "%s=%s\n", change->key, toml_write_value(change->now));
    }
    trial.id = digest(buf_text(&all));
    return trial;
}

/* The highest that serves and has been read, so that what it had is in the ledger before it is sent anything. */
static const Member *choose(ComponentPlan *w)
{
    ConfigTrial *trial = &w->ledger->trial;
    const Member *chosen = NULL;

    EACH_MEMBER (member, w)
        if (member->up && member->ordinal >= canary_floor(w) && could_try(w, member) && !member->pod->meta.deleted_at &&
            member->seen.config.read_at > trial->keys.items[0].at)
            chosen = member;
    if (!chosen)
        return NULL;
    *trial = (ConfigTrial){trial->id, trial->keys, chosen->name, chosen->pod->meta.uid,
                           .restarts = chosen->container->restarts};
    EACH (key, trial->keys)
        key->was = pairs_get(chosen->seen.config.values, key->key);
    return chosen;
}

static bool member_passes(ComponentPlan *w, const Member *member)
{
    ConfigTrial *trial = &w->ledger->trial;
    const char *keys = key_names(trial->keys);

    if (has_restarted(w, member)) {
        blocked(
            w, "ConfigFailed",
            "%s restarted while it tried %s, so no other member gets that. Correct spec.%s.config. If the cause was "
            "another, take the edit back and make it again, or replace that Pod",
            member->name, keys, components[w->id].name);
        return false;
    }
    if (!trial->taken_at && deliver(w, member->name, &member->seen.config, trial->keys))
        trial->taken_at = w->s->now;
    if (trial->taken_at && member->up && held_for(w->s, trial->taken_at) >= steady_period(w->s))
        return true;
    wait_for(w, REASON_APPLYING_CONFIG, "%s tries %s before the others%s", member->name, keys,
             member->up || !w->group->known ? "" : text_format(", and %s", trouble_of(w, member)));
    return false;
}

bool passes_trial(ComponentPlan *w, const ConfigEdit *edit)
{
    ConfigTrial *trial = &w->ledger->trial, wanted = trial_of(w, edit);

    if (w->id == PD || wanted.keys.count == 0 || (!member_on_trial(w) && !any_could_try(w)))
        return true;
    if (!member_on_trial(w) && (!text_equal(trial->id, wanted.id) || trial->keys.count == 0)) {
        *trial = wanted;
        note(w, REASON_APPLYING_CONFIG, "%s's config changes (%s). One member tries the online keys first", w->title,
             marked_keys(w->id, edit->changes, false));
    }
    w->on_trial = text_equal(trial->id, wanted.id);
    if (w->on_trial && restore_runs(w->s)) {
        wait_for(w, REASON_APPLYING_CONFIG, "%s's config waits for the Restore to end", w->title);
    } else if (w->on_trial && (member_on_trial(w) || choose(w))) {
        if (member_passes(w, member_on_trial(w))) {
            *trial = (ConfigTrial){0};
            return true;
        }
    } else if (w->on_trial) {
        wait_for(w, REASON_APPLYING_CONFIG, "waiting for a %s that serves to show its config", w->title);
    }
    w->config_pending = true;
    return false;
}

void plan_abandoned_trial(ComponentPlan *w)
{
    ConfigTrial *trial = &w->ledger->trial;
    OnlineKeys back = {0};

    if (!trial->id || w->on_trial)
        return;
    const Member *member = member_on_trial(w);
    /* While another edit is held, the spec may well still have the keys that this member died of. */
    if (member && has_restarted(w, member) && w->template_pending)
        return;
    Pairs file = online_values(w->spec, w->id, &w->ledger->current);
    EACH (key, trial->keys) {
        OnlineKey undo = {key->key, key->was, key->value, key->at, .taken_back = true};
        const char *written = pairs_get(file, key->key);

        /* A server may refuse a value that it started with. It then keeps the other, which the file may soon have. */
        if (member && key->was && !(written && same_setting(w->id, key->key, written, key->value)) &&
            !refusal_of(&member->seen.config, &undo))
            PUSH(back, undo);
    }
    /* From here on it is no trial of those keys, should the spec come back to them. */
    trial->id = "abandoned";
    if (!member || has_restarted(w, member) || deliver(w, member->name, &member->seen.config, back)) {
        *trial = (ConfigTrial){0};
        return;
    }
    w->config_pending = true;
    wait_for(w, REASON_APPLYING_CONFIG, "%s gets back what it had for %s", member->name, key_names(back));
}
