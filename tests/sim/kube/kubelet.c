/* The kubelets: they run each Pod's server in the model, as its start script would, and report on it. */
#include "tests/sim/world.h"

#define FIRST_BACK_OFF (10 * SECOND)
#define LONGEST_BACK_OFF (5 * MINUTE)
#define GRACE_PERIOD (30 * SECOND)

static bool container_runs(const Runner *runner)
{
    return runner->stage == IN_SCRIPT || runner->stage == RUNNING;
}

static bool is_ready(const Runner *runner)
{
    const Process *process = runner->process;

    if (!container_runs(runner) || !runner->machine || runner->machine->noticed)
        return false;
    return !runner->probed || (process && (process->state == PROCESS_SERVING || process->state == PROCESS_HUNG));
}

static void add_container(Buf *out, const Runner *runner)
{
    const char *started = time_format(runner->started_at);

    buf_format(out, "{\"name\":\"%s\",\"image\":\"%s\",\"ready\":%s,\"restartCount\":%d,",
               components[runner->component].name, runner->image, runner->ready ? "true" : "false", runner->restarts);
    if (container_runs(runner) || (runner->stage == STOPPING && runner->process))
        buf_format(out, "\"state\":{\"running\":{\"startedAt\":\"%s\"}}", started);
    else
        buf_format(out, "\"state\":{\"waiting\":{\"reason\":\"%s\",\"message\":\"%s\"}}", runner->waiting_reason,
                   text_equal(runner->waiting_reason, "ImagePullBackOff") ? "Back-off pulling the image" : "");
    if (runner->exited_at)
        buf_format(out, ",\"lastState\":{\"terminated\":{\"exitCode\":%d,\"finishedAt\":\"%s\"}}", runner->exit_code,
                   time_format(runner->exited_at));
    buf_add(out, "}");
    EACH (name, runner->sidecars)
        if (runner->started_at)
            buf_format(out, ",{\"name\":\"%s\",\"restartCount\":0,\"state\":{\"running\":{\"startedAt\":\"%s\"}}}",
                       *name, started);
}

void kubelet_report(World *world, Runner *runner)
{
    Buf out = {0};

    if (runner->ready != is_ready(runner))
        runner->ready_changed_at = world->now;
    runner->ready = is_ready(runner);
    buf_format(
        &out,
        "{\"phase\":\"%s\",\"podIP\":\"10.0.%d.%d\",\"conditions\":[{\"type\":\"PodScheduled\",\"status\":"
        "\"True\"},{\"type\":\"Ready\",\"status\":\"%s\",\"lastTransitionTime\":\"%s\"}],\"containerStatuses\":[",
        runner->started_at ? "Running" : "Pending", (int)runner->component, runner->ordinal + 1,
        runner->ready ? "True" : "False", time_format(runner->ready_changed_at));
    add_container(&out, runner);
    buf_add(&out, "]}");
    tree_set(runner->pod->tree, "status", cJSON_CreateRaw(buf_text(&out)));
    store_commit(world, runner->pod);
}

static void read_spec(Runner *runner, const cJSON *spec)
{
    const cJSON *containers = TREE_AT(spec, "containers"), *volumes = TREE_AT(spec, "volumes"), *item;
    const char *main_name = components[runner->component].name;

    cJSON_ArrayForEach (item, containers) {
        const char *name = tree_text(TREE_AT(item, "name"));

        if (text_equal(name, main_name)) {
            runner->image = text_or(tree_text(TREE_AT(item, "image")), "");
            runner->probed = TREE_AT(item, "readinessProbe") != NULL;
        } else {
            PUSH(runner->sidecars, name);
        }
    }
    cJSON_ArrayForEach (item, volumes) {
        const char *name = tree_text(TREE_AT(item, "name"));
        const char *claim = tree_text(TREE_AT(item, "persistentVolumeClaim", "claimName"));

        if (claim)
            PUSH(runner->claims, claim);
        runner->own_claims += claim && !text_equal(claim, SIM_SHARED_CLAIM);
        runner->tls |= text_equal(text_after(name, main_name), "-tls");
        if (TREE_AT(item, "secret"))
            PUSH(runner->secrets, tree_text(TREE_AT(item, "secret", "secretName")));
        if (text_equal(name, data_volume_name(runner->component)))
            runner->data_claim = claim;
        if (text_equal(name, "config"))
            runner->config_map = tree_text(TREE_AT(item, "configMap", "name"));
    }
}

void kubelet_admit(World *world, ComponentId id, int ordinal, cJSON *pod)
{
    Runner *runner = *PUSH(world->runners, NEW(Runner));

    *runner = (Runner){.component = id,
                       .ordinal = ordinal,
                       .image = "",
                       .revision = tree_text(TREE_AT(pod, "metadata", "labels", LABEL_REVISION)),
                       .due = world_soon(world, 10, 200),
                       .ready_changed_at = world->now,
                       .waiting_reason = "ContainerCreating"};
    read_spec(runner, TREE_AT(pod, "spec"));
    tree_set(pod, "status",
             cJSON_CreateRaw("{\"phase\":\"Pending\",\"conditions\":[{\"type\":\"PodScheduled\",\"status\":\"False\","
                             "\"reason\":\"Unschedulable\",\"message\":\"no node can mount its claims\"}]}"));
    runner->pod = store_create(world, &pod_kind, pod);
    world->slots[id][ordinal].runner = runner;
    TRACE(world, "kube      %s is created with %s", runner->pod->name, runner->image);
}

static void enter(World *world, Runner *runner, Stage stage, Millis due)
{
    runner->stage = stage;
    runner->due = due;
    kubelet_report(world, runner);
}

/* PD's script starts nothing on an empty disk until the Pod's annotation says how. */
static bool choose_pd_flags(const Runner *runner, ProcessSpec *spec)
{
    const char *leave = object_annotation(runner->pod, ANNOTATION_PD_START);

    if (spec->disk->has_data)
        return true;
    spec->join = spec->disk->join_file ? "the URLs in its join file" : text_after(leave, "join=");
    spec->found = !spec->join && text_equal(leave, "found");
    return spec->found || !text_empty(spec->join);
}

static void run_script(World *world, Runner *runner)
{
    ClaimState *data = runner->data;
    ProcessSpec spec = {.kind = runner->component,
                        .config = runner->config,
                        .disk = data ? data->disk : NULL,
                        .tls = runner->tls,
                        .pd = world->wish.joins && !world->wish.component[PD].replicas ? SIM_CLUSTER
                                  "-pd." SIM_NAMESPACE ":2379"
                                                                                       : SIM_CLUSTER "-pd:2379"};

    if (spec.kind == PD && spec.disk && !choose_pd_flags(runner, &spec))
        return;
    spec.version = image_tag(runner->image);
    spec.host = text_format("%s.%s-peer.%s.svc%s", runner->pod->name, sim_set_name(spec.kind), world->namespace,
                            world->wish.joins ? "." SIM_JOINED_DOMAIN : "");
    spec.name = world->wish.joins ? spec.host : NULL;

    Version before = spec.disk ? spec.disk->highest : (Version){0};
    runner->process = model_start(world->model, spec);
    if (spec.disk && (!before.known || version_compare_minor(spec.disk->highest, before) > 0))
        data->upgraded_at = world->now;
    runner->stage = RUNNING;
    runner->due = world->now + SECOND;
    TRACE(world, "server    %s starts %s%s", runner->pod->name, spec.version,
          spec.found  ? " and founds"
          : spec.join ? " and joins"
                      : "");
}

static void start_container(World *world, Runner *runner)
{
    const Object *map = store_find(world, &config_map_kind, runner->config_map);

    /* A volume that is mounted already outlives its ConfigMap. */
    if (map)
        runner->config = text_or(tree_text(TREE_AT(map->tree, "data", config_file_key(runner->component))), "");
    if (runner->config_map && !runner->config)
        return;
    EACH (name, runner->secrets)
        if (!runner->started_at && !store_find(world, &secret_kind, *name))
            return;
    if (!model_image_pulls(runner->image)) {
        runner->waiting_reason = "ImagePullBackOff";
        enter(world, runner, CREATING, NEVER);
        return;
    }
    invariants_note_start(world, runner);
    runner->restarts += runner->started_at != 0;
    runner->started_at = world->now;
    enter(world, runner, IN_SCRIPT, world->now);
    run_script(world, runner);
}

static void watch_server(World *world, Runner *runner)
{
    Process *process = runner->process;
    Millis lifetime = world->slots[runner->component][runner->ordinal].crash_after;

    if (lifetime && world->now >= process->started_at + lifetime)
        model_kill(world->model, process);
    else if (lifetime && runner->due <= world->now)
        runner->due = process->started_at + lifetime;
    if (process->state != PROCESS_EXITED) {
        if (runner->ready != is_ready(runner))
            kubelet_report(world, runner);
        return;
    }
    TRACE(world, "server    %s exits: %s", runner->pod->name, process->exit_reason);
    if (world->now - runner->started_at > 2 * LONGEST_BACK_OFF)
        runner->back_off = 0;
    runner->process = NULL;
    runner->exit_code = process->exit_code;
    runner->exited_at = world->now;
    runner->waiting_reason = "CrashLoopBackOff";
    enter(world, runner, BACKING_OFF, world->now + MOST(runner->back_off, SECOND));
    runner->back_off = LEAST(MOST(2 * runner->back_off, FIRST_BACK_OFF), LONGEST_BACK_OFF);
}

static void terminate(World *world, Runner *runner)
{
    Process *process = runner->process;

    if (runner->stage != STOPPING) {
        runner->stage = STOPPING;
        runner->due = runner->pod->gone ? world->now : world_soon(world, 500, 5 * SECOND);
        if (process && !model_heeds_sigterm(process))
            runner->due = runner->pod->gone ? world->now : world->now + GRACE_PERIOD;
        else if (process && components[runner->component].holds_data)
            model_stop(world->model, process);
        else if (process)
            model_drain(world->model, process);
    }
    if (runner->due > world->now)
        return;
    if (process)
        model_stop(world->model, process);
    if (!runner->pod->gone)
        store_remove(world, runner->pod);
    runner->stage = FINISHED;
}

static void step(World *world, Runner *runner)
{
    if (runner->machine && runner->machine->lost_at)
        return;
    if (runner->pod->deleting || runner->pod->gone)
        terminate(world, runner);
    else if (runner->stage == RUNNING)
        watch_server(world, runner);
    else if (runner->due > world->now)
        return;
    else if (runner->stage == UNSCHEDULED && nodes_schedule(world, runner))
        enter(world, runner, CREATING, world_soon(world, 500, 4 * SECOND));
    else if (runner->stage == CREATING || runner->stage == BACKING_OFF)
        start_container(world, runner);
    else if (runner->stage == IN_SCRIPT && runner->ready != is_ready(runner))
        enter(world, runner, IN_SCRIPT, world->now + SECOND);
    else if (runner->stage == IN_SCRIPT)
        run_script(world, runner);
}

void kubelet_run(World *world)
{
    for (size_t i = world->runners.count; i-- > 0;) {
        step(world, world->runners.items[i]);
        if (world->runners.items[i]->stage == FINISHED)
            REMOVE(world->runners, &world->runners.items[i]);
    }
}
