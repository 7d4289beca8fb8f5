#include "rules/facts/past.h"

#include "api/claims.h"
#include "rules/checks.h"
#include "rules/facts/members.h"

static bool has_label(Objects objects, const char *label)
{
    EACH (object, objects)
        if (pairs_get(((const Meta *)*object)->labels, label))
            return true;
    return false;
}

/* A Ready Pod is no sign: PD's is Ready while its script waits for a name that will never resolve. */
static bool status_shows_start(const TidbCluster *cluster)
{
    const ComponentStatus *tikv = &cluster->status.component[TIKV];

    EACH_COMPONENT (id) {
        const ComponentStatus *status = &cluster->status.component[id];

        if (status->stores.count > 0 || status->tombstones.count > 0)
            return true;
        EACH (member, status->members)
            if (id == PD || member->healthy)
                return true;
    }
    /* In a cluster that joins another, it is the other that has bootstrapped. */
    return !text_empty(cluster->status.cluster_id) ||
           (tikv->bootstrapped && (!cluster_joins(cluster) || text_equal(tikv->phase, "Suspend")));
}

static Life life_of(const TidbCluster *cluster, const Facts *facts)
{
    if ((cluster && status_shows_start(cluster)) || has_label(load_objects(facts->pods), LABEL_CLUSTER_ID))
        return LIFE_STARTED;
    Objects claims = load_objects(facts->claims);
    EACH (claim, claims)
        if (!claim_marked(*claim) && claim_cluster_id(*claim))
            return LIFE_STARTED;
    return facts->claims_known || (cluster && json_count(cluster->status.source) > 0) ? LIFE_NOT_STARTED : LIFE_UNKNOWN;
}

Life cluster_life(const Change *change)
{
    return life_of(change->subject == ON_CLUSTER ? change->before.cluster : change->facts.cluster, &change->facts);
}

Objects group_claims(const Group *group)
{
    Objects claims = {0};
    ComponentId id;
    Objects all = load_objects(group->facts->claims);

    EACH (claim, all)
        if (component_of(*claim, &id) && id == group->id && !claim_marked(*claim))
            PUSH(claims, *claim);
    return claims;
}

bool group_has_pods(const Group *group)
{
    return group_pods(group).count > 0 ||
           (group->set ? group->set->status.replicas : group_status(group)->set.replicas) > 0;
}

static bool suspended_with_members(const Group *group)
{
    return text_equal(group_status(group)->phase, "Suspend") &&
           group->cluster->spec.component[group->id].replicas > 0 &&
           life_of(group->cluster, group->facts) == LIFE_STARTED;
}

static bool holds_data(const Group *group)
{
    const ComponentStatus *status = group_status(group);
    Objects claims = group_claims(group);

    EACH (store, status->stores)
        if (!text_equal(store->state, "Tombstone"))
            return true;
    if (status->members.count > 0 || has_label(group_pods(group), group->id == PD ? LABEL_MEMBER_ID : LABEL_STORE_ID))
        return true;
    EACH (claim, claims)
        if (claim_identity(*claim) || claim_cluster_id(*claim))
            return true;
    /* The lists are empty, but nobody could ask PD. */
    return !status->synced && group_has_pods(group) &&
           (group->id == PD || status->bootstrapped || status->set.ready > 0) &&
           life_of(group->cluster, group->facts) == LIFE_STARTED;
}

bool group_has_run(const Group *group)
{
    const ComponentStatus *status = group_status(group);
    int64_t ready = MOST(status->set.ready, group->set ? group->set->status.ready : 0);

    if (suspended_with_members(group) || (!group->cluster && ready > 0))
        return true;
    if (components[group->id].holds_data)
        return holds_data(group);
    EACH (member, status->members)
        if (member->healthy)
            return true;
    return ready > 0;
}

bool group_unsettled(const Group *group)
{
    const ComponentStatus *status = group_status(group);
    const TidbCluster *cluster = group->cluster;
    const Condition *rolled_out = cluster ? condition_find(cluster->status.conditions, "RolledOut") : NULL;

    return (cluster && cluster->spec.paused) || (rolled_out && text_equal(rolled_out->status, "False")) ||
           (components[group->id].holds_data && status->set.present && !status->synced) || group_unhealthy(group) > 0 ||
           group_rollout(group).rolling;
}

bool cluster_settled(const Change *change)
{
    EACH_COMPONENT (id) {
        Group group = group_of(change, id);
        Rollout rollout = group_rollout(&group);

        if (!group.cluster || group.cluster->spec.paused || rollout.pending || rollout.rolling)
            return false;
    }
    return true;
}

static Version higher(Version a, Version b)
{
    return !a.known || version_compare(b, a) > 0 ? b : a;
}

/* By ordinal: status lists its member or store as not working. */
typedef struct Ailing {
    bool at[REPLICAS_LIMIT];
    int64_t count;
    int highest;
} Ailing;

static void note_ailing(Ailing *ailing, const char *name)
{
    int ordinal = member_ordinal(name);

    ailing->count++;
    ailing->highest = MOST(ailing->highest, ordinal < 0 ? REPLICAS_LIMIT : ordinal);
    if (ordinal >= 0 && ordinal < REPLICAS_LIMIT)
        ailing->at[ordinal] = true;
}

static const Ailing *ailing_of(const ComponentStatus *status)
{
    Ailing *ailing = NEW(Ailing);

    ailing->highest = -1;
    EACH (member, status->members)
        if (!member->healthy)
            note_ailing(ailing, member->key);
    EACH (store, status->stores)
        if (store_is_silent(store))
            note_ailing(ailing, store->pod);
    return ailing;
}

static bool at_rest(const Group *group, const SetStatus *counts)
{
    return !text_equal(group_status(group)->phase, "Upgrade") &&
           text_equal(counts->current_revision, counts->update_revision);
}

/* Whether counts show a working Pod on the template. */
static bool template_proven(const Group *group, const SetStatus *counts, const Ailing *ailing)
{
    int64_t unready = counts->replicas - counts->ready;

    if (at_rest(group, counts))
        return group_has_run(group);
    /* The phase has turned, and the counts are still those of the template before. */
    if (text_equal(counts->current_revision, counts->update_revision))
        return false;
    if (counts->updated > MOST(unready, ailing->count))
        return true;
    /* TiDB Operator updates from the top, so it is enough that all trouble is known to be further down. */
    return !group->facts->reconciled && counts->updated > 0 && ailing->count >= unready &&
           ailing->highest < counts->replicas - counts->updated;
}

static Version run_by_pods(const Group *group, const Ailing *ailing)
{
    const char *name = components[group->id].name;
    Version template = image_release(group_rollout(group).template), run = {0};
    bool resting = at_rest(group, group->set ? &group->set->status : &group_status(group)->set) && group_has_run(group);
    Objects pods = group_pods(group);

    EACH (item, pods) {
        const Pod *pod = *item;
        const ContainerStatus *container = pod_container(pod, name);
        Version version = image_release(pod_spec_image(&pod->spec, name));
        int ordinal = ordinal_of(pod->meta.name);
        bool works = pod_ready(pod) && !(ordinal >= 0 && ordinal < REPLICAS_LIMIT && ailing->at[ordinal]);
        bool started = container && (container->running_since || container->terminated || container->terminated_before);
        int order = version_compare(version, template);

        if (works || (started && (order < 0 || (order == 0 && resting))))
            run = higher(run, version);
    }
    return run;
}

/* TiDB Operator's schema has no image for TiCDC, but each capture gives its version. */
static Version run_by_captures(const Group *group)
{
    Version run = {0};

    if (group->id == TICDC && group->cluster)
        JSON_EACH (capture, JSON_AT(group->cluster->status.source, "ticdc", "captures"))
            run = higher(run, version_parse(json_text(json_get(capture.value, "version"))));
    return run;
}

Version group_version_run(const Group *group)
{
    const ComponentStatus *status = group_status(group);
    const StatefulSet *set = group->set;
    const Ailing *ailing = ailing_of(status);
    Objects claims = group_claims(group);
    Version run = {0};

    EACH (claim, claims)
        run = higher(run, version_parse(pairs_get(((const Meta *)*claim)->annotations, ANNOTATION_STARTED_VERSION)));
    if (group_pods(group).count > 0)
        return higher(run, run_by_pods(group, ailing));
    if (set && set->status.observed_generation >= set->meta.generation && template_proven(group, &set->status, ailing))
        run = higher(run, image_release(pod_spec_image(&set->pod, components[group->id].name)));
    if (template_proven(group, &status->set, ailing))
        run = higher(run, image_release(status->image));
    return higher(run, run_by_captures(group));
}

Version group_version_tried(const Group *group)
{
    const SetStatus *counts = group->set ? &group->set->status : &group_status(group)->set;
    /* The Pod that was stopped for it may not be back yet, and a set of none does not say what it has run. */
    bool tried = counts->updated > 0 || counts->ready < counts->replicas || counts->replicas == 0;

    return tried ? image_release(group_rollout(group).template) : (Version){0};
}
