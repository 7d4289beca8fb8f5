/* Evicting a Pod, as a node drain does. One that is down anyway may go, unless it would return on an older image. */
#include "api/drain.h"
#include "api/quorum.h"
#include "rules/facts/members.h"
#include "rules/facts/progress.h"
#include "rules/workload/partition.h"

bool eviction_disturbs(const Change *change, ComponentId *id)
{
    const Pod *pod = change->after.pod;

    if (!change->facts.cluster || !component_of(&pod->meta, id) || !pod_ready(pod))
        return false;
    const ComponentStatus *status = &change->facts.cluster->status.component[*id];
    const StoreStatus *store = status_store(status, pod->meta.name);
    const MemberStatus *member = *id == PD ? status_member(status, pod->meta.name) : NULL;

    /* Figures that were not refreshed are no proof that it is down. */
    return !status->synced || !((store && text_equal(store->state, "Down")) || (member && !member->healthy));
}

typedef struct StoreCount {
    size_t members;
    Texts down; /* a phrase for each */
} StoreCount;

/* Pods tell of a stop at once, and status of a server that runs but does not serve. */
static StoreCount count_stores(const Change *change, ComponentId id, const char *except)
{
    const Facts *facts = &change->facts;
    const ComponentStatus *status = &facts->cluster->status.component[id];
    Group group = group_of(change, id);
    int64_t count = group.set ? int_or(group.set->replicas, 1) : facts->cluster->spec.component[id].replicas;
    StoreCount tally = {status->peer_members.count, {0}};

    for (int ordinal = 0, counted = 0; counted < count && ordinal < REPLICAS_LIMIT; ordinal++) {
        if (group_drops(&group, ordinal, count))
            continue;
        counted++;
        const char *name = pod_name(facts->cluster, id, ordinal);
        const Pod *pod = object_named(load_objects(facts->pods), name);
        const StoreStatus *store = status_store(status, name);
        const MemberStatus *member = status_member(status, name);

        /* One that never joined holds no copy and no vote. With status erased, each is assumed to. */
        if (!store && !member && status->stores.count + status->members.count > 0)
            continue;
        tally.members++;
        if (text_equal(name, except))
            continue;
        if (!pod || !pod_ready(pod))
            PUSH(tally.down, text_format("%s is not ready", name));
        else if (store && !text_equal(store->state, "Up") && !text_equal(store->state, "Offline"))
            PUSH(tally.down, text_format("%s is %s", name, text_shorten(store->state, 40)));
        else if (member && !member->healthy)
            PUSH(tally.down, text_format("%s is unhealthy", name));
    }
    EACH (member, status->peer_members)
        if (!member->healthy)
            PUSH(tally.down, text_format("%s of another cluster is unhealthy", text_shorten(member->key, 100)));
    EACH (store, status->peer_stores)
        if (store_is_silent(store))
            PUSH(tally.down,
                 text_format("store %s of another cluster is %s", text_shorten(store->key, 40), store->state));
    return tally;
}

static void eviction_breaks_quorum(const Change *change, Report *out)
{
    const char *name = change->after.meta->name;
    ComponentId id;

    if (!eviction_disturbs(change, &id) || !drains_in_turn(id))
        return;
    StoreCount tally = count_stores(change, id, name);

    /* Any two stores may hold two of a region's three copies. */
    if (tally.down.count > 0 &&
        (id == TIKV || !is_quorum(tally.members - LEAST(tally.members, tally.down.count + 1), tally.members)))
        report(out, name, "cannot be evicted while %s: %s would lose the quorum.",
               text_shorten(texts_join(tally.down, " and "), 400), id == PD ? "PD" : "regions");
}

static void eviction_changes_version(const Change *change, Report *out)
{
    const Pod *pod = change->after.pod;
    ComponentId id;
    const StatefulSet *set = eviction_disturbs(change, &id) ? facts_set(&change->facts, id) : NULL;
    int ordinal = ordinal_of(pod->meta.name);

    pod_set_back(change, out);
    if (set && ordinal >= int_or(set->partition, 0) && ordinal < canary_of(change->facts.cluster, id) &&
        !text_equal(pairs_get(pod->meta.labels, LABEL_REVISION), set->status.update_revision))
        report(out, pod->meta.name, "is outside the canary, and would come back on the new template, with %s.",
               text_shorten(pod_spec_image(&set->pod, components[id].name), 200));
}

/* A Pod that the canary keeps in place must not take the turn, which it could never use. */
bool eviction_needs_turn(const Change *change, const Verdict *verdict)
{
    ComponentId id;

    if (!change->facts.reconciled || change->facts.drain.dry_run || !eviction_disturbs(change, &id) ||
        !drains_in_turn(id))
        return false;
    EACH (finding, verdict->findings)
        if (finding->level == LEVEL_DENY && finding->rule->check[ON_EVICTION] == eviction_changes_version)
            return false;
    return !verdict->allowed || drain_granted(change->after.meta);
}

static void eviction_awaits_turn(const Change *change, Report *out)
{
    const Facts *facts = &change->facts;
    const Meta *pod = change->after.meta;
    ComponentId id;

    if (!facts->reconciled || !eviction_disturbs(change, &id) || !drains_in_turn(id))
        return;
    const Condition *cause = condition_find(facts->cluster->status.conditions, "Progressing");

    /* A dry run leaves no request, so its turn would never come. */
    if (facts->drain.dry_run) {
        Finding *finding = report(out, pod->name, "would first wait for its turn, and for its leaders to move.");

        finding->level = LEVEL_WARN;
        finding->fix = "A real drain does that by itself.";
        return;
    }
    if (facts->drain.problem)
        report(out, pod->name, "its turn could not be asked for: %s.", facts->drain.problem);
    else if (!drain_granted(pod))
        report(out, pod->name, "waits for its turn, and for its leaders to move%s.",
               cause && text_equal(cause->status, "True") ? text_format(" (%s)", text_shorten(cause->message, 400))
                                                          : "");
}

static const Rule rules[] = {
    {
        .id = "eviction-breaks-quorum",
        .level = LEVEL_DENY,
        .summary = "A PD or TiKV Pod is evicted while others are down, so that a quorum would be lost.",
        .fix = "The drain goes on by itself once they serve again.",
        .check = {[ON_EVICTION] = eviction_breaks_quorum},
    },
    {
        .id = "eviction-changes-version",
        .level = LEVEL_DENY,
        .summary = "An evicted Pod would be upgraded outside a canary, or go back to an older image.",
        .fix = "Finish or revert the rollout first.",
        .check = {[ON_EVICTION] = eviction_changes_version},
    },
    {
        .id = "eviction-awaits-turn",
        .level = LEVEL_DENY,
        .summary = "A PD or TiKV Pod is evicted before the reconciler has moved its leaders and given it the turn.",
        .fix = "Keep trying, as kubectl drain does. If nothing moves, check that tidegate's reconciler runs.",
        .check = {[ON_EVICTION] = eviction_awaits_turn},
    },
};

const RuleTable eviction_rules = {rules, COUNT(rules)};
