/* A Pod's status, as a kubelet words it. */
#include "tests/node/node.h"

static cJSON *terminated(Life life)
{
    return OBJ(
        {"terminated", OBJ({"exitCode", INT(life.exit_code)}, {"reason", STR(life.exit_code ? "Error" : "Completed")},
                           {"message", STR(life.message)}, {"startedAt", STR(time_format(life.started_at))},
                           {"finishedAt", STR(time_format(life.ended_at))})});
}

static bool counts_as_ready(const NodeContainer *container)
{
    return container->role == ROLE_INIT ? container->finished && container->life.exit_code == 0
                                        : container_ready(container);
}

static cJSON *container_status(const NodePod *pod, const NodeContainer *container)
{
    Life last = container->last_life;
    cJSON *state;

    if (container->running) {
        state = OBJ({"running", OBJ({"startedAt", STR(time_format(container->life.started_at))})});
    } else if (container->finished || !container->waiting_reason) {
        state = terminated(container->life);
    } else {
        state = OBJ(
            {"waiting", OBJ({"reason", STR(container->waiting_reason)}, {"message", STR(container->waiting_message)})});
        last = container->life;
    }
    bool has_run = container->life.started_at != 0;
    return OBJ(
        {"name", STR(container->name)}, {"image", STR(container->reference)},
        {"imageID", STR(has_run ? container->reference : "")},
        {"containerID", has_run ? STRF("stand-in://%s-%s-%d", pod->uid, container->name, container->restarts) : NULL},
        {"state", state}, {"lastState", last.started_at ? terminated(last) : NULL},
        {"ready", BOOL(counts_as_ready(container))}, {"started", BOOL(container_started(container))},
        {"restartCount", INT(container->restarts)});
}

static const char *phase_of(const NodePod *pod)
{
    bool all_begun = true, all_finished = true, any_failed = false;

    EACH (container, pod->containers) {
        bool gave_up = container->finished && container->life.exit_code != 0;

        if (container->role == ROLE_INIT && gave_up)
            return "Failed";
        if (container->role != ROLE_MAIN)
            continue;
        all_begun &= container->life.started_at != 0;
        all_finished &= container->finished;
        any_failed |= gave_up;
    }
    if (all_finished)
        return any_failed ? "Failed" : "Succeeded";
    return all_begun ? "Running" : "Pending";
}

/* The null removes an earlier reason. */
static cJSON *condition(const char *type, bool holds, const char *reason_if_not, Millis since)
{
    return OBJ({"type", STR(type)}, {"status", STR(holds ? "True" : "False")},
               {"reason", holds ? cJSON_CreateNull() : STR(reason_if_not)},
               {"lastTransitionTime", STR(time_format(since))});
}

static cJSON *status_of(Kubelet *kubelet, NodePod *pod)
{
    cJSON *init_statuses = cJSON_CreateArray(), *statuses = cJSON_CreateArray();
    bool ready = !pod->lost, initialized = true;

    EACH (container, pod->containers) {
        tree_append(container->role == ROLE_MAIN ? statuses : init_statuses, container_status(pod, container));
        ready &= counts_as_ready(container);
        initialized &= container->role != ROLE_INIT || counts_as_ready(container);
    }
    if (ready != pod->was_ready)
        pod->ready_changed_at = kubelet->now;
    pod->was_ready = ready;
    if (pod->lost)
        return OBJ({"conditions", ARR(condition("Ready", false, NULL, pod->ready_changed_at))});

    return OBJ({"phase", STR(phase_of(pod))}, {"hostIP", STR(HOST_ADDRESS)}, {"podIP", STR(pod->ip)},
               {"podIPs", ARR(OBJ({"ip", STR(pod->ip)}))}, {"startTime", STR(time_format(pod->started_at))},
               {"conditions", ARR(condition("Initialized", initialized, "ContainersNotInitialized", pod->started_at),
                                  condition("ContainersReady", ready, "ContainersNotReady", pod->ready_changed_at),
                                  condition("Ready", ready, "ContainersNotReady", pod->ready_changed_at))},
               {"initContainerStatuses", tree_unless_empty(init_statuses)}, {"containerStatuses", statuses});
}

void status_report(Kubelet *kubelet, NodePod *pod)
{
    const char *path = text_format("%s/status", kind_path(&pod_kind, pod->namespace, pod->name));
    cJSON *patch = OBJ({"metadata", OBJ({"uid", STR(pod->uid)})}, {"status", status_of(kubelet, pod)});

    pod->status_stale = world_write(&kubelet->world, "PATCH", path, patch).outcome != API_OK;
}
