/* What must hold during a restore, judged from the world. */
#include "api/backup/restore.h"
#include "tests/model/backups.h"
#include "tests/sim/restore/restore.h"

const char *condition_status(const cJSON *object, const char *type)
{
    const cJSON *conditions = TREE_AT(object, "status", "conditions"), *condition;

    cJSON_ArrayForEach (condition, conditions)
        if (text_equal(tree_text(TREE_AT(condition, "type")), type))
            return tree_text(TREE_AT(condition, "status"));
    return NULL;
}

/* Why a client could not use the data, or NULL. */
static const char *why_unusable(const Rehearsal *self)
{
    if (!self->data_back)
        return "br has not brought the data back";
    if (self->copies_dropped)
        return "br found too few TiFlash stores, and has dropped the tables' copies";
    EACH (runner, self->world.runners)
        if ((*runner)->process && (*runner)->process->in_recovery && (*runner)->process->state != PROCESS_EXITED)
            return text_format("%s is still in recovery mode", (*runner)->pod->name);
    return NULL;
}

static bool withdrawn(const Rehearsal *self)
{
    return self->restore->gone || shows_failure(self->restore->tree);
}

static bool recovered(const Rehearsal *self)
{
    return object_annotation(self->cluster, "tidegate.io/restored-by") != NULL;
}

static void judge_claim_of_success(Rehearsal *self, const char *what)
{
    if (why_unusable(self))
        world_fail(&self->world, "no-early-success", "%s, but %s", what, why_unusable(self));
    self->success_shown = true;
}

static bool on_restored_volume(const World *world, const Object *claim)
{
    const Object *volume = store_find(world, &volume_kind, tree_text(TREE_AT(claim->tree, "spec", "volumeName")));

    return volume && cloud_disk(world, volume);
}

static void judge_tikv_start(Rehearsal *self, const Write *write)
{
    World *world = &self->world;
    int stores = world->wish.component[TIKV].replicas;

    if (tree_int(TREE_AT(write->after, "spec", "replicas")) != stores)
        world_fail(world, "exact-claims", "TiKV is not given the backup's %d replicas", stores);
    if (write->before)
        return;
    if (withdrawn(self))
        world_fail(world, "withdrawn-at-once", "TiKV was started after its Restore had failed or gone");
    if (!model_backup_truth(world->model, model_cluster_at(world->model, 0)).recovering)
        world_fail(world, "marked-first", "TiKV was started before PD was marked");
    for (int ordinal = 0; ordinal < stores; ordinal++) {
        const Object *claim = storage_data_claim(world, TIKV, ordinal);

        if (!claim || claim->deleting || !on_restored_volume(world, claim))
            world_fail(world, "exact-claims", "TiKV was started without a restored claim for ordinal %d", ordinal);
    }
}

/* Until the data step has raised PD's allocator, a new store may be given the ID of a restored one. */
static void judge_tiflash_start(Rehearsal *self)
{
    World *world = &self->world;
    BackupTruth truth = model_backup_truth(world->model, model_cluster_at(world->model, 0));

    if (withdrawn(self))
        world_fail(world, "withdrawn-at-once", "TiFlash was started after its Restore had failed or gone");
    if (truth.recovering || !truth.restored.ts)
        world_fail(world, "tiflash-after-mark", "TiFlash was started before the data step had cleared PD's mark");
}

static bool judge_cluster_write(Rehearsal *self, const Write *write)
{
    const cJSON *change = tree_diff(TREE_AT(write->before->tree, "spec"), TREE_AT(write->after, "spec"));

    if (shows(write->after, "Restored") && !shows(write->before->tree, "Restored"))
        judge_claim_of_success(self, "the cluster shows Restored");
    if (!text_equal(tree_print(change), "{\"recoveryMode\":false}"))
        return false;
    if (why_unusable(self))
        world_fail(&self->world, "no-early-success", "recoveryMode was cleared, but %s", why_unusable(self));
    return true;
}

bool restore_judge_write(World *world, const Write *write)
{
    Rehearsal *self = (Rehearsal *)world;
    bool of_tikv = text_contains(write->name, sim_set_name(TIKV));
    ARENA_SCOPE();

    if (write->kind == &restore_kind) {
        if (!write->after || !trees_equal(TREE_AT(write->before->tree, "spec"), TREE_AT(write->after, "spec")))
            world_fail(world, "spec-untouched", "the Restore's spec was written");
        if (shows_failure(write->after) && self->success_shown)
            world_fail(world, "success-is-final", "success was shown for a Restore that then failed");
        if (shows_failure(write->after) && shows(write->after, "VolumeComplete"))
            world_fail(world, "withdrawn-at-once", "the Restore has failed, and still shows VolumeComplete");
        if (shows(write->after, "Complete"))
            judge_claim_of_success(self, "the Restore is Complete");
        return true;
    }
    if (write->kind == &cluster_kind)
        return judge_cluster_write(self, write);
    if (!self->of_volumes || recovered(self))
        return false;
    if (write->kind == &stateful_set_kind && write->after && of_tikv)
        judge_tikv_start(self, write);
    else if (write->kind == &stateful_set_kind && write->after && text_equal(write->name, sim_set_name(TIFLASH)))
        judge_tiflash_start(self);
    else if (write->kind == &stateful_set_kind && !text_equal(write->name, sim_set_name(PD)))
        world_fail(world, "tidb-last", "%s was written before the restore's end", write->name);
    if (write->after || (!of_tikv && write->kind != &volume_kind))
        return false;
    /* The stores' one restart is all that may be deleted, and it needs no eviction. */
    if (write->kind != &pod_kind || !self->data_back || withdrawn(self))
        world_fail(world, "nothing-deleted", "the %s %s was deleted", write->kind->name, write->name);
    return true;
}

void restore_watch(Rehearsal *self)
{
    EACH (runner, self->world.runners)
        if (self->of_volumes && !self->claim_lost && (*runner)->component == TIKV && (*runner)->process &&
            !(*runner)->data->disk->copied_from)
            world_fail(&self->world, "exact-claims", "%s runs on a disk that was not restored", (*runner)->pod->name);
}
