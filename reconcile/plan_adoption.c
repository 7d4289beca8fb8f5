/* A component's first entry in the ledger, and its last. */
#include "base/encode.h"
#include "reconcile/planner.h"
#include "tidb/servers.h"

#define ANNOTATION_STOCK_DDL_PAUSED "tidb.pingcap.com/smooth-upgrade-ddl-paused"

static const char *mounted_config_map(const StatefulSet *set)
{
    EACH (volume, set->pod.volumes)
        if (text_equal(volume->name, "config") && volume->config_map)
            return volume->config_map;
    return set->meta.name;
}

static void adopt_config(const Work *w, Rendering *rendering)
{
    const ConfigMap *map = object_named(w->s->inventory.config_maps, rendering->config_map);
    const char *text = map ? config_in_data(w->id, map->data) : NULL;
    Toml *config;

    rendering->script = render_script(w->s->cluster, w->id);
    if (text) {
        rendering->config = text;
        rendering->config_inputs = pairs_get(map->meta.annotations, ANNOTATION_INPUTS);
        if (!rendering->config_inputs)
            rendering->config_inputs = config_inputs_behind(w->s->cluster, w->id, text);
    } else if (spec_config(w->spec, w->id, &config, NULL)) {
        rendering->config_inputs = digest(normal_config(w->id, config));
        rendering->config = render_config(w->s->cluster, w->id, config);
    }
}

/* A set with no entry keeps its template, so adopting it restarts nothing. */
static void adopt_set(Work *w, const StatefulSet *set)
{
    const TidbCluster *cluster = w->s->cluster;
    const ComponentStatus *status = &cluster->status.component[w->id];
    const char *inputs = pairs_get(set->meta.annotations, ANNOTATION_INPUTS);
    ComponentLedger *ledger = w->ledger;

    *ledger = (ComponentLedger){
        .present = true,
        .replicas = LEAST(int_or(set->replicas, 1), REPLICAS_LIMIT),
        .current = {.image = pod_spec_image(&set->pod, components[w->id].name),
                    .template = set->template,
                    .config_map = mounted_config_map(set)},
        .claims = set->claims,
        .pod_management = set->pod_management,
        .failover_uid = status->failover_uid,
    };
    UNSHARE(ledger->claims);
    if (inputs && set_is_as_written(set))
        ledger->current.inputs = inputs;
    else if (!inputs && text_equal(ledger->current.image, component_image(cluster, w->id)))
        ledger->current.inputs = template_inputs(cluster, w->id);
    adopt_config(w, &ledger->current);
    EACH (failure, status->failures)
        if (w->id != PD || failure->deleted)
            PUSH(ledger->failures, (Failure){text_or(failure->pod, failure->key), failure->id, failure->created_at,
                                             ordinal_of(text_or(failure->pod, failure->key)) >= w->spec->replicas});
    note(w, "Adopted", "taking over the StatefulSet %s as it runs", set->meta.name);
}

/* Claims that are in use prove that the cluster has run, and their members must all come back. */
static int64_t first_count(const Work *w)
{
    int64_t count = w->spec->replicas;

    EACH_MEMBER (member, w)
        if (member->pod || (member->data && !claim_marked(member->data) && claim_identity(member->data)))
            count = MOST(count, member->ordinal + 1);
    return count;
}

bool plan_adoption(Work *w)
{
    const StatefulSet *set = w->group->set;

    if (w->ledger->present || !w->spec->present)
        return w->ledger->present;
    if (set && set->template.at) {
        adopt_set(w, set);
        return true;
    }
    if (w->frozen || w->spec->pod.suspended)
        return false;
    const char *obstacle = start_obstacle(w);
    if (obstacle) {
        wait_for(w, "StartingInOrder", "%s waits to be created: %s", w->title, obstacle);
        return false;
    }
    ComponentLedger *ledger = w->ledger;
    ledger->replicas = first_count(w);
    ledger->claims = wanted_claims(w->s->cluster, w->id);
    plan_template(w);
    ledger->present = ledger->current.template.at != NULL;
    return ledger->present;
}

/* Whoever ran the cluster before this ledger may have been in the middle of something. */
static bool earlier_work_possible(const Snapshot *s)
{
    const StatefulSet *set = s->group[TIKV].set;

    if (!set)
        return s->claimed_id != 0;
    EACH (member, s->group[TIKV].members)
        if (member->outdated || (member->pod && pairs_get(member->pod->meta.annotations, "evictLeaderBeginTime")))
            return true;
    return pairs_get(set->meta.annotations, ANNOTATION_INPUTS) ||
           int_or(set->replicas, 1) != s->cluster->spec.component[TIKV].replicas;
}

static bool ddl_may_be_paused(const Snapshot *s)
{
    const StatefulSet *set = s->group[TIDB].set;

    if (pairs_get(s->cluster->meta.annotations, ANNOTATION_STOCK_DDL_PAUSED))
        return true;
    return (set ? pairs_get(set->meta.annotations, ANNOTATION_INPUTS) != NULL : s->claimed_id != 0) &&
           tidb_pauses_ddl(version_parse(image_tag(component_image(s->cluster, TIDB))));
}

/* PD records no owner for an eviction or a removal. Without this, one that was under way would stay for ever. */
void plan_inheritance(Work *tikv)
{
    const Snapshot *s = tikv->s;
    Ledger *ledger = &tikv->plan->ledger;

    if (!s->ledger.format) {
        ledger->inherits = earlier_work_possible(s);
        ledger->ddl_paused = ddl_may_be_paused(s);
    }
    if (!ledger->inherits || (tikv->spec->present && !tikv->ledger->present) || !tikv->group->known ||
        !(s->pd_prepared || s->database.pd.never_bootstrapped))
        return;
    EACH (store, s->database.pd.stores) {
        ComponentId id = pd_store_is_tiflash(store) ? TIFLASH : TIKV;
        Ids *removing = &ledger->component[id].removing;

        if (address_ordinal(s->cluster, id, store->address) < 0)
            continue;
        if (ids_have(s->database.pd.evicted, store->id) && !ids_have(ledger->evictions, store->id))
            PUSH(ledger->evictions, store->id);
        if (store->state == STORE_OFFLINE && !ids_have(*removing, store->id))
            PUSH(*removing, store->id);
    }
    ledger->inherits = false;
}

void plan_removal_of_component(Work *w)
{
    const Snapshot *s = w->s;
    const StatefulSet *set = w->group->set;
    const char *name = components[w->id].name;

    if (!w->ledger->present)
        return;
    if (components[w->id].holds_data && w->ledger->replicas > 0) {
        w->frozen = true;
        blocked(w, "SectionRemoved", "spec.%s is gone, but %s holds data and keeps running. Put the section back", name,
                w->title);
        return;
    }
    /* The entry goes last, so that a pass that dies halfway is taken up again. */
    size_t steps = w->plan->steps.count;
    const char *why = text_format("spec.%s was removed", name);
    remove_child(w, &stateful_set_kind, (const Meta *)set, why);
    remove_child(w, &budget_kind, object_named(s->inventory.budgets, budget_name(s->cluster, w->id)), why);
    for (ServiceRole role = SERVICE_PEER; role < SERVICE_ROLE_COUNT; role++)
        remove_child(w, &service_kind, object_named(s->inventory.services, service_name(s->cluster, w->id, role)), why);
    EACH (map, s->inventory.config_maps)
        if (text_equal(pairs_get(((const Meta *)*map)->labels, LABEL_COMPONENT), name))
            remove_child(w, &config_map_kind, *map, why);
    if (w->plan->steps.count == steps)
        *w->ledger = (ComponentLedger){0};
    w->removed = true;
}
