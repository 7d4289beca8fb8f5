#include "tests/support/rig.h"

#include <inttypes.h>

static void release(void *model)
{
    model_free(model);
}

Rig *rig_new(int members, int stores)
{
    Rig *rig = NEW(Rig);

    *rig = (Rig){.now = 1800000000 * SECOND, .version = "v8.5.1"};
    rig->model = model_new(1, rig->now, model_periods(1));
    arena_defer(release, rig->model);
    rig_grow(rig, members, stores);
    return rig;
}

void rig_grow(Rig *rig, int members, int stores)
{
    for (int i = 0; i < members; i++) {
        ProcessSpec spec = rig_spec(rig, PD, i);

        spec.found = i == 0;
        spec.join = spec.found ? NULL : spec.join;
        assert_int_equal(rig_start_as(rig, i, spec)->state, PROCESS_SERVING);
        rig_wait(rig, 20 * SECOND);
    }
    for (int i = 0; i < stores; i++)
        assert_int_equal(rig_start(rig, TIKV, i)->state, PROCESS_SERVING);
    if (stores)
        rig_wait(rig, 4 * MINUTE);
}

void rig_wait(Rig *rig, Millis duration)
{
    model_advance(rig->model, rig->now += duration);
}

ProcessSpec rig_spec(Rig *rig, ComponentId kind, int ordinal)
{
    const char *name = components[kind].name;

    if (components[kind].holds_data && !rig->disks[kind][ordinal])
        rig->disks[kind][ordinal] = model_disk_new(rig->model);
    return (ProcessSpec){.kind = kind,
                         .host = text_format("%s-%d.%s-peer.ns.svc", name, ordinal, name),
                         .version = rig->version,
                         .config = rig->config,
                         .disk = rig->disks[kind][ordinal],
                         .join = kind == PD ? "http://pd:2379" : NULL,
                         .pd = "pd.ns.svc.cluster.local:2379"};
}

Process *rig_start_as(Rig *rig, int ordinal, ProcessSpec spec)
{
    Process *process = rig->servers[spec.kind][ordinal] = model_start(rig->model, spec);

    RIG_UNTIL(rig, process->state != PROCESS_STARTING);
    return process;
}

Process *rig_start(Rig *rig, ComponentId kind, int ordinal)
{
    return rig_start_as(rig, ordinal, rig_spec(rig, kind, ordinal));
}

ClusterTruth rig_truth(const Rig *rig)
{
    return model_truth(rig->model, model_cluster_at(rig->model, 0));
}

StoreTruth rig_store(const Rig *rig, int ordinal)
{
    ClusterTruth truth = rig_truth(rig);

    EACH (store, truth.stores)
        if (store->disk == rig->disks[TIKV][ordinal])
            return *store;
    return (StoreTruth){0};
}

ModelReply rig_ask(Rig *rig, const char *method, const char *path, const char *body)
{
    ClusterTruth truth = rig_truth(rig);
    Process *asked = NULL;

    EACH (member, truth.members)
        if (member->alive)
            asked = member->process;
    return model_http(rig->model, asked, method, text_format("/pd/api/v1%s", path), body);
}

const char *rig_get(Rig *rig, const char *path)
{
    return rig_ask(rig, "GET", path, NULL).body;
}

const char *rig_store_path(const Rig *rig, int ordinal)
{
    return text_format("/store/%" PRIu64, rig->disks[TIKV][ordinal]->id);
}

void rig_evict(Rig *rig, int ordinal)
{
    const char *body =
        text_format("{\"name\":\"evict-leader-scheduler\",\"store_id\":%" PRIu64 "}", rig->disks[TIKV][ordinal]->id);

    assert_int_equal(rig_ask(rig, "POST", "/schedulers", body).status, 200);
}

void rig_lead(Rig *rig, int ordinal)
{
    RIG_UNTIL(rig, rig_truth(rig).leader);
    assert_int_equal(rig_ask(rig, "POST", text_format("/leader/transfer/pd-%d", ordinal), NULL).status, 200);
    RIG_UNTIL(rig, rig_truth(rig).leader == rig->servers[PD][ordinal]);
}

void rig_elect(Rig *rig, bool cold)
{
    model_force_election(rig->model, model_cluster_at(rig->model, 0), cold);
    RIG_UNTIL(rig, rig_truth(rig).leader);
}
