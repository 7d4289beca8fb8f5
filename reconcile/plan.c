#include "reconcile/plan.h"

#include <inttypes.h>

#include "api/backup/unfinished.h"
#include "reconcile/children/children.h"
#include "reconcile/children/immutable.h"
#include "reconcile/children/labels.h"
#include "reconcile/children/password.h"
#include "reconcile/children/placement.h"
#include "reconcile/children/takeover.h"
#include "reconcile/children/template.h"
#include "reconcile/config/drift.h"
#include "reconcile/config/missed.h"
#include "reconcile/config/online.h"
#include "reconcile/handover/adoption.h"
#include "reconcile/handover/release.h"
#include "reconcile/member/captures.h"
#include "reconcile/member/ddl.h"
#include "reconcile/member/leaders.h"
#include "reconcile/member/pd_leader.h"
#include "reconcile/member/remove.h"
#include "reconcile/observe/recovery.h"
#include "reconcile/operation/canary.h"
#include "reconcile/operation/failover.h"
#include "reconcile/operation/new_volumes.h"
#include "reconcile/operation/pd.h"
#include "reconcile/operation/recovery.h"
#include "reconcile/operation/rejoin.h"
#include "reconcile/operation/removal.h"
#include "reconcile/operation/replace.h"
#include "reconcile/operation/restart.h"
#include "reconcile/operation/scale.h"
#include "reconcile/operation/suspend.h"
#include "reconcile/operation/tls.h"
#include "reconcile/operation/volumes.h"
#include "reconcile/safety/bootstrap.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/sets.h"
#include "reconcile/safety/turn.h"
#include "reconcile/steps/steps.h"

static bool belongs_to_another(const Snapshot *s, const Meta *meta)
{
    const Owner *owner = meta ? meta_controller(meta) : NULL;

    return owner && !text_equal(owner->uid, s->cluster->meta.uid);
}

/* The Service of a new PD would also select the other cluster's, and lead new stores into it. */
static const char *ledger_with_same_selectors(const Snapshot *s)
{
    if (s->inventory.ledger || s->group[PD].set || cluster_joins(s->cluster))
        return NULL;
    EACH (map, s->inventory.config_maps)
        if (text_equal(pairs_get(((const Meta *)*map)->labels, LABEL_COMPONENT), "ledger") &&
            !text_equal(((const Meta *)*map)->name, ledger_name(s->cluster->meta.name)))
            return ((const Meta *)*map)->name;
    return NULL;
}

/* Whether the ledger and the sets are ours to write. */
static bool take_charge(const Snapshot *s, Plan *plan)
{
    const Meta *foreign = belongs_to_another(s, (const Meta *)s->inventory.ledger) ? &s->inventory.ledger->meta : NULL;

    EACH_COMPONENT (id)
        if (belongs_to_another(s, (const Meta *)s->group[id].set))
            foreign = &s->group[id].set->meta;
    if (foreign)
        add_step(plan, STEP_WAIT, "OwnedByAnother",
                 "%s belongs to another object. If that was an earlier TidbCluster of this name, Kubernetes removes it "
                 "shortly; otherwise remove its ownerReferences",
                 foreign->name);
    else if (s->ledger_problem)
        add_step(plan, STEP_BLOCKED, "LedgerUnreadable",
                 "cannot read the ConfigMap %s: %s. Run the release of tidegate that wrote it, or delete it to have it "
                 "rebuilt from the running cluster",
                 s->inventory.ledger->meta.name, s->ledger_problem);
    else if (may_not_join(s))
        add_step(plan, STEP_BLOCKED, "NamespaceNotAllowed", "it cannot join: %s", s->inventory.join_refusal);
    else if (s->inventory.secrets.tls_problem)
        add_step(plan, STEP_BLOCKED, "NoClientCertificate", "tidegate cannot ask the servers how they are%s: %s",
                 is_in_outage(&s->ledger) ? "" : ", and leaves the cluster as it is", s->inventory.secrets.tls_problem);
    /* In the middle of an outage, the way back must stay open. */
    return !foreign && !s->ledger_problem && !may_not_join(s) &&
           (!s->inventory.secrets.tls_problem || is_in_outage(&s->ledger));
}

/* Admission can be absent, so the spec is judged again here. */
static bool spec_can_be_followed(const Snapshot *s, Plan *plan)
{
    UnsupportedFields unsupported = cluster_unsupported(s->inventory.cluster);
    size_t steps = plan->steps.count;

    if (ledger_with_same_selectors(s))
        add_step(
            plan, STEP_BLOCKED, "InvalidSpec",
            "the label " LABEL_INSTANCE
            "=%s is also that of the cluster with the ConfigMap %s, and their Services would mix. Give this one a value of its own",
            cluster_instance(s->cluster), ledger_with_same_selectors(s));
    EACH (fault, s->cluster->faults)
        add_step(plan, STEP_BLOCKED, "InvalidSpec", "%s %s. The cluster is left as it is until that is corrected",
                 fault->path, fault->problem);
    EACH (field, unsupported)
        if (field->harmful)
            add_step(plan, STEP_BLOCKED, "UnsupportedField",
                     "%s is not supported: %s. The cluster is left as it is until that is removed", field->path,
                     field->consequence);
    return plan->steps.count == steps;
}

static void open_ledger(const Snapshot *s, Plan *plan)
{
    Ledger *ledger = &plan->ledger;

    ledger->format = LEDGER_FORMAT;
    ledger->cluster_id = known_cluster_id(s) ? known_cluster_id(s) : s->database.pd.cluster_id;
    if (!known_cluster_id(s) && ledger->cluster_id)
        add_step(plan, STEP_NOTE, "Founded", "the cluster has the ID %" PRIu64, ledger->cluster_id);
    keep_immutable_settings(s, plan);
}

static void plan_members(ComponentPlan *w)
{
    if (!w->frozen)
        plan_failover(w);
    plan_new_volumes(w);
    if (!w->frozen) {
        follow_departure(w);
        plan_replacement(w);
        plan_scale(w);
    }
}

static void plan_component(ComponentPlan *w)
{
    if (w->id != PD && in_recovery(w->s)) {
        plan_component_in_recovery(w);
        return;
    }
    if (!w->spec->present && !w->frozen)
        plan_removal_of_component(w);
    if (w->removed || !plan_adoption(w))
        return;
    plan_labels(w);
    if (plan_suspension(w))
        return;
    plan_template(w);
    w->set_current = set_is_current(w);
    plan_canary(w);
    plan_volumes(w);
    /* A PD that joined during an outage for TLS would have no address for the way back. */
    if (w->id != PD || !is_in_outage(&w->plan->ledger))
        plan_members(w);
    if (!w->frozen) {
        plan_services(w);
        plan_budget(w);
    }
    plan_set(w);
    plan_restarts(w);
    plan_online_keys(w);
    plan_missed_edits(w);
    report_drift(w);
    if (w->id == PD) {
        plan_pd_starts(w);
        plan_pd_leadership(w);
    }
    if (components[w->id].has_stores)
        plan_store_labels(w);
    plan_server_labels(w);
    report_members_down(w);
}

static Progress progress_of(const ComponentPlan *w)
{
    const ComponentLedger *ledger = w->ledger;
    Progress progress = {
        .wanted = wanted_count(w), .current = !w->template_pending, .template_pending = w->template_pending};

    if (!ledger->present)
        return (Progress){.wanted = progress.wanted, .current = true, .settled = !w->spec->present};
    if (ledger->suspended)
        return (Progress){PHASE_SUSPEND, progress.wanted, .current = true, .settled = w->spec->pod.suspended};
    EACH_MEMBER (member, w)
        progress.current &= !member->outdated;
    progress.phase = progress.wanted != ledger->replicas ? PHASE_SCALE
                     : progress.current                  ? PHASE_NORMAL
                                                         : PHASE_UPGRADE;
    progress.settled =
        progress.phase == PHASE_NORMAL && !w->frozen && w->set_current && !w->volumes_pending && !w->config_pending;
    EACH_MEMBER (member, w)
        progress.settled &= member->ordinal < ledger->replicas || !member->pod;
    return progress;
}

static void plan_lifecycle(const Snapshot *s, ComponentPlan *work)
{
    plan_inheritance(&work[TIKV]);
    plan_root_password(&work[TIDB]);
    plan_rejoin(work);
    hold_earlier_request(work);
    plan_tls_outage(work);
    for (size_t i = 0; i < COUNT(planning_order); i++)
        if (s->group[planning_order[i]].exists)
            plan_component(&work[planning_order[i]]);
    EACH_COMPONENT (id)
        plan_turn(&work[id]);
    plan_tls_switch(work);
    plan_recovery(&work[TIKV]);
    report_missing_region(&work[TIKV]);
    plan_evictions(&work[TIKV]);
    plan_placement_rules(&work[TIFLASH]);
    plan_drain_record(&work[TICDC]);
    plan_ddl(&work[TIDB]);
    plan_upstream_annotations(&work[TIDB]);
    plan_release_request(work);
    EACH (problem, s->pace.problems)
        blocked(work, "InvalidAnnotation", "the annotation %s %s. Correct or remove it", problem->key, problem->value);
    const char *abandoned = abandoned_restore(&s->cluster->meta, s->inventory.restores);
    if (abandoned)
        blocked(work, "RestoreUnfinished", "%s", abandoned);
}

Plan *plan_with(const Snapshot *s, ComponentPlan *work)
{
    Plan *plan = NEW(Plan);

    if (s->cluster->meta.deleted_at || plan_release_of_unadopted(s, plan) || !take_charge(s, plan) ||
        !may_adopt(s, plan))
        return plan;
    bool followable = spec_can_be_followed(s, plan);
    if (!followable && !s->ledger.format)
        return plan;
    plan->ledger = ledger_copy(&s->ledger);
    open_ledger(s, plan);
    begin_component_plans(work, s, plan);
    EACH_COMPONENT (id)
        work[id].frozen = !followable || s->cluster->spec.paused;

    if (!plan_handover(work))
        plan_lifecycle(s, work);

    EACH_COMPONENT (id)
        plan->progress[id] = progress_of(&work[id]);
    return plan;
}

Plan *plan_cluster(const Snapshot *s)
{
    ComponentPlan work[COMPONENT_COUNT];

    return plan_with(s, work);
}
