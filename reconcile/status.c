#include "reconcile/status.h"

#include <inttypes.h>

#include "reconcile/safety/volumes.h"
#include "tidb/servers.h"

/* One component's block, as it is being written. */
typedef struct Report {
    const Snapshot *s;
    ComponentId id;
    const ComponentLedger *ledger;
    const ComponentStatus *before;
    const cJSON *stored;
    bool fresh_counts;
    cJSON *block;
} Report;

static cJSON *changed_at(const Snapshot *s, bool unchanged, Millis before)
{
    return STR(time_format(unchanged && before ? before : s->now));
}

static cJSON *health_changed_at(const Report *r, MemberStatuses stored, const char *name, bool healthy)
{
    EACH (old, stored)
        if (text_equal(old->key, name))
            return changed_at(r->s, old->healthy == healthy, old->changed_at);
    return changed_at(r->s, false, 0);
}

/* While PD is silent its lists stay as they were, and `synced` says so. */
static void keep(const Report *r, const char *const *keys)
{
    for (; *keys; keys++)
        tree_set(r->block, *keys, tree_copy(TREE_AT(r->stored, *keys)));
}

static void report_pd(const Report *r)
{
    const PdView *pd = &r->s->database.pd;

    if (!r->s->group[PD].known) {
        keep(r, (const char *const[]){"members", "peerMembers", "leader", NULL});
        return;
    }
    EACH (peer, pd->members) {
        if (!peer->name || peer->client_urls.count == 0)
            continue;
        bool own = address_ordinal(r->s->cluster, PD, peer->client_urls.items[0]) >= 0;
        cJSON *entry =
            OBJ({"name", STR(peer->name)}, {"id", id_text(peer->id)}, {"clientURL", STR(peer->client_urls.items[0])},
                {"health", BOOL(peer->healthy)},
                {"lastTransitionTime",
                 health_changed_at(r, own ? r->before->members : r->before->peer_members, peer->name, peer->healthy)});
        if (peer->id == pd->leader_id)
            tree_set(r->block, "leader", tree_copy(entry));
        tree_set(tree_branch(r->block, own ? "members" : "peerMembers"), peer->name, entry);
    }
}

static void report_store(const Report *r, const PdStore *store, const char *list, StoreStatuses stored)
{
    const char *key = text_format("%" PRIu64, store->id), *host = address_host(store->address),
               *state = store_state_name(store->state);
    Texts host_labels = text_split(host, '.');
    StoreStatus old = {0};

    EACH (candidate, stored)
        if (text_equal(candidate->key, key))
            old = *candidate;
    /* Whoever asked for the eviction waits for this zero. */
    bool fresh = r->fresh_counts ||
                 (store->leaders == 0 && r->s->leaders_known && ids_have(r->s->database.pd.evicted, store->id));
    tree_set(tree_branch(r->block, list), key,
             OBJ({"id", STR(key)}, {"podName", STR(host_labels.count ? host_labels.items[0] : "")}, {"ip", STR(host)},
                 {"leaderCount", INT(fresh ? LEAST(store->leaders, INT32_MAX) : old.leaders)}, {"state", STR(state)},
                 {"lastTransitionTime", changed_at(r->s, text_equal(old.state, state), old.changed_at)}));
}

static void report_stores(const Report *r)
{
    const PdView *pd = &r->s->database.pd;

    if (r->id == TIKV && (r->before->bootstrapped || pd->answered[PD_STORES]))
        tree_set(r->block, "bootStrapped", BOOL(true));
    if (!r->s->group[r->id].known)
        keep(r, (const char *const[]){"stores", "peerStores", "tombstoneStores", NULL});
    EACH (store, pd->stores) {
        bool own = address_ordinal(r->s->cluster, r->id, store->address) >= 0, dead = store->state == STORE_TOMBSTONE;

        if (own)
            report_store(r, store, dead ? "tombstoneStores" : "stores",
                         dead ? r->before->tombstones : r->before->stores);
        else if (!dead && pd_store_is_tiflash(store) == (r->id == TIFLASH))
            report_store(r, store, "peerStores", r->before->peer_stores);
    }
}

static void report_captures(const Report *r)
{
    EACH (member, r->s->group[r->id].members)
        if (member->pod)
            tree_set(tree_branch(r->block, "captures"), member->name,
                     OBJ({"podName", STR(member->name)}, {"id", STR(member->probe.capture)},
                         {"version", STR(member->probe.version)}, {"isOwner", BOOL(member->probe.owner)},
                         {"ready", BOOL(member->up)}));
}

static void report_servers(const Report *r)
{
    EACH (member, r->s->group[r->id].members)
        if (member->pod)
            tree_set(tree_branch(r->block, "members"), member->name,
                     OBJ({"name", STR(member->name)}, {"health", BOOL(member->up)},
                         {"node", r->id == TIDB ? STR(member->pod->spec.node) : NULL},
                         {"lastTransitionTime", health_changed_at(r, r->before->members, member->name, member->up)}));
}

static void report_failures(const Report *r)
{
    bool of_stores = components[r->id].has_stores;

    EACH (failure, r->ledger->failures) {
        cJSON *entry = OBJ({"podName", STR(failure->pod)}, {"createdAt", STR(time_format(failure->at))});

        if (components[r->id].holds_data)
            tree_set(entry, of_stores ? "storeID" : "memberID", id_text(failure->id));
        if (r->id == PD)
            tree_set(entry, "memberDeleted", BOOL(r->ledger->replacement.id != failure->id));
        tree_set(tree_branch(r->block, of_stores ? "failureStores" : "failureMembers"),
                 of_stores ? text_format("%" PRIu64, failure->id) : failure->pod, entry);
    }
    if (of_stores)
        tree_set(r->block, "failoverUID", STR(r->ledger->failover_uid));
}

static bool claim_follows(const Claim *claim, const ClaimTemplate *wanted)
{
    return quantity_compare(claim->capacity, wanted->size) >= 0 && !claim_is_larger(claim, wanted->size) &&
           !claim_has_other_class(claim, wanted) &&
           (!wanted->attributes_class || text_equal(claim->current_attributes_class, wanted->attributes_class));
}

/* "Modified" is as the spec asks, and "current" is the smallest of the others, or of all once there is no other. */
static void report_volume(const Report *r, const ClaimTemplate *accepted, ClaimTemplates asked)
{
    const ClaimTemplate *wanted = template_named(asked, accepted->name);
    const Claim *smallest[2] = {NULL};
    int64_t counts[2] = {0};

    wanted = wanted && wanted->size.text ? wanted : accepted;
    EACH (member, r->s->group[r->id].members) {
        const Claim *claim = claim_from(member, wanted->name);

        if (!claim || member->ordinal >= r->ledger->replicas || !claim->capacity.text)
            continue;
        bool done = claim_follows(claim, wanted) && !claim_has_other_volumes(member->data, r->ledger->claims);
        counts[done]++;
        if (!smallest[done] || quantity_compare(claim->capacity, smallest[done]->capacity) < 0)
            smallest[done] = claim;
    }
    const Claim *current = smallest[false] ? smallest[false] : smallest[true];
    if (!current)
        return;
    // clang-format off
    tree_set(tree_branch(r->block, "volumes"), wanted->name, OBJ(
        {"name", STR(wanted->name)}, {"boundCount", INT(counts[false] + counts[true])},
        {"currentCount", INT(counts[!counts[false]])}, {"currentCapacity", STR(current->capacity.text)},
        {"currentStorageClass", STR(current->storage_class)},
        {"modifiedCount", INT(counts[true])}, {"modifiedCapacity", STR(wanted->size.text)},
        {"modifiedStorageClass", STR(text_or(wanted->storage_class, current->storage_class))},
        {"resizedCount", INT(counts[true])}, {"resizedCapacity", STR(wanted->size.text)}));
    // clang-format on
}

static void report_set(const Report *r, const StatefulSet *set)
{
    const SetStatus *status = &set->status;

    tree_set(r->block, "statefulSet",
             OBJ({"replicas", INT(status->replicas)}, {"readyReplicas", INT(status->ready)},
                 {"availableReplicas", INT(status->available)}, {"currentReplicas", INT(status->current)},
                 {"updatedReplicas", INT(status->updated)}, {"observedGeneration", INT(status->observed_generation)},
                 {"currentRevision", STR(status->current_revision)}, {"updateRevision", STR(status->update_revision)}));
}

static cJSON *component_block(const Snapshot *s, const Plan *plan, ComponentId id, const cJSON *stored,
                              bool fresh_counts)
{
    static const char *const phases[] = {
        [PHASE_NORMAL] = "Normal", [PHASE_UPGRADE] = "Upgrade", [PHASE_SCALE] = "Scale", [PHASE_SUSPEND] = "Suspend"};
    static void (*const report_members[COMPONENT_COUNT])(const Report *) = {
        [PD] = report_pd,          [TIKV] = report_stores,    [TIDB] = report_servers,
        [TIFLASH] = report_stores, [TICDC] = report_captures, [TIPROXY] = report_servers};
    const ComponentLedger *ledger = &plan->ledger.component[id];
    Report report = {s,
                     id,
                     ledger,
                     &s->cluster->status.component[id],
                     stored,
                     fresh_counts,
                     OBJ({"phase", STR(phases[plan->progress[id].phase])},
                         {"image", lifecycles[id].reports_image ? STR(ledger->current.image) : NULL})};

    if (!ledger->present)
        return NULL;
    if (lifecycles[id].reports_synced)
        tree_set(report.block, "synced", BOOL(s->group[id].known && !ledger->suspended));
    if (s->group[id].set)
        report_set(&report, s->group[id].set);
    if (!ledger->suspended)
        report_members[id](&report);
    else if (id == PD) /* It may resume without a quorum, and only this then says that it has members elsewhere. */
        keep(&report, (const char *const[]){"peerMembers", NULL});
    /* What TiDB Operator or an earlier release has reported stands until a login shows otherwise. */
    if (id == TIDB && plan->ledger.password_set &&
        (plan->ledger.root_refused ||
         (s->cluster->status.component[id].password_initialized && s->history.root != ROOT_OPEN)))
        tree_set(report.block, "passwordInitialized", BOOL(true));
    report_failures(&report);
    ClaimTemplates asked = wanted_claims(s->cluster, id);
    EACH (template, ledger->claims)
        report_volume(&report, template, asked);
    return report.block;
}

static cJSON *condition_list(const Snapshot *s, Conditions conditions, const cJSON *stored)
{
    cJSON *list = cJSON_CreateArray();
    const cJSON *foreign;

    EACH (condition, conditions) {
        const Condition *found = condition_find(s->cluster->status.conditions, condition->type),
                        old = found ? *found : (Condition){0};
        bool same_status = text_equal(old.status, condition->status);
        bool same_words = text_equal(old.reason, condition->reason) && text_equal(old.message, condition->message);

        if (condition->status)
            tree_append(list, OBJ({"type", STR(condition->type)}, {"status", STR(condition->status)},
                                  {"reason", STR(condition->reason)}, {"message", STR(condition->message)},
                                  {"lastTransitionTime", changed_at(s, same_status, old.changed_at)},
                                  {"lastUpdateTime", changed_at(s, same_status && same_words, old.updated_at)}));
    }
    cJSON_ArrayForEach (foreign, stored)
        if (cJSON_IsObject(foreign) && !condition_find(conditions, tree_text(TREE_AT(foreign, "type"))))
            tree_append(list, tree_copy(foreign));
    return list;
}

static void add_change(cJSON *patch, const cJSON *stored, const char *key, const cJSON *value)
{
    const cJSON *before = TREE_AT(stored, key);

    tree_set(patch, key, value ? tree_diff(before, value) : before ? cJSON_CreateNull() : NULL);
}

cJSON *status_patch(const Snapshot *snapshot, const Plan *plan, Conditions conditions)
{
    const cJSON *stored = tree_from(snapshot->cluster->status.source);
    cJSON *patch = cJSON_CreateObject();

    add_change(patch, stored, "conditions", condition_list(snapshot, conditions, TREE_AT(stored, "conditions")));
    if (!plan->ledger.format)
        return tree_unless_empty(patch);
    add_change(patch, stored, "clusterID", plan->ledger.cluster_id ? id_text(plan->ledger.cluster_id) : NULL);
    for (int fresh_counts = 0; fresh_counts <= 1; fresh_counts++) {
        EACH_COMPONENT (id)
            if (snapshot->group[id].exists && (!fresh_counts || components[id].has_stores))
                add_change(patch, stored, components[id].name,
                           component_block(snapshot, plan, id, TREE_AT(stored, components[id].name), fresh_counts));
            else if (!fresh_counts && TREE_AT(stored, components[id].name, "phase"))
                add_change(patch, stored, components[id].name, NULL);
        if (!patch->child)
            return NULL;
    }
    return patch;
}
