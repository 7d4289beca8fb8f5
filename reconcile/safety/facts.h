/* Facts that several planners read from a snapshot. */
#pragma once

#include "reconcile/steps/component_plan.h"

int regular_count(const ComponentPlan *w);                            /* the spec's, with failover's extras */
int wanted_count(const ComponentPlan *w);                             /* and with spares */
const char *request_on(const Member *member, const char *annotation); /* NULL when absent */
bool requested(const Member *member, const char *annotation, const char *value);
const char *cluster_annotation(const ComponentPlan *w, const char *name);
Version pod_version(const ComponentPlan *w, const Member *member);
Version data_version(const ComponentPlan *w, const Member *member); /* the highest that has run on its volume */
bool is_leaving(const Member *member);
bool was_told_to_leave(const ComponentPlan *pd, const Member *member); /* its Pod is the ledger's departure */
bool lingers(const ComponentPlan *pd, const Member *member);           /* so told, not listed, and still running */
bool listed_elsewhere(const ComponentPlan *w, const Member *member);   /* PD has its data under another address */
bool never_joined(const ComponentPlan *w, const Member *member);
bool data_is_dead(const ComponentPlan *w, const Member *member);
int canary_floor(const ComponentPlan *w); /* Pods below this ordinal stay as they are */
bool restarts_are_manual(const ComponentPlan *w);
bool is_outdated_for_us(const ComponentPlan *w, const Member *member); /* it is ours to restart */
bool template_proven(const ComponentPlan *w);
bool rollout_active(const ComponentPlan *w);
bool lists_a_tikv(const PdView *pd, bool up);
bool stores_may_return(const Snapshot *s);                      /* that PD does not list a store then proves nothing */
bool is_of_group(const ComponentPlan *w, const PdStore *store); /* whichever TidbCluster runs it */
Pairs identity_labels(const ComponentPlan *w, const Member *member);
bool restarts_last(const ComponentPlan *w,
                   const Member *member); /* PD's leader or TiCDC's owner, so that the role moves once */
bool drain_requested(const ComponentPlan *w, const Member *member);

bool has_remains(const ComponentPlan *w); /* a StatefulSet or a Pod */

bool same_tag(const char *image, const char *other);

/* PD has lost its record, and regions lack copies that may be on its volume. */
bool is_missed(const ComponentPlan *w, const Member *member);

bool upgrade_pauses_ddl(const ComponentPlan *tidb, const Member *member, const char *image);
bool is_down(const ComponentPlan *w, const Member *member); /* and not merely unknown */

/* It was made with other volumes than the StatefulSet now has, and so is replaced and never restarted. */
bool has_other_volumes(const ComponentPlan *w, const Member *member);
bool lacks_a_volume(const ComponentPlan *w, const Member *member); /* its Pod, of those of the StatefulSet */

bool wants_suspension(const ComponentPlan *w); /* by the spec, or for a change of TLS */

bool stays_down(const ComponentPlan *w, const Member *member);        /* for longer than a restart takes */
bool broken_by_rollout(const ComponentPlan *w, const Member *member); /* so it needs a revert, not an empty disk */
