#include "reconcile/config/copies.h"

#include <inttypes.h>

#include "reconcile/config/deliver.h"
#include "reconcile/observe/live_config.h"
#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

#define REASON_MOVING "MovingData"

static int64_t copies_in(const char *text)
{
    uint64_t copies = 0;

    return text_to_uint(text, INT32_MAX, &copies) ? (int64_t)copies : 0;
}

static CopyWish wish_of(const ComponentPlan *w, const Placement *live)
{
    const OnlineKey *copies = open_key(w->ledger, KEY_MAX_REPLICAS), *level = open_key(w->ledger, KEY_ISOLATION_LEVEL),
                    *labels = open_key(w->ledger, KEY_LOCATION_LABELS);

    return (CopyWish){copies ? copies_in(copies->value) : live->max_replicas,
                      labels ? text_split(labels->value, ',') : live->location_labels,
                      level ? level->value : live->isolation_level};
}

/* Stores are being added, or are about to get the labels that PD was just told of. */
static bool stores_may_change(const ComponentPlan *w)
{
    const ComponentPlan *tikv = &w->all[TIKV];

    for (int ordinal = 0; ordinal < wanted_count(tikv); ordinal++)
        if (!member_at(w->s, TIKV, ordinal)->up)
            return true;
    EACH (key, w->ledger->online)
        if (text_equal(key->key, KEY_LOCATION_LABELS) && held_for(w->s, key->done_at) < steady_period(w->s))
            return true;
    return false;
}

static bool stores_allow(ComponentPlan *w, const OnlineKey *key)
{
    const Placement *live = &w->s->database.placement;
    bool of_copies = text_equal(key->key, KEY_MAX_REPLICAS);

    if (!live->answered[PLACEMENT_CONFIG] || !live->answered[PLACEMENT_STORES]) {
        wait_for(w, REASON_APPLYING_CONFIG, "%s waits until PD lists its stores", key->key);
        return false;
    }
    if (!of_copies && !text_equal(key->key, KEY_ISOLATION_LEVEL))
        return true;
    CopyWish wish = wish_of(w, live);
    if (of_copies && (wish.copies == 0 || lowers_unawares(copies_in(key->was), wish.copies, live->max_replicas))) {
        blocked(w, "StaleConfig",
                "the edit of max-replicas from %s to %s is not sent: PD has %" PRId64 ", so it would take copies away. "
                "Set it to %" PRId64 " in spec.pd.config first, and lower it from there",
                text_or(key->was, "unset"), key->value, live->max_replicas, live->max_replicas);
        return false;
    }
    const char *obstacle = copies_obstacle(live, wish);
    if (obstacle && stores_may_change(w))
        wait_for(w, REASON_APPLYING_CONFIG, "%s = %s waits for the stores: %s", key->key, key->value, obstacle);
    else if (obstacle)
        blocked(w, "CopiesDoNotFit", "%s = %s is not sent: %s. Add stores or room, or take the edit back", key->key,
                key->value, obstacle);
    if (!obstacle && of_copies && wish.copies != live->max_replicas)
        w->ledger->copies = (CopyChange){.from = live->max_replicas};
    return !obstacle;
}

OnlineKeys keys_that_stores_allow(ComponentPlan *w, OnlineKeys keys)
{
    OnlineKeys allowed = {0};

    EACH (key, keys)
        if (!text_after(key->key, "replication.") || w->s->history.pd_config.read_at <= key->at || stores_allow(w, key))
            PUSH(allowed, *key);
    return allowed;
}

void begin_copy_change(ComponentPlan *w, const OnlineKey *arrived)
{
    if (text_equal(arrived->key, KEY_MAX_REPLICAS) && w->ledger->copies.from && !w->ledger->copies.to)
        w->ledger->copies = (CopyChange){w->ledger->copies.from, copies_in(arrived->value), .at = w->s->now};
}

/* Regions split between the two calls, so a hundredth of a copy is not counted. */
static int64_t percent_done(const PdView *pd, const CopyChange *change)
{
    int64_t copies = 0, step = change->to - change->from;

    EACH (store, pd->stores)
        if (store->state != STORE_TOMBSTONE && !pd_store_is_tiflash(store))
            copies += store->regions;
    int64_t left = (change->to * pd->regions - copies) * (step < 0 ? -1 : 1);
    if (left <= pd->regions / 100 || step == 0)
        return 100;
    return LEAST(MOST(100 - 100 * left / (pd->regions * (step < 0 ? -step : step)), 0), 99);
}

void plan_copy_change(ComponentPlan *w)
{
    const PdView *pd = &w->s->database.pd;
    CopyChange *change = &w->ledger->copies;

    if (!change->to)
        return;
    bool known = pd->answered[PD_STORES] && pd->answered[PD_REGION_COUNT] && pd->regions > 0 &&
                 pd->regions < INT32_MAX && w->s->leaders_known;
    int64_t percent = known ? percent_done(pd, change) : change->percent;
    if (percent > change->percent)
        *change = (CopyChange){change->from, change->to, percent, w->s->now};
    if (percent == 100) {
        note(w, REASON_MOVING, "the data has %" PRId64 " copies", change->to);
    } else if (w->s->unbootstrapped || (pd->answered[PD_REPLICATION] && pd->max_replicas != change->to)) {
        note(w, REASON_MOVING, "PD is no longer going to %" PRId64 " copies", change->to);
    } else if (held_for(w->s, change->at) >= 6 * w->s->settings->catch_up_timeout) {
        /* Tables with placement rules of their own never get that many. */
        note(w, REASON_MOVING, "the move to %" PRId64 " copies stands at %" PRId64 "%%, and is no longer followed",
             change->to, change->percent);
    } else {
        wait_for(w, REASON_MOVING, "PD is going from %" PRId64 " to %" PRId64 " copies of the data: %" PRId64 "%% done",
                 change->from, change->to, change->percent);
        return;
    }
    *change = (CopyChange){0};
}
