/* How many members PD has. */
#include "api/quorum.h"
#include "rules/facts/component_edit.h"
#include "rules/facts/members.h"
#include "rules/facts/past.h"

/* Counting only its own members below that ordinal. */
static size_t votes(const ComponentStatus *status, int64_t below_ordinal)
{
    return healthy_members(status->members, below_ordinal) + healthy_members(status->peer_members, INT64_MAX);
}

/* While PD is silent, status keeps its members as they last were. */
static bool has_quorum(const Group *group)
{
    const ComponentStatus *status = group_status(group);

    if (status->members.count > 0)
        return status->synced &&
               is_quorum(votes(status, INT64_MAX), status->members.count + status->peer_members.count);
    return !status->set.present && group->set &&
           is_quorum((size_t)group->set->status.ready, (size_t)group->set->status.replicas) && group_has_run(group);
}

static bool shrinks_pd(const Edit *edit)
{
    return edit->id == PD && edit->new_replicas < edit->old_replicas;
}

/* An operator takes a member out of PD before its Pod goes. An edit of the StatefulSet only stops the Pod. */
static void judge_stopped_members(const Edit *edit, Report *out)
{
    const ComponentStatus *status = group_status(&edit->group);
    size_t all = status->members.count + status->peer_members.count, left = votes(status, edit->new_size);

    if (all > 0 && !is_quorum(left, all) && has_quorum(&edit->group))
        report(out, edit->replicas_field,
               "cannot go from %lld to %lld: %zu of PD's %zu members would run, which is no quorum.",
               edit->old_replicas, edit->new_replicas, left, all)
            ->fix = "Scale the TidbCluster instead, so that each member leaves PD before its Pod stops.";
}

static void judge_no_members(const Edit *edit, Report *out)
{
    const TidbCluster *cluster = edit->group.cluster;
    const ComponentStatus *status = group_status(&edit->group);
    bool peers_unlisted = cluster && cluster_joins(cluster) && status->peer_members.count == 0;

    if (healthy_members(status->peer_members, INT64_MAX) > 0)
        return;
    if (has_quorum(&edit->group)) {
        Finding *finding =
            report(out, edit->replicas_field,
                   "cannot go from %lld to 0 while PD is healthy and has no members elsewhere.", edit->old_replicas);

        if (peers_unlisted && status->members.count == 0)
            only_warn(finding, "Those of the cluster that it joins may only be unknown, so this is a warning.");
    } else if (cluster_life(edit->change) == LIFE_UNKNOWN && !peers_unlisted) {
        only_warn(
            report(out, edit->replicas_field, "cannot go from %lld to 0 while PD is healthy.", edit->old_replicas),
            UNLESS_NEVER_STARTED);
    }
}

static void pd_removed(const Change *change, Report *out)
{
    Edits edits = replica_edits(change, shrinks_pd);

    EACH (edit, edits) {
        if (change->facts.cluster_absent)
            continue;
        if (change->subject == ON_SET && (edit->new_replicas > 0 || group_status(&edit->group)->peer_members.count > 0))
            judge_stopped_members(edit, out);
        else if (edit->new_replicas == 0)
            judge_no_members(edit, out);
    }
}

/* With those of other TidbClusters, or 0 where these are not known. */
static long long all_members(const TidbCluster *cluster, const TidbCluster *stored)
{
    long long own = cluster->spec.component[PD].replicas;
    long long peers = stored ? (long long)stored->status.component[PD].peer_members.count : 0;

    return own <= 0 || own > REPLICAS_LIMIT || (peers == 0 && cluster_joins(cluster)) ? 0 : own + peers;
}

static void pd_even(const Change *change, Report *out)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;
    long long own = after->spec.component[PD].replicas, all = all_members(after, before);

    if (all > 0 && all % 2 == 0 && (!before || before->spec.component[PD].replicas != own))
        report(out, "spec.pd.replicas", "%s%lld gives PD %lld members, which survive no more failures than %lld would.",
               before ? text_format("going from %lld to ", (long long)before->spec.component[PD].replicas) : "", own,
               all, all - 1);
}

static bool hangs_on_one_pd(const TidbCluster *cluster, const TidbCluster *stored)
{
    return all_members(cluster, stored) == 1 && cluster->spec.component[TIKV].replicas >= 3;
}

static void pd_single(const Change *change, Report *out)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;

    if (hangs_on_one_pd(after, before) && !(before && hangs_on_one_pd(before, before)))
        report(out, "spec.pd.replicas",
               "is 1 under %lld TiKV stores, which all stop serving when that one member does.",
               (long long)after->spec.component[TIKV].replicas);
}

static const Rule rules[] = {
    {
        .id = "pd-removed",
        .level = LEVEL_DENY,
        .summary = "A healthy PD is scaled to zero, or its StatefulSet to less than a quorum.",
        .fix = "The last member cannot leave. To stop the cluster, set spec.suspendAction.suspendStatefulSet.",
        .check = {[ON_CLUSTER] = pd_removed, [ON_SET] = pd_removed},
        .binding = true,
    },
    {
        .id = "pd-even",
        .level = LEVEL_WARN,
        .summary = "PD gets an even number of members.",
        .fix = "Use an odd number.",
        .check = {[ON_CLUSTER] = pd_even},
        .audited = true,
    },
    {
        .id = "pd-single",
        .level = LEVEL_WARN,
        .summary = "Three or more TiKV stores depend on a single PD.",
        .fix = "Use three members, unless this is a test cluster.",
        .check = {[ON_CLUSTER] = pd_single},
        .audited = true,
    },
};

const RuleTable pd_size_rules = {rules, COUNT(rules)};
