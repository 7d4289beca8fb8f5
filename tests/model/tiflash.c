/*
 * TiFlash: a store that holds learners only, so it never leads and never votes. The user's tables want one copy each
 * of COPIED_REGIONS regions. They are counted, not placed: PD's lists of regions do not show them.
 */
#include "tests/model/replies.h"

enum { COPIED_REGIONS = 6 };

void model_copy_to_tiflash(Model *model, bool wanted)
{
    if (model->tiflash_unwanted != wanted)
        return;
    model->tiflash_unwanted = !wanted;
    EACH (cluster, model->clusters)
        (*cluster)->round_due = LEAST((*cluster)->round_due, model->now + model->periods.schedule);
}

/* One copy moves in a round. One with nowhere to go stays, and keeps its store Offline. */
bool model_place_learners(const Model *model, ModelCluster *cluster)
{
    Store *from = NULL, *to = NULL, *fullest = NULL;
    int placed = 0;

    EACH (known, cluster->stores) {
        Store *store = *known;

        if (!store->tiflash)
            continue;
        placed += store->learners;
        if (store->learners && (model->tiflash_unwanted || model_must_leave(model, cluster, store)))
            from = store;
        if (store->state != MODEL_STORE_UP || !store_current(store) || !store->has_statistics)
            continue;
        to = !to || store->learners < to->learners ? store : to;
        fullest = !fullest || store->learners > fullest->learners ? store : fullest;
    }
    if (model->tiflash_unwanted || !cluster->replication.placement_rules)
        to = NULL;
    if (to && !from && fullest->learners > to->learners + 1)
        from = fullest;
    if (from ? !to && !model->tiflash_unwanted : !to || placed >= COPIED_REGIONS)
        return false;
    if (from)
        from->learners--;
    if (to)
        to->learners++;
    return true;
}

/* PD shows the store as Up well before it can answer a query. */
static const char *store_status(const Model *model, const Server *server)
{
    if (server->process.draining)
        return "Stopping";
    if (!server->beats)
        return "Idle";
    return model->now < server->ready_at || server->store->catching_up ? "Ready" : "Running";
}

ModelReply model_tiflash_answer(Model *model, Server *server, const char *method, const char *target, const char *body)
{
    (void)body;
    if (text_equal(method, "GET") && text_equal(target, "/tiflash/store-status"))
        return reply_as(200, "", store_status(model, server));
    return reply_as(404, "", "path not found");
}
