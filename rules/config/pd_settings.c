/* Settings that PD reads from its file only at its first start, and from then on keeps for itself. */
#include <inttypes.h>

#include "api/config/values.h"
#include "rules/facts/component_edit.h"
#include "rules/facts/configs.h"
#include "rules/facts/edits.h"
#include "rules/facts/past.h"

static void pd_setting_stored(const Change *change, Report *out)
{
    KeyChanges changes;

    if (!edited_keys(change, PD, &changes) || changes.count == 0 || cluster_life(change) != LIFE_STARTED)
        return;
    EACH (edited, changes) {
        if (edited->timing == AT_RESTART || (edited->timing == ONLINE && change->facts.reconciled))
            continue;
        Finding *finding =
            report(out, "spec.pd.config",
                   "changing %s from %s to %s has no effect, even after a restart: PD keeps the value that it stored.",
                   text_shorten(edited->key, 100), text_or(value_shown(edited->was), "unset"),
                   text_or(value_shown(edited->now), "unset"));
        if (change->facts.reconciled && !edited->now && edited->row && edited->row->timing == ONLINE)
            finding->fix = "Write the value that you want, and tidegate sends it.";
    }
}

/* The copies and places that an edit asks for. What it leaves alone is as PD has it, or else as the spec does. */
static CopyWish wish_of(const Config *before, const Config *after, const Placement *live)
{
    CopyWish wish = {(int64_t)LEAST(MOST(effective_number(after, KEY_MAX_REPLICAS), 0), INT32_MAX),
                     text_split(effective_text(after, KEY_LOCATION_LABELS), ','),
                     effective_text(after, KEY_ISOLATION_LEVEL)};

    if (live && text_equal(effective_text(before, KEY_MAX_REPLICAS), effective_text(after, KEY_MAX_REPLICAS)))
        wish.copies = live->max_replicas;
    if (live && text_equal(effective_text(before, KEY_ISOLATION_LEVEL), wish.isolation_level))
        wish.isolation_level = live->isolation_level;
    if (live && text_equal(effective_text(before, KEY_LOCATION_LABELS), effective_text(after, KEY_LOCATION_LABELS)))
        wish.location_labels = live->location_labels;
    return wish;
}

/* Stores that are being added, or that have yet to get new labels, are the reconciler's to wait for. */
static const char *live_obstacle(const Change *change, const Placement *live, CopyWish wish)
{
    bool adds = change->after.cluster->spec.component[TIKV].replicas >
                (int64_t)change->before.cluster->status.component[TIKV].stores.count;

    if (!text_equal(texts_join(wish.location_labels, ","), texts_join(live->location_labels, ",")))
        wish.isolation_level = NULL;
    return adds ? NULL : copies_obstacle(live, wish);
}

static void judge_copies(const Change *change, Report *out, int64_t was, CopyWish wish, const Placement *live)
{
    const TidbCluster *cluster = change->after.cluster;
    int64_t has = live ? live->max_replicas : was, stores = cluster->spec.component[TIKV].replicas;
    const char *edit = text_format("max-replicas cannot go from %" PRId64 " to %" PRId64, was, wish.copies);
    const char *obstacle = live ? live_obstacle(change, live, wish) : NULL;

    EACH (store, change->before.cluster->status.component[TIKV].peer_stores)
        stores += !text_equal(store->state, "Tombstone");
    if (lowers_unawares(was, wish.copies, has)) {
        report(out, "spec.pd.config", "%s: PD has %" PRId64 " now, so that would take copies away.", edit, has)->fix =
            text_format("Set it to %" PRId64 " first, and lower it from there.", has);
    } else if (obstacle) {
        report(out, "spec.pd.config", "%s: %s.", wish.copies != has ? edit : "isolation-level cannot change", obstacle);
    } else if (wish.copies > has && stores < wish.copies) {
        Finding *finding =
            report(out, "spec.pd.config", "%s: there would be only %" PRId64 " TiKV stores.", edit, stores);

        if (cluster_joins(cluster) || cluster_life(change) == LIFE_UNKNOWN)
            only_warn(finding, "Not all stores may be known, so this is only a warning.");
    } else if (wish.copies < has) {
        Finding *finding =
            report(out, "spec.pd.config",
                   "max-replicas goes from %" PRId64 " to %" PRId64 ", so PD deletes copies of all data, which "
                   "then outlives the loss of %" PRId64 " of its stores.",
                   has, wish.copies, (wish.copies - 1) / 2);
        finding->level = LEVEL_WARN;
        finding->fix = "The condition Progressing shows how far it is.";
    }
}

static void copies_changed(const Change *change, Report *out)
{
    const Placement *asked = change->facts.placement;
    const Placement *live =
        asked && asked->answered[PLACEMENT_CONFIG] && asked->answered[PLACEMENT_STORES] ? asked : NULL;
    Config before, after;

    if (!edit_moves_data(change) || !config_in(change->before.cluster, PD, &before) ||
        !config_in(change->after.cluster, PD, &after))
        return;
    CopyWish wish = wish_of(&before, &after, live);
    if (wish.copies > 0)
        judge_copies(change, out, wish_of(&before, &before, NULL).copies, wish, live);
}

static const Rule rules[] = {
    {
        .id = "pd-setting-stored",
        .level = LEVEL_WARN,
        .summary = "An edit of a setting that PD stores does not reach a PD that has started.",
        .fix = "Change it with `pd-ctl config set`, or with SET CONFIG in SQL.",
        .check = {[ON_CLUSTER] = pd_setting_stored},
    },
    {
        .id = "copies-changed",
        .level = LEVEL_DENY,
        .summary = "The stores cannot hold a new max-replicas or isolation-level, or PD has more copies than the spec "
                   "knew of. Fewer copies on purpose is a warning.",
        .fix = "Add stores or room first.",
        .check = {[ON_CLUSTER] = copies_changed},
        .binding = true,
    },
};

const RuleTable pd_setting_rules = {rules, COUNT(rules)};
