#include "rules/facts/progress.h"

#include <string.h>

#include "rules/checks.h"

#define SLOTS_LIMIT (4 * KIB)

Group group_of(const Change *change, ComponentId id)
{
    const Facts *facts = &change->facts;
    Group group = {id, change->subject == ON_CLUSTER ? change->before.cluster : facts->cluster, facts_set(facts, id),
                   facts, change->subject == ON_CLUSTER ? change->after.meta : change_parent(change)};
    ComponentId edited;

    if (change->subject == ON_SET && change->before.set && component_of(change->before.meta, &edited) && edited == id)
        group.set = change->before.set;
    return group;
}

Objects group_pods(const Group *group)
{
    return facts_pods(group->facts, group->id);
}

const ComponentStatus *group_status(const Group *group)
{
    static const ComponentStatus none;

    return group->cluster ? &group->cluster->status.component[group->id] : &none;
}

const char *wanted_image(const TidbCluster *cluster, ComponentId id)
{
    JSON_EACH (container, cluster->spec.component[id].additional_containers) {
        const char *image = json_text(json_get(container.value, "image"));

        if (json_is(json_get(container.value, "name"), components[id].name) && !text_empty(image))
            return image;
    }
    return component_image(cluster, id);
}

Version image_release(const char *image)
{
    return version_parse(image_tag(image));
}

bool image_pinned(const char *image)
{
    return !text_empty(image_tag(image)) || text_contains(image, "@");
}

static const char *name_and_tag(const char *image)
{
    const char *slash = strrchr(image, '/'), *name = slash ? slash + 1 : image;

    return text_empty(image_tag(image)) ? name : text_slice(name, strcspn(name, "@"));
}

bool same_release(const char *image, const char *other)
{
    return text_equal(image, other) || text_equal(name_and_tag(text_or(image, "")), name_and_tag(text_or(other, "")));
}

/*
 * Under OnDelete the current revision may never advance, and after a revert the two are equal too soon, so progress
 * is the count of updated Pods. That count leaves out a Pod that is terminating, even an updated one.
 */
static bool pods_outdated(const Group *group, const SetStatus *set)
{
    int64_t updated = set->updated;

    if (text_empty(set->update_revision))
        return false;
    if (text_equal(set->current_revision, set->update_revision) && text_equal(group_status(group)->phase, "Normal"))
        return false;
    Objects pods = group_pods(group);
    EACH (item, pods) {
        const Pod *pod = *item;

        updated +=
            pod->meta.deleted_at && text_equal(pairs_get(pod->meta.labels, LABEL_REVISION), set->update_revision);
    }
    return updated < set->replicas;
}

static int64_t pods_on_other_image(const Group *group, const char *image)
{
    int64_t count = 0;
    Objects pods = group_pods(group);

    EACH (pod, pods) {
        const char *running = pod_spec_image(&((const Pod *)*pod)->spec, components[group->id].name);

        count += running && !same_release(running, image);
    }
    return count;
}

/* They count as updated, but are not done: the reconciler's own count, which a refusal quotes, leaves them out. */
static int64_t pods_starting(const Group *group, const SetStatus *set)
{
    int64_t count = 0;
    Objects pods = group_pods(group);

    EACH (item, pods) {
        const Pod *pod = *item;

        count += !pod->meta.deleted_at && !pod_ready(pod) && !text_empty(set->update_revision) &&
                 text_equal(pairs_get(pod->meta.labels, LABEL_REVISION), set->update_revision);
    }
    return count;
}

bool store_is_silent(const StoreStatus *store)
{
    return text_equal(store->state, "Down") || text_equal(store->state, "Disconnected");
}

/* TiKV has no readiness probe by default, so a crashing Pod may count as ready while its store is not up. */
static int64_t unhealthy_count(const ComponentStatus *status, const SetStatus *set)
{
    int64_t silent = 0;

    EACH (store, status->stores)
        silent += store_is_silent(store);
    EACH (member, status->members)
        silent += !member->healthy;
    return MOST(silent, set->replicas - LEAST(MOST(set->ready, 0), set->replicas));
}

int64_t group_unhealthy(const Group *group)
{
    return unhealthy_count(group_status(group), group->set ? &group->set->status : &group_status(group)->set);
}

Rollout group_rollout(const Group *group)
{
    const ComponentStatus *status = group_status(group);
    const StatefulSet *set = group->set;
    const char *live = set ? pod_spec_image(&set->pod, components[group->id].name) : NULL;
    bool specified = group->cluster && group->cluster->spec.component[group->id].present;
    bool live_outdated = set && pods_outdated(group, &set->status);
    const SetStatus *counts = live_outdated || (set && !status->set.present) ? &set->status : &status->set;
    Rollout rollout = {.template = text_or(live, text_or(status->image, NULL)), .total = counts->replicas};

    rollout.wanted = specified ? wanted_image(group->cluster, group->id) : rollout.template;
    rollout.pending = rollout.template && !same_release(rollout.template, rollout.wanted);
    int64_t behind = rollout.template ? pods_on_other_image(group, rollout.template) : 0;
    rollout.rolling =
        text_equal(status->phase, "Upgrade") || live_outdated || pods_outdated(group, &status->set) || behind > 0;
    rollout.done = rollout.pending ? 0 : counts->updated;
    rollout.same_image = !rollout.pending && group_pods(group).count > 0 && behind == 0 && rollout.done < rollout.total;
    rollout.done = MOST(rollout.done - pods_starting(group, counts), 0);
    rollout.unproven = rollout.rolling && counts->updated <= unhealthy_count(status, counts);
    return rollout;
}

int64_t group_size_for(const Group *group, int64_t replicas)
{
    return replicas + (int64_t)group_status(group)->failures.count;
}

bool group_drops(const Group *group, int ordinal, int64_t size)
{
    /* Only Kubernetes' own StatefulSets are among the facts, and those have no slots. */
    Pairs annotations = group->asking && !group->set ? group->asking->annotations : (Pairs){0};
    const char *text = NULL;
    int64_t slot, rank = ordinal;
    Json slots;

    EACH (pair, annotations)
        if (text_equal(text_after(pair->key, components[group->id].name), ".tidb.pingcap.com/delete-slots"))
            text = pair->value;
    if (!text || strlen(text) > SLOTS_LIMIT || !json_check(text, strlen(text), &slots, NULL))
        return ordinal >= size;
    JSON_EACH (item, slots) {
        if (!json_int(item.value, &slot) || slot < 0)
            continue;
        if (slot == ordinal)
            return true;
        rank -= slot < ordinal;
    }
    return rank >= size;
}

static bool gone(const StoreStatus *store)
{
    return text_equal(store->state, "Tombstone");
}

/* An empty list of stores may also mean that status was erased, or that PD could not be asked. */
static bool stores_known(const Group *group)
{
    const ComponentStatus *status = group_status(group);
    bool started =
        group->set || !text_empty(status->image) || status->set.replicas > 0 || text_equal(status->phase, "Upgrade");
    bool asked = status->synced || (status->set.present && group->cluster->status.component[PD].synced);

    return status->stores.count > 0 || !started || (asked && !status->bootstrapped && status->set.ready == 0);
}

bool group_loses_store(const Group *group, int64_t size)
{
    const ComponentStatus *status = group_status(group);
    int64_t stores = 0;

    EACH (store, status->stores)
        if (!gone(store) && (++stores > size || group_drops(group, ordinal_of(store->pod), size)))
            return true;
    Objects pods = group_pods(group);
    EACH (item, pods) {
        const Meta *pod = *item;

        if (group_drops(group, ordinal_of(pod->name), size) && pairs_get(pod->labels, LABEL_STORE_ID))
            return true;
    }
    return !stores_known(group);
}

Texts group_leaving(const Group *group, int64_t size)
{
    const ComponentStatus *status = group_status(group);
    Texts leaving = {0};

    EACH (store, status->stores) {
        bool offline = text_equal(store->state, "Offline");

        if (offline || (!gone(store) && group_drops(group, ordinal_of(store->pod), size)))
            PUSH(leaving, text_format("store %s of %s is %s", store->key, text_or(store->pod, "an unknown Pod"),
                                      offline ? "Offline" : "still to be removed"));
    }
    int64_t pods = group->set ? group->set->status.replicas : status->set.replicas;
    if (status->stores.count == 0 && pods > size && group_loses_store(group, size))
        PUSH(leaving, text_format("there are %lld Pods where %lld are wanted", (long long)pods, (long long)size));
    return leaving;
}
