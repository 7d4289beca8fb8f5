/*
 * The partition of a rollout. Kubernetes makes a Pod below it from the revision before the rollout, even one that was
 * already upgraded, and the old binary then meets the new one's data.
 */
#include "rules/workload/partition.h"

#include "api/conditions.h"
#include "api/releases.h"
#include "base/json/tree.h"
#include "rules/facts/progress.h"
#include "tidb/servers.h"

#define PARTITION_FIELD "spec.updateStrategy.rollingUpdate.partition"

int64_t set_reach(const StatefulSet *set)
{
    return text_equal(set->update_strategy, "OnDelete") ? REPLICAS_LIMIT : int_or(set->partition, 0);
}

static const char *revision_of(const Pod *pod)
{
    return pairs_get(pod->meta.labels, LABEL_REVISION);
}

static bool fails_to_start(const Pod *pod, const char *container)
{
    const ContainerStatus *status = pod_container(pod, container);
    const Condition *scheduled = condition_find(pod->conditions, "PodScheduled");

    if (!status)
        return scheduled && text_equal(scheduled->status, "False");
    return status->restarts > 0 || status->terminated || status->waiting_reason;
}

/* What the Pod would go back to from below the partition, or NULL if that is no older binary or is the repair. */
static const char *setback(const StatefulSet *set, Objects pods, const Pod *pod, ComponentId id)
{
    const char *container = components[id].name, *image = pod_spec_image(&pod->spec, container), *earlier = NULL;
    const char *current = set->status.current_revision;
    bool proven = pod_ready(pod) || !fails_to_start(pod, container);

    /* The two are equal after a revert, and then going back is what the owner asked for. */
    if (text_empty(current) || text_equal(current, set->status.update_revision) ||
        text_equal(revision_of(pod), current))
        return NULL;
    EACH (item, pods) {
        const Pod *other = *item;
        const char *its = pod_spec_image(&other->spec, container);

        if (text_equal(revision_of(other), current))
            earlier = its;
        proven = proven || (pod_ready(other) && same_release(its, image));
    }
    if (!proven || (earlier && same_release(earlier, image)))
        return NULL;
    return earlier ? text_shorten(earlier, 200) : "the template before the rollout";
}

void pod_set_back(const Change *change, Report *out)
{
    const Pod *pod = change->after.pod;
    const TidbCluster *cluster = change->facts.cluster;
    ComponentId id;

    if (!cluster || cluster->meta.deleted_at || pod->meta.deleted_at || !component_of(&pod->meta, &id) ||
        !keeps_state(id))
        return;
    const StatefulSet *set = facts_set(&change->facts, id);
    if (!set || set->meta.deleted_at ||
        ordinal_of(pod->meta.name) >= LEAST(int_or(set->partition, 0), int_or(set->replicas, 1)))
        return;
    const char *earlier = setback(set, facts_pods(&change->facts, id), pod, id);
    if (earlier)
        report(out, pod->meta.name, "is below the StatefulSet's partition, and would go back to %s.", earlier)->fix =
            "The older binary may not open its data. Wait until the rollout has passed this Pod again.";
}

/* The lowest ordinal that a rollout under way has reached, or -1. Without Pods, counts tell: rollouts go downwards. */
static int64_t lowest_upgraded(const SetStatus *status, Objects pods)
{
    int64_t lowest = -1;
    bool under_way = false;

    if (text_empty(status->update_revision) || text_equal(status->current_revision, status->update_revision))
        return -1;
    if (pods.count == 0)
        return status->updated > 0 && status->updated < status->replicas ? status->replicas - status->updated : -1;
    EACH (item, pods) {
        const Pod *pod = *item;
        int ordinal = ordinal_of(pod->meta.name);

        if (!text_equal(revision_of(pod), status->update_revision))
            under_way = true;
        else if (lowest < 0 || ordinal < lowest)
            lowest = ordinal;
    }
    return under_way ? lowest : -1;
}

static void partition_raised(const Change *change, Report *out)
{
    const StatefulSet *before = change->before.set, *after = change->after.set;
    ComponentId id;

    if (!before || !component_of(&before->meta, &id))
        return;
    long long was = int_or(before->partition, 0), now = int_or(after->partition, 0);
    int64_t reached = LEAST(now, int_or(after->replicas, 1));
    Objects pods = facts_pods(&change->facts, id);

    if (pods.count == 0) {
        int64_t lowest = lowest_upgraded(&before->status, pods);

        if (lowest >= 0 && LEAST(reached, before->status.replicas) > MOST(was, lowest))
            report(out, PARTITION_FIELD, "cannot rise from %lld to %lld: the Pods from %lld up are already upgraded.",
                   was, now, (long long)lowest);
    }
    EACH (item, pods) {
        const Pod *pod = *item;
        int ordinal = ordinal_of(pod->meta.name);
        const char *earlier = ordinal >= was && ordinal < reached ? setback(before, pods, pod, id) : NULL;

        if (earlier) {
            report(out, PARTITION_FIELD,
                   "cannot rise from %lld to %lld: %s is already upgraded, and if lost would go back to %s.", was, now,
                   pod->meta.name, earlier);
            return;
        }
    }
}

static void partition_below_canary(const Change *change, Report *out)
{
    const StatefulSet *before = change->before.set, *after = change->after.set;
    ComponentId id;

    if (!before || !component_of(&before->meta, &id))
        return;
    int floor = canary_of(change->facts.cluster, id);
    bool rolls = before->status.updated < before->status.replicas || !json_same(before->template, after->template);

    if (rolls && set_reach(after) < LEAST(floor, set_reach(before)))
        report(out, PARTITION_FIELD, "cannot be %lld: the TidbCluster's annotation %s holds back the Pods below %d.",
               (long long)set_reach(after), canary_key(id), floor);
}

static const char *canary_field(ComponentId id)
{
    return text_format("metadata.annotations[%s]", canary_key(id));
}

static void canary_above_upgraded(const Change *change, Report *out)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;

    EACH_COMPONENT (id) {
        int was = canary_of(before, id), now = canary_of(after, id);

        if (!before || now <= was)
            continue;
        const StatefulSet *set = facts_set(&change->facts, id);
        const SetStatus *status = set && set->status.update_revision ? &set->status : &before->status.component[id].set;
        int64_t lowest = lowest_upgraded(status, facts_pods(&change->facts, id));

        if (lowest < 0 || now <= lowest)
            continue;
        Finding *finding = report(out, canary_field(id), "rises from %d to %s, but %s is already upgraded.", was,
                                  text_shorten(canary_text(after, id), 40), pod_name(before, id, (int)lowest));
        /* Our StatefulSets have no partition, so this merely stops the rollout where it is. */
        if (change->facts.reconciled) {
            finding->level = LEVEL_WARN;
            finding->fix = "The rollout stops where it is, and no Pod goes back.";
        }
    }
}

static void canary_needs_upstream_webhook(const Change *change, Report *out)
{
    EACH_COMPONENT (id)
        if (!change->facts.reconciled && canary_of(change->after.cluster, id) > 0 &&
            !canary_text(change->before.cluster, id))
            report(out, canary_field(id), "TiDB Operator's controller ignores it, and would upgrade every %s Pod.",
                   components[id].title);
}

static bool holds_upgrade_of_tidb(const TidbCluster *cluster, Version running)
{
    Version wanted = version_parse(image_tag(component_image(cluster, TIDB)));
    int floor = canary_of(cluster, TIDB);

    return floor > 0 && floor < cluster->spec.component[TIDB].replicas && version_compare(wanted, running) > 0 &&
           tidb_pauses_ddl(running) && tidb_pauses_ddl(wanted);
}

static void ddl_stays_paused(const Change *change, Report *out)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;

    if (!before || !change->facts.reconciled)
        return;
    const StatefulSet *set = facts_set(&change->facts, TIDB);
    Version running = version_parse(
        image_tag(set ? pod_spec_image(&set->pod, components[TIDB].name) : component_image(before, TIDB)));
    bool paused = condition_true(before->status.conditions, CONDITION_DDL_PAUSED);

    if (paused && after->spec.paused && !before->spec.paused)
        report(out, "spec.paused", "stops the upgrade of TiDB halfway, and user DDL stays paused meanwhile.");
    else if (paused ? canary_of(after, TIDB) > canary_of(before, TIDB)
                    : holds_upgrade_of_tidb(after, running) && !holds_upgrade_of_tidb(before, running))
        report(out, canary_field(TIDB), "holds the upgrade of TiDB halfway, and user DDL stays paused meanwhile.");
}

static const Rule rules[] = {
    {
        .id = "ddl-stays-paused",
        .level = LEVEL_WARN,
        .summary = "A canary or spec.paused holds TiDB between two releases, where user DDL is paused.",
        .fix = "Keep the hold short. The condition DDLPaused shows while it lasts.",
        .check = {[ON_CLUSTER] = ddl_stays_paused},
    },
    {
        .id = "partition-raised",
        .level = LEVEL_DENY,
        .summary = "A StatefulSet's partition rises above Pods that are already upgraded. TiDB Operator's own write "
                   "is not refused: it is given the old partition.",
        .fix = "Leave the partition as it is. To stop the rollout, set spec.paused on the TidbCluster.",
        .check = {[ON_SET] = partition_raised},
    },
    {
        .id = "partition-below-canary",
        .level = LEVEL_DENY,
        .summary = "A StatefulSet's partition falls below the cluster's canary annotation during a rollout.",
        .fix = "Lower or remove that annotation first.",
        .check = {[ON_SET] = partition_below_canary},
    },
    {
        .id = "canary-above-upgraded",
        .level = LEVEL_DENY,
        .summary = "A canary annotation rises above Pods that are already upgraded. Where tidegate reconciles, that "
                   "is a warning.",
        .fix = "No Pod would go back, and TiDB Operator's own webhook would refuse its writes of the StatefulSet. To "
               "stop the rollout, set spec.paused.",
        .check = {[ON_CLUSTER] = canary_above_upgraded},
    },
    {
        .id = "canary-needs-stock-webhook",
        .level = LEVEL_WARN,
        .summary = "A canary annotation is added to a cluster that TiDB Operator runs.",
        .fix = "Check that TiDB Operator's own admission webhook for StatefulSets is on: only that enforces it.",
        .check = {[ON_CLUSTER] = canary_needs_upstream_webhook},
    },
    {
        .id = "upgraded-pod-deleted",
        .level = LEVEL_DENY,
        .summary = "An upgraded Pod below the partition is deleted, and would come back on the older image.",
        .fix = "Wait until the rollout has passed this Pod again.",
        .on_delete = {[ON_POD] = pod_set_back},
    },
};

const RuleTable partition_rules = {rules, COUNT(rules)};
