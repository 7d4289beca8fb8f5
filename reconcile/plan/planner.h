/* What the plan_*.c files share. */
#pragma once

#include "reconcile/render/render.h"
#include "reconcile/steps/plan.h"

/* On the TidbCluster. */
#define ANNOTATION_REFOUND_PD "tidegate.io/refound-pd"
#define ANNOTATION_FORCE_UPGRADE "tidb.pingcap.com/force-upgrade"

/* The planning of one component. */
typedef struct ComponentPlan {
    ComponentId id;
    const char *title;
    const Snapshot *s;
    const ComponentSpec *spec;
    const MemberGroup *group;
    Plan *plan;
    ComponentLedger *ledger;   /* in the plan, and changed as decisions are made */
    struct ComponentPlan *all; /* every component's, by ID */

    bool frozen;           /* paused, or its spec cannot be followed: its set and Services are left as they are */
    bool template_pending; /* the spec asks for something that the ledger does not have yet */
    bool template_refused; /* and will not get it without an edit */
    bool spec_invalid;
    bool removed;     /* its section is gone, and it is being taken down */
    bool set_current; /* the set is what the ledger says, and its controller has seen that */
    bool volumes_pending, draining_capture, replacement_put_off;
    bool disturbed; /* this plan stops or removes a member */
    Texts stopping; /* the Pods that this plan deletes */
} ComponentPlan;

#define EACH_MEMBER(member, work)                             \
    for (const Member *member = (work)->group->members.items; \
         member && member < (work)->group->members.items + (work)->group->members.count; member++)

/* plan_cluster(), leaving each component's ComponentPlan behind. They stay untouched if the cluster is not planned. */
Plan *plan_with(const Snapshot *s, ComponentPlan *work);

/* The planners, in the order they run. */
void keep_immutable_settings(const Snapshot *s, Plan *plan);
void plan_root_password(ComponentPlan *tidb); /* freezes TiDB until it can be set */
void plan_rejoin(ComponentPlan *all);
bool plan_adoption(ComponentPlan *w); /* false while the component cannot exist yet */
void plan_template(ComponentPlan *w);
bool plan_suspension(ComponentPlan *w); /* true while it is suspended */
void plan_failover(ComponentPlan *w);
void plan_replacement(ComponentPlan *w);
void plan_scale(ComponentPlan *w);
void plan_volumes(ComponentPlan *w);
void plan_services(ComponentPlan *w);
void plan_set(ComponentPlan *w);
void plan_budget(ComponentPlan *w);
void plan_restarts(ComponentPlan *w);
void plan_labels(ComponentPlan *w);
void plan_removal_of_component(ComponentPlan *w);
void plan_inheritance(ComponentPlan *tikv);
void plan_pd_starts(ComponentPlan *pd);
void plan_pd_leadership(ComponentPlan *pd);
void report_missing_region(ComponentPlan *tikv);
void plan_evictions(ComponentPlan *tikv);
void plan_store_labels(ComponentPlan *w);
void plan_placement_rules(ComponentPlan *tiflash);
void plan_drain_record(ComponentPlan *ticdc);
void plan_ddl(ComponentPlan *tidb);

/* Steps. The result is valid until the next step is added. */
Step *add_step(Plan *plan, StepKind kind, const char *reason, const char *format, ...) PRINTF_LIKE(4, 5);
#define wait_for(w, reason, ...) add_step((w)->plan, STEP_WAIT, reason, __VA_ARGS__)
#define blocked(w, reason, ...) add_step((w)->plan, STEP_BLOCKED, reason, __VA_ARGS__)
#define note(w, reason, ...) add_step((w)->plan, STEP_NOTE, reason, __VA_ARGS__)
Step *tell_pd(ComponentPlan *w, PdCommand command, const char *reason, const char *message);
Step *create_child(ComponentPlan *w, const Kind *kind, const char *name, cJSON *body);

/* These hold only if the object is still the one that was seen. */
Step *patch_object(ComponentPlan *w, const Kind *kind, const Meta *meta, cJSON *patch, const char *reason,
                   const char *message);
Step *annotate(ComponentPlan *w, const Kind *kind, const Meta *meta, Pair annotation, const char *reason,
               const char *message);
Step *delete_object(ComponentPlan *w, const Kind *kind, const Meta *meta, const char *reason, const char *message);
Step *stop_pod(ComponentPlan *w, const Member *member, const char *reason, const char *message);

/* Facts. */
int wanted_count(const ComponentPlan *w);
const char *request_on(const Member *member, const char *annotation); /* NULL when absent */
bool requested(const Member *member, const char *annotation, const char *value);
const char *cluster_annotation(const ComponentPlan *w, const char *name);
Version pod_version(const ComponentPlan *w, const Member *member);
Version data_version(const ComponentPlan *w, const Member *member); /* the highest that has run on its volume */
bool is_of_group(const ComponentPlan *w, const PdStore *store);     /* whichever TidbCluster runs it */
bool is_leaving(const Member *member);
bool listed_elsewhere(const ComponentPlan *w, const Member *member); /* PD has its data under another address */
bool never_joined(const ComponentPlan *w, const Member *member);
bool data_is_dead(const ComponentPlan *w, const Member *member);
int canary_floor(const ComponentPlan *w); /* Pods below this ordinal stay as they are */
bool restarts_are_manual(const ComponentPlan *w);
bool is_outdated_for_us(const ComponentPlan *w, const Member *member); /* it is ours to restart */
bool restarts_last(const ComponentPlan *w,
                   const Member *member); /* PD's leader or TiCDC's owner, so that the role moves once */
bool template_proven(const ComponentPlan *w);
bool rollout_active(const ComponentPlan *w);
bool set_is_current(const ComponentPlan *w);
bool set_is_as_written(const StatefulSet *set); /* nobody has edited it since we wrote it */
bool claim_templates_match(const ComponentLedger *ledger, const StatefulSet *set);
Pairs identity_labels(const ComponentPlan *w, const Member *member);
const char *trouble_of(const ComponentPlan *w, const Member *member); /* "db-tikv-2 is Down" */
const char *rollout_progress(const ComponentPlan *w);                 /* "12 of 33 stores done" */
const char *pd_trouble(const Snapshot *s);

/*
 * The gates: each keeps one kind of harm from being done. Those that return text give NULL when the way is
 * clear, and otherwise the obstacle.
 */
const char *start_obstacle(const ComponentPlan *w);
const char *bootstrap_obstacle(const ComponentPlan *w);  /* to starting the first stores */
const char *pd_change_obstacle(const ComponentPlan *pd); /* to a join, a restart or a removal of a PD that serves */
bool stores_may_return(const Snapshot *s);               /* that PD does not list a store then proves nothing */
const ComponentPlan *earlier_rollout(const ComponentPlan *w);
const char *version_obstacle(const ComponentPlan *w, Version version, bool *final);
const char *restart_obstacle(const ComponentPlan *w, const Member *member, bool *certain);
const char *pod_deletion_obstacle(const ComponentPlan *w, const Member *member);
const char *removal_obstacle(const ComponentPlan *w, const Member *member, bool *final);
const Member *first_failed_pod(const ComponentPlan *w, const Member *next);
bool leaders_gone(const ComponentPlan *tikv, const Member *member);
bool store_caught_up(const ComponentPlan *w, const Member *member);
bool started_version_noted(const ComponentPlan *w, const Member *member);
bool pd_under_repair(const Snapshot *s);
bool may_found(const Snapshot *s);
bool founding_over(const Snapshot *s);
bool may_fail_over(const ComponentPlan *w);
bool may_wipe(const ComponentPlan *w, const Member *member);

/* Shared moves. */
void replace_broken_pods(ComponentPlan *w);
void report_members_down(ComponentPlan *w);
void remove_child(ComponentPlan *w, const Kind *kind, const Meta *meta, const char *why); /* if it exists and is ours */
Step *replace_child(ComponentPlan *w, const Kind *kind, const Meta *meta, cJSON *body);
bool begin_replacement(ComponentPlan *w, const Member *member); /* false while another has the turn */
void empty_member_volumes(ComponentPlan *w, const Member *member, const char *why);
void remove_identity(ComponentPlan *w, const Member *member, const char *why);
void delete_claims(ComponentPlan *w, const Member *member, const char *why);
bool move_pd_leadership_from(ComponentPlan *pd, const Member *member, const char *why); /* true if it does not lead */
bool drain_store(ComponentPlan *tikv, const Member *member);                            /* true once it may stop */
bool drain_capture(ComponentPlan *ticdc, const Member *member);                         /* true once it may stop */
bool pause_ddl_for(ComponentPlan *tidb, const Member *member);                          /* true if it added a step */

/* Node drains. */
bool drain_requested(const ComponentPlan *w, const Member *member);
void grant_drain(ComponentPlan *w, const Member *member);
bool plan_granted_drain(ComponentPlan *w); /* true while a Pod is marked for eviction: no other may be stopped */
