#include "reconcile/handover/release.h"

#include <inttypes.h>

#include "api/canary.h"
#include "api/conditions.h"
#include "api/ownership.h"
#include "reconcile/children/takeover.h"
#include "reconcile/config/online.h"
#include "reconcile/member/leaders.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/sets.h"
#include "reconcile/steps/steps.h"

#define REASON "Releasing"

static bool release_requested(const Snapshot *s)
{
    return text_equal(pairs_get(s->cluster->meta.annotations, ANNOTATION_RELEASE), RELEASE_REQUESTED);
}

static bool has_our_mark(const StatefulSet *set)
{
    return set && pairs_get(set->meta.annotations, ANNOTATION_WRITTEN);
}

static bool revisions_agree(const StatefulSet *set)
{
    return set->status.observed_generation >= set->meta.generation &&
           text_equal(set->status.current_revision, set->status.update_revision);
}

/* TiDB Operator keeps Ready up to date, but would leave the others as they are for ever. */
static cJSON *conditions_to_keep(const Snapshot *s)
{
    static const char *own[] = {OWN_CONDITIONS};
    cJSON *kept = cJSON_CreateArray();

    JSON_EACH (condition, json_get(s->cluster->status.source, "conditions")) {
        const char *type = json_text(json_get(condition.value, "type"));

        if (text_equal(type, CONDITION_READY) ? !json_is(json_get(condition.value, "reason"), "NotManaged")
                                              : !texts_have((Texts){.items = own, .count = COUNT(own)}, type))
            tree_append(kept, tree_from(condition.value));
    }
    return kept;
}

static Step *end_ownership(const Snapshot *s, Plan *plan)
{
    cJSON *patch = OBJ({"metadata", OBJ({"annotations", OBJ({ANNOTATION_RELEASE, STR(RELEASE_DONE)})})},
                       {"status", OBJ({"conditions", conditions_to_keep(s)})});

    plan->leaves = true;
    return patch_object(
        &(ComponentPlan){.s = s, .plan = plan}, &cluster_kind, &s->cluster->meta, patch, "Released",
        "tidegate no longer reconciles this cluster. To take it back, remove the annotation " ANNOTATION_RELEASE);
}

/* One whose ledger was lost still has our sets, and is adopted again so that they can be handed over. */
bool plan_release_of_unadopted(const Snapshot *s, Plan *plan)
{
    if (!release_requested(s) || s->inventory.ledger)
        return false;
    EACH_COMPONENT (id)
        if (has_our_mark(s->group[id].set))
            return false;
    end_ownership(s, plan);
    return true;
}

/* What the next operator would not know how to finish, or NULL. */
static const char *unfinished(const ComponentPlan *w)
{
    const ComponentLedger *ledger = w->ledger;
    const StatefulSet *set = w->group->set;

    if (!ledger->present || (ledger->suspended && !set && !w->plan->ledger.tls_switch.allowed))
        return NULL;
    if (!set || set->meta.deleted_at || set->status.observed_generation < set->meta.generation ||
        (!w->frozen && !w->set_current))
        return "its StatefulSet is being updated";
    if (!w->frozen && w->template_pending)
        return "it has yet to get the template that the spec asks for";
    EACH_MEMBER (member, w)
        if (member->outdated)
            return text_format("%s is outdated (%s)%s", member->name, rollout_progress(w),
                               w->frozen ? ", and stays so while the cluster is paused" : "");
    if (ledger->restart.pod || w->stopping.count > 0)
        return text_format("%s is restarting", w->stopping.count ? w->stopping.items[0] : ledger->restart.pod);
    if (w->id == TIKV && w->plan->ledger.rejoin.stage != REJOIN_NONE && w->plan->ledger.rejoin.stage != REJOIN_DONE)
        return "the restarts after pd-recover are not over";
    if (!w->frozen && sends_config(ledger))
        return "an edit of its config is being sent to its servers";
    if (w->id == PD && w->plan->ledger.tls_switch.allowed)
        return "TLS is being turned on or off";
    if (!w->frozen && ledger->spares)
        return "its members are getting new volumes";
    if (ledger->replacement.pod)
        return text_format("the volumes of %s are being replaced", ledger->replacement.pod);
    if (!w->frozen && (wanted_count(w) != ledger->replicas || ledger->removing.count > 0))
        return "it is being scaled";
    /* Kubernetes moves currentRevision only when every Pod is Ready. */
    for (int ordinal = 0; ordinal < ledger->replicas && !revisions_agree(set); ordinal++) {
        const Member *member = member_at(w->s, w->id, ordinal);

        if (!member->pod || !pod_ready(member->pod))
            return trouble_of(w, member);
    }
    return NULL;
}

void plan_release_request(ComponentPlan *all)
{
    const char *asked = cluster_annotation(all, ANNOTATION_RELEASE);
    Ledger *ledger = &all->plan->ledger;
    size_t steps = all->plan->steps.count;

    if (!release_requested(all->s)) {
        if (asked && !text_equal(asked, RELEASE_DONE))
            blocked(all, "InvalidAnnotation",
                    "the annotation " ANNOTATION_RELEASE " must be " RELEASE_REQUESTED
                    ", not \"%s\". Correct or remove it",
                    text_shorten(asked, 100));
        return;
    }
    EACH_COMPONENT (id) {
        const char *obstacle = unfinished(&all[id]);

        if (obstacle)
            wait_for(all, REASON, "the release waits for %s: %s", all[id].title, obstacle);
    }
    if (ledger->ddl_paused)
        wait_for(all, REASON, "the release waits for a TiDB that serves, to resume user DDL");
    if (ledger->inherits && !all[PD].ledger->suspended)
        wait_for(all, REASON, "the release waits for PD's list of evictions: %s", pd_trouble(all->s));
    ledger->releasing = all->plan->steps.count == steps;
    if (ledger->releasing)
        note(all, REASON, "every Pod is current, so the cluster is being handed over");
}

/* With any higher partition, a Pod lost before currentRevision has moved would return on the old template. */
static void return_set(ComponentPlan *w, const StatefulSet *set)
{
    cJSON *strategy = OBJ({"type", STR("RollingUpdate")}, {"rollingUpdate", OBJ({"partition", INT(0)})});
    cJSON *applied = TREE_AT(render_set(w->s->cluster, w->id, w->ledger), "spec");

    tree_set(applied, "updateStrategy", tree_copy(strategy));
    tree_set(applied, "template", RAW(set->template));
    tree_set(applied, "replicas", INT(int_or(set->replicas, 1)));
    cJSON *annotations =
        OBJ({ANNOTATION_UPSTREAM_APPLIED, STR(tree_print(applied))}, {ANNOTATION_INPUTS, cJSON_CreateNull()},
            {ANNOTATION_WRITTEN, cJSON_CreateNull()}, {ANNOTATION_HELD_IMAGES, cJSON_CreateNull()});
    Step *step = replace_child(
        w, &stateful_set_kind, &set->meta,
        OBJ({"metadata", OBJ({"annotations", annotations})}, {"spec", OBJ({"updateStrategy", strategy})}));
    step->reason = REASON;
    step->message = text_format("returning the StatefulSet %s to RollingUpdate", set->meta.name);
}

/* TiDB Operator restarts a component whose script is not its own. Its script fits only the template that came with it.
 */
static void return_script(ComponentPlan *w)
{
    const ConfigMap *map = object_named(w->s->inventory.config_maps, w->ledger->current.config_map);
    const char *script = map ? pairs_get(map->data, UPSTREAM_SCRIPT_KEY) : NULL;

    if (script)
        replace_child(w, &config_map_kind, &map->meta,
                      OBJ({"data", OBJ({SCRIPT_KEY, w->ledger->current.adopted ? STR(script) : NULL},
                                       {UPSTREAM_SCRIPT_KEY, cJSON_CreateNull()})}));
}

static void hand_over(ComponentPlan *w)
{
    const StatefulSet *set = w->group->set;

    if (set && has_our_mark(set))
        return_set(w, set);
    else if (set && !revisions_agree(set))
        wait_for(w, REASON,
                 "waiting for the StatefulSet %s to make %s its currentRevision, which needs every Pod Ready",
                 set->meta.name, text_or(set->status.update_revision, "its template"));
    return_script(w);
    remove_child(w, &budget_kind, object_named(w->s->inventory.budgets, budget_name(w->s->cluster, w->id)),
                 "the cluster is being released");
}

/* Between two plans a Pod can be lost or a set edited. RollingUpdate would then restart Pods with no gate. */
static bool still_at_rest(const ComponentPlan *all)
{
    EACH_COMPONENT (id)
        EACH_MEMBER (member, &all[id])
            if (has_our_mark(all[id].group->set) &&
                (member->outdated || (!all[id].frozen && !set_is_current(&all[id]))))
                return false;
    return true;
}

bool plan_handover(ComponentPlan *all)
{
    const Snapshot *s = all->s;
    Plan *plan = all->plan;
    size_t steps = plan->steps.count;

    plan->ledger.releasing &= release_requested(s) && still_at_rest(all);
    if (!plan->ledger.releasing)
        return false;
    if (!all[PD].ledger->suspended)
        plan_evictions(&all[TIKV]);
    EACH_COMPONENT (id)
        if (all[id].ledger->present)
            hand_over(&all[id]);
    if (plan->steps.count > steps || s->ledger.evictions.count > plan->ledger.evictions.count)
        return true;
    delete_object(all, &config_map_kind, &s->inventory.ledger->meta, REASON,
                  "deleting the ledger, which would be out of date if the cluster came back");
    end_ownership(s, plan)->chained = true;
    return true;
}
