#include "rules/facts/store_count.h"

#include <inttypes.h>

#include "api/quorum.h"
#include "rules/facts/configs.h"
#include "rules/facts/members.h"
#include "rules/facts/past.h"
#include "tidb/servers.h"

bool takes_data(const Holder *holder)
{
    return !holder->leaves && holder->state == STORE_UP;
}

static bool dropped(const Edit *edit, int ordinal)
{
    return group_drops(&edit->group, ordinal, edit->new_size);
}

static void add_listed(StoreCount *tally, StoreStatuses stores, bool own)
{
    EACH (store, stores) {
        StoreState state = store_state_of(store);

        if (state != STORE_TOMBSTONE)
            PUSH(tally->holders,
                 (Holder){store->key, state, own,
                          .leaves = state == STORE_OFFLINE || (own && dropped(tally->edit, ordinal_of(store->pod)))});
    }
}

/* False if that PD knows none of the stores that status lists: it is another database's, or has lost its data. */
static bool add_live(StoreCount *tally, const Placement *live)
{
    const Edit *edit = tally->edit;
    Holders holders = {0};
    bool knows_us = group_status(&edit->group)->stores.count == 0, loses = false;

    EACH (room, live->stores) {
        const PdStore *store = &room->store;
        int ordinal = address_ordinal(edit->group.cluster, edit->id, store->address);

        knows_us |= ordinal >= 0;
        if (store->state == STORE_TOMBSTONE || pd_store_is_tiflash(store) != (edit->id == TIFLASH))
            continue;
        loses |= dropped(edit, ordinal);
        PUSH(holders, (Holder){text_format("%" PRIu64, store->id), store->state, ordinal >= 0,
                               store->state == STORE_OFFLINE || dropped(edit, ordinal), room});
    }
    if (knows_us)
        *tally = (StoreCount){edit, live, holders, .loses_store = loses};
    return knows_us;
}

/* A new value in the edit's own config has yet to reach PD, so it does not count. */
static void count_copies(StoreCount *tally, const Placement *asked)
{
    const TidbCluster *cluster = tally->edit->group.cluster;

    if (tally->edit->id == TIFLASH) {
        tally->copies = tally->live && asked->answered[PLACEMENT_RULES] ? asked->tiflash_copies : 0;
        tally->demand = text_format("PD's placement rules want %lld TiFlash copies of a table", tally->copies);
        return;
    }
    int64_t written = cluster ? written_max_replicas(cluster) : 0;
    const char *source = "the default of max-replicas";

    tally->copies = DEFAULT_MAX_REPLICAS;
    if (tally->live) {
        tally->copies = tally->live->max_replicas;
        source = "max-replicas, as PD has it now";
    } else if (written > 0) {
        tally->copies = written;
        source = "max-replicas in spec.pd.config";
    }
    tally->demand =
        text_format("PD keeps %lld %s of the data (%s)", tally->copies, tally->copies == 1 ? "copy" : "copies", source);
}

StoreCount store_count_of(const Edit *edit)
{
    const Facts *facts = &edit->change->facts;
    const Placement *asked = facts->placement;
    const ComponentStatus *status = group_status(&edit->group);
    StoreCount tally = {.edit = edit};

    if (!asked || !edit->group.cluster || !asked->answered[PLACEMENT_CONFIG] || !asked->answered[PLACEMENT_STORES] ||
        !add_live(&tally, asked)) {
        add_listed(&tally, status->stores, true);
        add_listed(&tally, status->peer_stores, false);
        tally.loses_store = !facts->cluster_absent && cluster_life(edit->change) != LIFE_NOT_STARTED &&
                            group_loses_store(&edit->group, edit->new_size);
    }
    count_copies(&tally, asked);
    EACH (holder, tally.holders) {
        tally.peers += !holder->own && !holder->leaves;
        tally.healthy += takes_data(holder);
    }
    return tally;
}

bool too_few(const StoreCount *tally)
{
    return !stores_hold_copies(tally->edit->new_replicas, tally->copies - tally->peers);
}

bool too_few_healthy(const StoreCount *tally)
{
    bool listed = tally->live || group_status(&tally->edit->group)->stores.count > 0;

    return listed && !stores_hold_copies(tally->healthy, tally->copies);
}

void each_scale_in(const Change *change, StoreCountCheck *check, Report *out)
{
    Edits edits = replica_edits(change, shrinks_stores);

    EACH (edit, edits) {
        StoreCount tally = store_count_of(edit);

        if (tally.loses_store)
            check(&tally, out);
    }
}

bool edit_shrinks_volumes(const Change *change, ComponentId id)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;

    return change->subject == ON_CLUSTER && before && after->spec.replace_claims && components[id].has_stores &&
           after->spec.component[id].present && cluster_life(change) != LIFE_NOT_STARTED &&
           store_volume_size(&after->spec.component[id], id) < store_volume_size(&before->spec.component[id], id);
}

size_t change_needs_placement(const Change *change)
{
    size_t queries = 0;

    if (change->deletes || (change->subject != ON_CLUSTER && change->subject != ON_SET))
        return 0;
    if (edit_moves_data(change) || edit_shrinks_volumes(change, TIKV) || edit_shrinks_volumes(change, TIFLASH))
        queries = PLACEMENT_STORES + 1;
    Edits edits = replica_edits(change, shrinks_stores);
    EACH (edit, edits)
        if (cluster_life(change) != LIFE_NOT_STARTED)
            queries = MOST(queries, (size_t)(edit->id == TIFLASH ? PLACEMENT_RULES : PLACEMENT_STORES) + 1);
    return queries;
}
