/* What a scenario does to its cluster, and what it reads of Kubernetes and of the model's truth. */
#include <fnmatch.h>

#include "base/encode.h"
#include "kube/objects.h"
#include "tests/sandbox/harness/internal.h"
#include "tests/sandbox/scenario/scenario.h"

static cJSON *with_changes(cJSON *spec, const char *changes)
{
    return changes ? tree_merge(spec, tree_from(json_literal("%s", changes))) : spec;
}

static bool every_region_has_its_copies(int stores)
{
    int64_t copies = 3;

    json_int(JSON_AT(get_cluster(here), "spec", "pd", "config", "replication", "max-replicas"), &copies);
    return regions_have_copies(here, LEAST(copies, stores));
}

void start_cluster(int pd, int tikv, int tidb, const char *changes)
{
    Json sizes =
        json_literal("{'pd': {'replicas': %d}, 'tikv': {'replicas': %d}, 'tidb': {'replicas': %d}}", pd, tikv, tidb);

    create_cluster(here, tree_print(with_changes(tree_from(sizes), changes)));
    await_rolled_out();
    AWAIT(every_region_has_its_copies(tikv));
}

Run try_edit(const char *format, ...)
{
    Json patch = json_literal("{'spec': %s}", FORMATTED(format));

    return kubectl("-n %s patch tc db --type=merge -p %s", here, shell_quote(json_source(patch)));
}

void edit(const char *format, ...)
{
    Run run = try_edit("%s", FORMATTED(format));

    if (run.status != 0)
        fail_msg("the edit was refused: %.900s", run.err);
}

const char *manifest_with(const char *changes)
{
    Json applied = JSON_AT(get_cluster(here), "metadata", "annotations", ANNOTATION_KUBECTL_APPLIED);

    return tree_print(with_changes(tree_from(json_of(json_text(applied))), text_format("{'spec': %s}", changes)));
}

void ask_for_restart(const char *component)
{
    edit("{'%s': {'annotations': {'tidb.pingcap.com/restartedAt': '%s'}}}", component, time_format(clock_wall()));
}

void inject(const char *fault, const char *pods)
{
    node_inject(fault, text_format("%s/%s", here, pods));
}

void release(const char *fault, const char *pods)
{
    node_release(fault, text_format("%s/%s", here, pods));
}

static bool mentions(Json object, const char *pattern)
{
    return fnmatch(text_format("*%s*", pattern), text_or(json_text(json_get(object, "message")), ""), 0) == 0;
}

bool says(const char *type, const char *pattern)
{
    Json condition = condition_of(get_cluster(here), type);

    return json_is(json_get(condition, "status"), "True") && mentions(condition, pattern);
}

bool holds(const char *type)
{
    return says(type, "");
}

bool has_reason(const char *type, const char *reason)
{
    return json_is(json_get(condition_of(get_cluster(here), type), "reason"), reason);
}

bool event_says(const char *pattern)
{
    JSON_EACH (event, list_objects(here, "events", NULL))
        if (json_is(JSON_AT(event.value, "involvedObject", "kind"), "TidbCluster") && mentions(event.value, pattern))
            return true;
    return false;
}

int64_t number_of(Json value)
{
    int64_t number = 0;

    assert_true(json_int(value, &number));
    return number;
}

void await_rolled_out(void)
{
    AWAIT(holds("RolledOut") && holds("Ready"));

    Json truth = cluster_truth(here);
    assert_true(json_true(json_get(truth, "hasQuorum")));
    assert_false(json_true(json_get(truth, "ddlPaused")));
    assert_int_equal(number_of(json_get(truth, "evictions")), 0);
    assert_int_equal(number_of(json_get(truth, "regionsWithoutQuorum")), 0);
    JSON_EACH (member, json_get(truth, "members"))
        assert_true(json_true(json_get(member.value, "alive")));
    JSON_EACH (store, json_get(truth, "stores"))
        if (!json_is(json_get(store.value, "state"), "Tombstone"))
            assert_true(json_is(json_get(store.value, "state"), "Up") && json_true(json_get(store.value, "alive")));
}

Json get_pod(const char *name)
{
    return get_object(here, "pods", name);
}

Json get_claim(const char *name)
{
    return get_object(here, "persistentvolumeclaims", name);
}

const char *image_of(const char *pod)
{
    const char *component = text_split(pod, '-').items[1];

    JSON_EACH (container, JSON_AT(get_pod(pod), "spec", "containers"))
        if (json_is(json_get(container.value, "name"), component))
            return json_text(json_get(container.value, "image"));
    return "";
}

bool was_replaced(const char *pod, const char *old_uid)
{
    Json now = get_pod(pod);

    return is_ready(now) && !text_equal(uid_of(now), old_uid);
}

size_t count_pods(const char *component)
{
    return json_count(list_objects(here, "pods", text_format(LABEL_COMPONENT "=%s", component)));
}

const char *written(const char *verb, const char *resource)
{
    AuditedWrites writes = writes_by(tidegate_user());
    Buf names = {0};

    EACH (write, writes)
        if (text_equal(write->namespace, here) && text_equal(write->verb, verb) &&
            text_equal(write->resource, resource) && write->status < 300)
            buf_format(&names, "%s ", write->name);
    return buf_text(&names);
}

/* The Pod that a server's host name stands for, or "" if that is in another namespace. */
static const char *pod_of(Json host)
{
    Texts labels = text_split(json_text(host), '.');

    return labels.count > 2 && text_equal(labels.items[2], here) ? labels.items[0] : "";
}

static Json last_on(const char *list, const char *pod)
{
    Json found = {0};

    JSON_EACH (server, json_get(cluster_truth(here), list))
        if (text_equal(pod_of(json_get(server.value, "host")), pod))
            found = server.value;
    return found;
}

Json store_on(const char *pod)
{
    return last_on("stores", pod);
}

Json member_on(const char *pod)
{
    return last_on("members", pod);
}

const char *id_of(Json store_or_member)
{
    return text_or(json_source(json_get(store_or_member, "id")), "");
}

bool store_is(const char *pod, const char *state)
{
    return json_is(json_get(store_on(pod), "state"), state);
}

size_t count_stores(const char *state)
{
    size_t count = 0;

    JSON_EACH (store, json_get(cluster_truth(here), "stores"))
        count += json_is(json_get(store.value, "state"), state);
    return count;
}

size_t count_members(void)
{
    return json_count(json_get(cluster_truth(here), "members"));
}

const char *pd_leader(void)
{
    return pod_of(json_get(cluster_truth(here), "leader"));
}

const char *versions_on(const char *claim)
{
    const char *folder = claim_folder(here, claim);
    Texts versions = {0};

    JSON_EACH (disk, json_get(node_truth(), "disks"))
        if (text_after(json_text(json_get(disk.value, "folder")), folder))
            JSON_EACH (version, json_get(disk.value, "versions"))
                PUSH(versions, json_text(version.value));
    return text_or(texts_join(versions, " "), "");
}

const char *stopped_with_leaders(void)
{
    Texts pods = {0};

    JSON_EACH (stop, json_get(node_truth(), "storeStops")) {
        const char *pod = pod_of(json_get(stop.value, "host"));

        if (*pod && json_true(json_get(stop.value, "cleanly")) && number_of(json_get(stop.value, "leaders")) > 0)
            PUSH(pods, pod);
    }
    return text_or(texts_join(pods, " "), "");
}

void annotate_cluster(const char *key, const char *value)
{
    kube("annotate --overwrite tc db '%s%s%s'", key, value ? "=" : "-", text_or(value, ""));
}

const char *command_says(const char *command, const char *changes)
{
    return shell(changes ? manifest_with(changes) : NULL, BUILD_DIR "/tidegate %s -n %s %s", command, here,
                 changes ? "-f -" : "db")
        .out;
}
