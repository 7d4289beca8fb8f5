#include "reconcile/ledger_store.h"

#include "reconcile/observe/ledger_parts.h"
#include "reconcile/render/render.h"

const char *ledger_change(const Snapshot *snapshot, const Ledger *next)
{
    const ConfigMap *stored = snapshot->inventory.ledger;
    const char *before = next->format ? ledger_joined(stored, snapshot->inventory.config_maps) : NULL;
    const char *text = next->format ? ledger_update(before, &snapshot->ledger, next) : NULL;

    if (!stored || !meta_controller(&stored->meta) || !text_equal(text, before))
        return text;

    /* Without these labels no cache holds it, and every pass would have to read it. */
    bool watched_for = text_equal(pairs_get(stored->meta.labels, LABEL_NAME), APP_NAME) &&
                       text_equal(pairs_get(stored->meta.labels, LABEL_MANAGED_BY), APP_MANAGER);
    return watched_for ? NULL : text;
}

static ApiReply store_whole(Outside *outside, const Snapshot *snapshot, const char *text)
{
    const ConfigMap *stored = snapshot->inventory.ledger;
    const Meta *meta = &snapshot->cluster->meta;
    cJSON *body = render_ledger(snapshot->cluster, text);

    if (!stored)
        return api_create(outside, &config_map_kind, meta->namespace, body);
    cJSON *metadata = TREE_AT(body, "metadata");
    tree_set(metadata, "resourceVersion", STR(stored->meta.resource_version));
    tree_set(metadata, "annotations", tree_unless_empty(tree_from_pairs(stored->meta.annotations)));
    tree_set(metadata, "labels", tree_merge(tree_from_pairs(stored->meta.labels), TREE_AT(metadata, "labels")));
    return api_replace(outside, &config_map_kind, meta->namespace, stored->meta.name, body);
}

static ApiReply store_part(Outside *outside, const TidbCluster *cluster, Pair part)
{
    cJSON *body = render_ledger(cluster, "");

    tree_merge(body,
               OBJ({"metadata", OBJ({"name", STR(part.key)}, {"labels", OBJ({LABEL_COMPONENT, STR(LEDGER_PART)})})}));
    tree_set(body, "data", OBJ({LEDGER_PART, STR(part.value)}));
    return api_create(outside, &config_map_kind, cluster->meta.namespace, body);
}

/* One that is missed goes at the next write. */
static void delete_other_parts(Outside *outside, const Snapshot *snapshot, Pairs parts)
{
    const Meta *cluster = &snapshot->cluster->meta;

    EACH (object, snapshot->inventory.config_maps) {
        const Meta *map = *object;

        if (text_equal(map->component, LEDGER_PART) && is_child_of(cluster, map) && !pairs_get(parts, map->name))
            api_delete(outside, &config_map_kind, cluster->namespace, map->name, (DeleteOptions){.uid = map->uid});
    }
}

StepOutcome store_ledger(Outside *outside, const Snapshot *snapshot, const char *text)
{
    Texts stored = ledger_part_names(snapshot->inventory.ledger);
    Pairs parts = {0};

    text = ledger_split(snapshot->cluster->meta.name, text, &parts);
    EACH (part, parts) {
        ApiReply reply = texts_have(stored, part->key) ? (ApiReply){.outcome = API_OK}
                                                       : store_part(outside, snapshot->cluster, *part);

        if (reply.outcome != API_OK && reply.outcome != API_EXISTS)
            return outcome_of_reply(reply);
    }
    StepOutcome outcome = outcome_of_reply(store_whole(outside, snapshot, text));
    if (outcome.result == ACT_DONE)
        delete_other_parts(outside, snapshot, parts);
    return outcome;
}
