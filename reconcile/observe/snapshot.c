/* Sorts a cluster's Kubernetes objects into members. */
#include "reconcile/observe/snapshot.h"

#include "api/canary.h"
#include "api/children.h"
#include "api/pod/layout.h"
#include "api/tls_switch.h"
#include "reconcile/observe/ledger_parts.h"

const Claim *claim_from(const Member *member, const char *template)
{
    EACH (claim, member->claims) {
        const char *rest = text_after((*claim)->meta.name, template);

        if (rest && *rest == '-' && text_equal(rest + 1, member->name))
            return *claim;
    }
    return NULL;
}

bool claim_is_larger(const Claim *claim, Quantity size)
{
    return claim && quantity_compare(claim->requested, size) > 0 && quantity_compare(claim->capacity, size) > 0;
}

uint64_t known_cluster_id(const Snapshot *snapshot)
{
    return snapshot->ledger.cluster_id ? snapshot->ledger.cluster_id : snapshot->claimed_id;
}

static Member empty_member(const Snapshot *snapshot, ComponentId id, int ordinal)
{
    static const ContainerStatus no_container;

    return (Member){.ordinal = ordinal, .name = pod_name(snapshot->cluster, id, ordinal), .container = &no_container};
}

const Member *member_at(const Snapshot *snapshot, ComponentId id, int ordinal)
{
    const MemberGroup *group = &snapshot->group[id];

    if (ordinal >= 0 && (size_t)ordinal < group->members.count)
        return &group->members.items[ordinal];
    Member *member = NEW(Member);
    *member = empty_member(snapshot, id, ordinal);
    return member;
}

Member *member_slot(Snapshot *snapshot, ComponentId id, int ordinal)
{
    MemberGroup *group = &snapshot->group[id];

    if (ordinal < 0 || ordinal >= REPLICAS_LIMIT)
        return NULL;
    for (int next = (int)group->members.count; next <= ordinal; next++)
        PUSH(group->members, empty_member(snapshot, id, next));
    return &group->members.items[ordinal];
}

/* The member of the Pod with this name, or NULL if the set makes no such Pod. */
static Member *member_named(Snapshot *snapshot, ComponentId id, const char *prefix, const char *name)
{
    const char *digits = text_after(name, prefix);
    uint64_t ordinal;

    if (!text_to_uint(digits, REPLICAS_LIMIT, &ordinal) || (digits[0] == '0' && digits[1]))
        return NULL;
    return member_slot(snapshot, id, (int)ordinal);
}

/* A kubelet also reports a container as terminated when its Pod is deleted before the image was pulled. */
static bool exit_of_a_process(const char *reason)
{
    return !text_equal(reason, "ContainerStatusUnknown") && !text_equal(reason, "StartError");
}

static bool has_started(const ContainerStatus *container)
{
    return container->running_since || (container->terminated && exit_of_a_process(container->exit_reason)) ||
           (container->terminated_before && exit_of_a_process(container->earlier_exit_reason)) ||
           (container->restarts && !text_equal(container->earlier_exit_reason, "StartError"));
}

static void add_pod(Member *member, ComponentId id, const Pod *pod, const StatefulSet *set)
{
    const ContainerStatus *container = pod_container(pod, components[id].name);
    const char *revision = set ? set->status.update_revision : NULL;

    member->pod = pod;
    member->container = container = container ? container : member->container;
    member->running = container->running_since && !pod->meta.deleted_at;
    member->started = has_started(container);
    member->debug = text_equal(pairs_get(pod->meta.annotations, "runmode"), "debug");
    bool same_revision = revision && text_equal(pairs_get(pod->meta.labels, LABEL_REVISION), revision);
    member->held = same_revision && text_equal(pairs_get(pod->meta.annotations, ANNOTATION_HELD), revision);
    member->updated = same_revision && !member->held;
    member->outdated = revision && !member->updated;
}

static Texts claim_template_names(const Snapshot *snapshot, ComponentId id)
{
    const StatefulSet *set = snapshot->group[id].set;
    ClaimTemplates sources[] = {snapshot->ledger.component[id].claims, wanted_claims(snapshot->cluster, id),
                                set ? set->claims : (ClaimTemplates){0}};
    Texts names = {0};

    for (size_t i = 0; i < COUNT(sources); i++)
        EACH (template, sources[i])
            if (!texts_have(names, template->name))
                PUSH(names, template->name);
    /* A volume that the spec has dropped goes with its member. */
    EACH (object, snapshot->inventory.claims) {
        const Meta *claim = *object;
        Texts noted = text_equal(claim->component, components[id].name)
                          ? text_split(pairs_get(claim->annotations, ANNOTATION_VOLUMES), ',')
                          : (Texts){0};

        EACH (name, noted)
            if (names.count < DECODE_ITEM_LIMIT && !texts_have(names, *name))
                PUSH(names, *name);
    }
    return names;
}

static void add_claims(Snapshot *snapshot, ComponentId id, const char *pod_prefix)
{
    Texts templates = claim_template_names(snapshot, id);

    EACH (template, templates) {
        const char *prefix = text_format("%s-%s", *template, pod_prefix);

        EACH (object, snapshot->inventory.claims) {
            const Claim *claim = *object;
            Member *member = member_named(snapshot, id, prefix, claim->meta.name);

            if (!member)
                continue;
            PUSH(member->claims, claim);
            if (text_equal(*template, id == TIFLASH ? "data0" : components[id].name))
                member->data = claim;
        }
    }
}

/* A section can be removed while the ledger is lost. */
static bool has_children_of_ours(const Snapshot *snapshot, ComponentId id)
{
    const Objects kinds[] = {snapshot->inventory.sets, snapshot->inventory.services};

    for (size_t i = 0; i < COUNT(kinds); i++) {
        EACH (object, kinds[i]) {
            const Meta *child = *object;

            if (text_equal(pairs_get(child->labels, LABEL_COMPONENT), components[id].name) &&
                (pairs_get(child->annotations, ANNOTATION_WRITTEN) ||
                 pairs_get(child->annotations, ANNOTATION_APPLIED)))
                return true;
        }
    }
    return false;
}

static void add_group(Snapshot *snapshot, ComponentId id)
{
    MemberGroup *group = &snapshot->group[id];

    group->exists = snapshot->cluster->spec.component[id].present || snapshot->ledger.component[id].present ||
                    has_children_of_ours(snapshot, id);
    if (!group->exists)
        return;
    const char *set = set_name(snapshot->cluster, id), *prefix = text_format("%s-", set);

    group->set = object_named(snapshot->inventory.sets, set);
    member_slot(snapshot, id, (int)snapshot->ledger.component[id].replicas - 1);
    EACH (object, snapshot->inventory.pods) {
        const Pod *pod = *object;
        Member *member = member_named(snapshot, id, prefix, pod->meta.name);

        if (member)
            add_pod(member, id, pod, group->set);
    }
    add_claims(snapshot, id, prefix);
    EACH (member, group->members)
        if (!snapshot->claimed_id && member->data && !claim_marked(member->data))
            snapshot->claimed_id = claim_cluster_id(member->data);
}

/* Two edits lose nothing: following PD to new addresses, and standing alone once there is a PD of one's own. */
static bool join_may_change(const TidbCluster *asked, const Ledger *ledger)
{
    const ImmutableSettings *immutable = &ledger->immutable;

    if (!cluster_joins(asked))
        return ledger->component[PD].replicas > 0;
    return immutable->pd_addresses.count > 0 && !immutable->joins.name && text_empty(asked->spec.joins.name);
}

/* Selectors are fixed from the first object on; the rest only once there is data. */
const TidbCluster *with_immutable_settings(const TidbCluster *asked, const Ledger *ledger)
{
    const ImmutableSettings *immutable = &ledger->immutable;

    if (!ledger->format)
        return asked;
    TidbCluster *cluster = NEW(TidbCluster);
    *cluster = *asked;
    UNSHARE(cluster->meta.labels);
    pairs_set(&cluster->meta.labels, LABEL_INSTANCE, immutable->instance);
    if (!ledger->cluster_id)
        return cluster;
    cluster->spec.cluster_domain = immutable->cluster_domain;
    cluster->spec.prefer_ipv6 = immutable->prefer_ipv6;
    cluster->spec.tls = immutable->tls;
    cluster->spec.across_k8s = immutable->across_k8s;
    cluster->spec.component[PD].data_sub_dir = immutable->pd_data_sub_dir;
    cluster->spec.component[TIKV].data_sub_dir = immutable->tikv_data_sub_dir;
    if (asked->faults.count > 0 || !join_may_change(asked, ledger)) {
        cluster->spec.joins = immutable->joins;
        cluster->spec.pd_addresses = immutable->pd_addresses;
    }
    return cluster;
}

/* With no ledger. The spec may have been waiting to change it. */
static bool runs_with_tls(const Snapshot *snapshot)
{
    const MemberGroup *pd = &snapshot->group[PD];

    if (pd->set && pairs_get(pd->set->meta.annotations, ANNOTATION_WRITTEN))
        return pod_mounts_certificate(&pd->set->pod, PD);
    EACH (member, pd->members) {
        const char *noted =
            member->data && !claim_marked(member->data) ? immutable_noted(member->data, IMMUTABLE_TLS) : NULL;

        if (noted && !pd->set)
            return text_equal(noted, "true");
    }
    return snapshot->cluster->spec.tls;
}

Snapshot *snapshot_of(const Inventory *inventory, const Settings *settings)
{
    Snapshot *snapshot = NEW(Snapshot);
    Error err;

    snapshot->settings = settings;
    snapshot->inventory = *inventory;
    const char *ledger = ledger_joined(inventory->ledger, inventory->config_maps);
    if (inventory->ledger && !ledger)
        snapshot->ledger_problem = "a ConfigMap that holds a part of it is missing";
    else if (ledger && !ledger_read(ledger, &snapshot->ledger, &err))
        snapshot->ledger_problem = text_copy(err.message);
    snapshot->cluster = with_immutable_settings(inventory->cluster, &snapshot->ledger);
    EACH_COMPONENT (id)
        add_group(snapshot, id);
    if (!inventory->ledger && snapshot->claimed_id)
        snapshot->cluster = with_tls(snapshot->cluster, runs_with_tls(snapshot));
    snapshot->pace = pace_of(&snapshot->cluster->meta);
    return snapshot;
}
