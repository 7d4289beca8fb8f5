#include "reconcile/config/missed.h"

#include "base/encode.h"
#include "reconcile/observe/live_config.h"

/* Further keys share one record, which no revert cancels. */
enum { MISSED_KEY_LIMIT = 100 };
#define OTHER_KEYS "other keys"

static StalePod *entry_of(const MissedEdits *missed, const Member *member)
{
    EACH (pod, missed->pods)
        if (member->pod && text_equal(pod->uid, member->pod->meta.uid))
            return pod;
    return NULL;
}

static int64_t last_edit(const MissedEdits *missed)
{
    return missed->keys.count > 0 ? missed->keys.items[missed->keys.count - 1].edit : 0;
}

/* A Pod that has no node has mounted nothing yet. Returns whether it added any. */
static bool add_present_pods(ComponentPlan *w, int64_t edit)
{
    MissedEdits *missed = &w->ledger->missed;
    size_t before = missed->pods.count;

    EACH_MEMBER (member, w)
        if (member->pod && member->pod->spec.node && !member->pod->meta.deleted_at && !entry_of(missed, member))
            PUSH(missed->pods, (StalePod){member->pod->meta.uid, edit});
    return missed->pods.count > before;
}

static const char *digest_of(const Toml *value)
{
    return digest(value ? toml_write_value(value) : "");
}

static void add_key(MissedEdits *missed, MissedKey key)
{
    if (missed->keys.count >= MISSED_KEY_LIMIT)
        key = (MissedKey){OTHER_KEYS, "earlier", "later", key.edit};
    EACH (known, missed->keys) {
        if (text_equal(known->key, key.key) && (known->edit == key.edit || text_equal(key.key, OTHER_KEYS))) {
            key.was = known->was;
            REMOVE(missed->keys, known);
            break;
        }
    }
    PUSH(missed->keys, key);
}

static bool is_recorded(const MissedEdits *missed, const char *key)
{
    EACH (known, missed->keys)
        if (text_equal(known->key, key))
            return true;
    return false;
}

void record_missed_keys(ComponentPlan *w, const ConfigEdit *edit)
{
    MissedEdits *missed = &w->ledger->missed;
    KeyChanges changes = {0};

    /* To take back a key that waits for a restart is a change of that key, even if it could be made online. */
    EACH (change, edit->changes)
        if (change->timing == AT_RESTART || is_recorded(missed, change->key))
            PUSH(changes, *change);
    /* TiProxy reads its file again by itself. */
    if (changes.count == 0 || w->id == TIPROXY)
        return;
    /* If no Pod has started since the last edit, the two are one. */
    int64_t number = last_edit(missed) + add_present_pods(w, last_edit(missed) + 1);
    EACH (change, changes) {
        if (change->timing == AT_RESTART) {
            add_key(missed, (MissedKey){text_shorten(change->key, 100), digest_of(change->was), digest_of(change->now),
                                        number});
            continue;
        }
        EACH (known, missed->keys)
            if (text_equal(known->key, change->key))
                known->was = known->now = digest_of(change->now);
    }
    missed->written_at = 0;
}

Texts keys_missed_by(const ComponentPlan *w, const Member *member)
{
    const MissedEdits *missed = &w->ledger->missed;
    const StalePod *pod = entry_of(missed, member);
    Pairs has = {0}, wanted = {0};
    Texts keys = {0};

    EACH (key, missed->keys) {
        if (pod && key->edit >= pod->edit && !pairs_get(has, key->key))
            pairs_set(&has, key->key, key->was);
        if (pod)
            pairs_set(&wanted, key->key, key->now);
    }
    EACH (key, has)
        if (!text_equal(key->value, pairs_get(wanted, key->key)))
            PUSH(keys, key->key);
    return keys;
}

/* TiFlash's file is copied by an init container, so only a new Pod has the new one. */
static bool container_has_restarted(const ComponentPlan *w, const Member *member)
{
    Millis written = w->ledger->missed.written_at;

    return written && w->id != TIFLASH && member->running && member->container->running_since > written + FILE_LAG;
}

static void forget_restarted_pods(ComponentPlan *w)
{
    MissedEdits *missed = &w->ledger->missed, kept = {.written_at = missed->written_at};
    int64_t earliest = INT64_MAX;
    bool any = false;

    EACH_MEMBER (member, w) {
        const StalePod *pod = entry_of(missed, member);

        if (!pod || container_has_restarted(w, member))
            continue;
        PUSH(kept.pods, *pod);
        earliest = LEAST(earliest, pod->edit);
        any = any || keys_missed_by(w, member).count > 0;
    }
    EACH (key, missed->keys)
        if (key->edit >= earliest)
            PUSH(kept.keys, *key);
    *missed = any ? kept : (MissedEdits){0};
}

void plan_missed_edits(ComponentPlan *w)
{
    MissedEdits *missed = &w->ledger->missed;
    Texts pods = {0}, keys = {0};

    if (missed->keys.count == 0 && missed->pods.count == 0)
        return;
    if (!missed->written_at && w->file_written)
        missed->written_at = w->s->now;
    else if (!missed->written_at)
        add_present_pods(w, last_edit(missed));
    forget_restarted_pods(w);
    EACH_MEMBER (member, w) {
        /* An outdated Pod is the rollout's to report. */
        Texts lacking = member->outdated ? (Texts){0} : keys_missed_by(w, member);

        if (lacking.count > 0)
            PUSH(pods, member->name);
        EACH (key, lacking)
            if (!texts_have(keys, *key))
                PUSH(keys, *key);
    }
    if (pods.count == 0)
        return;
    w->config_pending = true;
    PUSH(w->plan->pending_restarts,
         text_format("%s must restart for %s. To have that done in turn, change spec.%s.annotations", some_of(pods),
                     some_of(keys), components[w->id].name));
}
