#include "reconcile/handover/adoption.h"

#include "base/encode.h"
#include "reconcile/children/takeover.h"
#include "reconcile/children/template.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/order.h"
#include "reconcile/safety/sets.h"
#include "reconcile/steps/steps.h"
#include "tidb/servers.h"

#define ANNOTATION_UPSTREAM_DDL_PAUSED "tidb.pingcap.com/smooth-upgrade-ddl-paused"

static const char *mounted_config_map(const StatefulSet *set)
{
    EACH (volume, set->pod.volumes)
        if (text_equal(volume->name, "config") && volume->config_map)
            return volume->config_map;
    return set->meta.name;
}

static bool user_made_config_map(const ComponentPlan *w, const char *name)
{
    const ConfigMap *map = object_named(w->s->inventory.config_maps, name);

    return map && !json_present(w->spec->config) && !meta_controller(&map->meta) &&
           !pairs_get(map->meta.annotations, ANNOTATION_INPUTS) && text_equal(name, set_name(w->s->cluster, w->id));
}

static void adopt_config(const ComponentPlan *w, Rendering *rendering)
{
    const ConfigMap *map = object_named(w->s->inventory.config_maps, rendering->config_map);
    const char *text = map ? config_in_data(w->id, map->data) : NULL;
    const char *noted = map && !rendering->adopted ? pairs_get(map->meta.annotations, ANNOTATION_INPUTS) : NULL;
    Toml *config;

    if (user_made_config_map(w, rendering->config_map)) {
        rendering->config_inputs = USERS_CONFIG;
        return;
    }
    rendering->script = render_script(w->s->cluster, w->id);
    rendering->config = text;
    bool readable = spec_config(w->spec, w->id, &config, NULL);
    const char *inputs = readable ? digest(normal_config(w->id, config)) : NULL;

    if (text && (noted ? !text_equal(noted, inputs) : !config_follows_spec(w, text))) {
        rendering->config_inputs = noted ? noted : digest(text);
        w->ledger->file_behind = true;
    } else if (readable) {
        /* Our own file may have been edited since we wrote it. */
        rendering->config_inputs = inputs;
        rendering->config = text && !noted ? text : render_config(w->s->cluster, w->id, config);
    }
}

/* TiDB Operator had the cluster for a time without a release, so the entry is older than the set. */
static bool upstream_wrote_since(const ComponentPlan *w, const StatefulSet *set)
{
    const ComponentLedger *ledger = w->ledger;

    return set && pairs_get(set->meta.annotations, ANNOTATION_UPSTREAM_GENERATION) && !set_is_as_written(set) &&
           set->meta.generation != ledger->current.adopted && set->meta.generation != ledger->previous.adopted;
}

/* A set with no entry keeps its template, so adopting it restarts nothing. */
static void adopt_set(ComponentPlan *w, const StatefulSet *set)
{
    const TidbCluster *cluster = w->s->cluster;
    const ComponentStatus *status = &cluster->status.component[w->id];
    const char *inputs = upstream_wrote_since(w, set) ? NULL : pairs_get(set->meta.annotations, ANNOTATION_INPUTS);
    ComponentLedger *ledger = w->ledger;

    *ledger = (ComponentLedger){
        .present = true,
        .replicas = LEAST(int_or(set->replicas, 1), REPLICAS_LIMIT),
        .current = {.image = pod_spec_image(&set->pod, components[w->id].name),
                    .template = set->template,
                    .config_map = mounted_config_map(set),
                    .adopted = inputs ? 0 : MOST(set->meta.generation, 1)},
        .claims = set->claims,
        .pod_management = set->pod_management,
        .started_version = ledger->started_version,
        .failover_uid = status->failover_uid,
    };
    UNSHARE(ledger->claims);
    if (inputs && set_is_as_written(set))
        ledger->current.inputs = inputs;
    else if (!inputs && template_follows_spec(w, set))
        ledger->current.inputs = template_inputs(cluster, w->id);
    adopt_config(w, &ledger->current);
    EACH (failure, status->failures)
        if (w->id != PD || failure->deleted)
            PUSH(ledger->failures, (Failure){text_or(failure->pod, failure->key), failure->id, failure->created_at,
                                             ordinal_of(text_or(failure->pod, failure->key)) >= w->spec->replicas});
    note(w, "Adopted", "taking over the StatefulSet %s as it runs", set->meta.name);
}

/* Claims that are in use prove that the cluster has run, and their members must all come back. */
static int64_t first_count(const ComponentPlan *w)
{
    int64_t count = 0;

    EACH_MEMBER (member, w)
        if (member->pod || (member->data && !claim_marked(member->data) && claim_identity(member->data)))
            count = member->ordinal + 1;
    /* An ordinal that a scale-in left is added by a scale-out, which empties it first. */
    for (; count < w->spec->replicas; count++) {
        const Claim *data = member_at(w->s, w->id, (int)count)->data;

        if (data && claim_marked(data) && (count > 0 || w->id != PD))
            break;
    }
    return count;
}

bool plan_adoption(ComponentPlan *w)
{
    const StatefulSet *set = w->group->set;

    if ((w->ledger->present && !upstream_wrote_since(w, set)) || !w->spec->present)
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
    /* Its script may call TiDB Operator's discovery for an empty disk, so it serves only a cluster that has run. */
    if (w->s->claimed_id && user_made_config_map(w, set_name(w->s->cluster, w->id)))
        ledger->current = (Rendering){.config_inputs = USERS_CONFIG};
    plan_template(w);
    ledger->present = ledger->current.template.at != NULL;
    return ledger->present;
}

/* Whoever ran the cluster before this ledger may have been in the middle of something. */
static bool earlier_work_possible(const ComponentPlan *w)
{
    const StatefulSet *set = w->group->set;

    if (!set)
        return w->spec->present && w->s->claimed_id != 0;
    EACH_MEMBER (member, w)
        if (member->outdated || request_on(member, "evictLeaderBeginTime") ||
            request_on(member, ANNOTATION_EVICT_LEADER))
            return true;
    /* The last Pod of an upgrade comes back without that annotation, and its eviction is still there. */
    return pairs_get(set->meta.annotations, ANNOTATION_INPUTS) || int_or(set->replicas, 1) != w->spec->replicas ||
           !text_equal(set->status.current_revision, set->status.update_revision) ||
           !text_equal(text_or(w->s->cluster->status.component[w->id].phase, "Normal"), "Normal");
}

static bool ddl_may_be_paused(const Snapshot *s)
{
    const StatefulSet *set = s->group[TIDB].set;

    if (pairs_get(s->cluster->meta.annotations, ANNOTATION_UPSTREAM_DDL_PAUSED))
        return true;
    return (set ? pairs_get(set->meta.annotations, ANNOTATION_INPUTS) != NULL : s->claimed_id != 0) &&
           tidb_pauses_ddl(version_parse(image_tag(component_image(s->cluster, TIDB))));
}

/* PD records no owner for an eviction or a removal. Without this, one that was under way would stay for ever. */
void plan_inheritance(ComponentPlan *tikv)
{
    const Snapshot *s = tikv->s;
    Ledger *ledger = &tikv->plan->ledger;
    bool taking_over = !s->ledger.format;

    EACH_COMPONENT (id)
        taking_over |= tikv->all[id].spec->present && upstream_wrote_since(&tikv->all[id], s->group[id].set);
    if (taking_over) {
        ledger->inherits |= earlier_work_possible(tikv) || earlier_work_possible(&tikv->all[TIFLASH]);
        ledger->ddl_paused |= ddl_may_be_paused(s);
        return;
    }
    if (!ledger->inherits || (tikv->spec->present && !tikv->ledger->present) || !tikv->group->known ||
        !(s->pd_prepared || s->unbootstrapped))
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
