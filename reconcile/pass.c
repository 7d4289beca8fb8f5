#include "reconcile/pass.h"

#include <stdlib.h>

#include "reconcile/act.h"
#include "reconcile/observe/inventory.h"
#include "reconcile/observe/secrets.h"
#include "reconcile/observe/survey.h"
#include "reconcile/plan/plan.h"
#include "reconcile/status.h"

struct Memory {
    Arena arena; /* holds the history */
    History history;
    Keyring keyring;
    Millis active_at; /* of the last write */
    Holding holding;
};

typedef enum Stage { STAGE_READ, STAGE_SURVEY, STAGE_ACT, STAGE_END } Stage;

struct Pass {
    Arena arena;
    const PassContext *context;
    const char *namespace, *name;
    Memory *memory;
    Stage stage;
    HttpBatch batch;
    Survey *survey;
    Snapshot *snapshot;
    History history; /* for the next pass */
    Plan *plan;
    const Plan *from_caches; /* the plan before the live read, if there was one */
    size_t next_step;
    HttpCall *call; /* of the step under way */
    bool previous_done, wrote, stale;
    PassResult result;
};

Memory *memory_new(void)
{
    return heap_alloc(sizeof(Memory));
}

void memory_free(Memory *memory)
{
    if (!memory)
        return;
    arena_free(&memory->arena);
    arena_free(&memory->keyring.arena);
    free(memory);
}

Pass *pass_begin(const PassContext *context, const char *namespace, const char *name, Memory *memory)
{
    Pass *pass = heap_alloc(sizeof *pass);

    ARENA_USE(&pass->arena);
    pass->context = context;
    pass->namespace = text_copy(namespace);
    pass->name = text_copy(name);
    pass->memory = memory;
    pass->batch.arena = &pass->arena;
    return pass;
}

static void record(const Pass *pass, const Step *step, bool warning)
{
    const Meta *meta = &pass->snapshot->cluster->meta;

    pass->context->record(pass->context->owner, &(Event){&cluster_kind, meta->namespace, meta->name, meta->uid, warning,
                                                         step->reason, "Reconcile", step->message});
}

/* Another's cluster gets no write at all. What was seen of it earlier will be out of date when it returns. */
static bool stands_by(Pass *pass, const Meta *cluster)
{
    const PassContext *context = pass->context;
    Holding holding = ownership_of(context->ownership, cluster);

    if (holding == LEFT_TO_UPSTREAM && pass->memory->holding != holding)
        context->record(
            context->owner,
            &(Event){&cluster_kind, cluster->namespace, cluster->name, cluster->uid, true, "StockIsLive", "Reconcile",
                     "tidegate does not reconcile this cluster, because TiDB Operator is renewing its Lease. "
                     "Stop it, or give each operator a --selector of its own"});
    pass->memory->holding = holding;
    if (holding == HELD)
        return false;
    pass->memory->history = (History){0};
    pass->result.again_after =
        holding == UPSTREAM_NOT_RULED_OUT ? context->settings.poll_period : context->settings.resync_period;
    return true;
}

static bool may_write(const Pass *pass)
{
    const PassContext *context = pass->context;

    return context->may_write(context->owner) &&
           ownership_of(context->ownership, &pass->snapshot->inventory.cluster->meta) == HELD;
}

static Stage read_caches(Pass *pass)
{
    Inventory inventory = inventory_from_caches(pass->context, pass->namespace, pass->name);

    if (!inventory.cluster) {
        pass->result.gone = true;
        return STAGE_END;
    }
    if (stands_by(pass, &inventory.cluster->meta))
        return STAGE_END;
    pass->snapshot = snapshot_of(&inventory, &pass->context->settings);
    secrets_read(pass->context->outside, &pass->memory->keyring, pass->snapshot);
    pass->survey = survey_begin(pass->snapshot, &pass->memory->history);
    return STAGE_SURVEY;
}

/* Only the StatefulSet's Events tell why a Pod is not created. */
static void explain_missing_pods(Pass *pass)
{
    Snapshot *s = pass->snapshot;

    EACH_COMPONENT (id) {
        bool overdue = false;

        EACH (member, s->group[id].members)
            overdue |= member->ordinal < s->ledger.component[id].replicas &&
                       held_for(s, member->seen.missing_since) >= s->settings->database_timeout;
        if (overdue && s->group[id].set && !s->ledger.component[id].suspended)
            s->inventory.creation_failure[id] = creation_failure_of(pass->context->outside, s->group[id].set);
    }
}

/* The ledger's new text, or NULL if it is to stay. */
static const char *ledger_change(const Pass *pass)
{
    const ConfigMap *stored = pass->snapshot->inventory.ledger;
    const char *text = pass->plan->ledger.format ? ledger_write(&pass->plan->ledger) : NULL;

    if (!stored || !meta_controller(&stored->meta) || !text_equal(text, pairs_get(stored->data, LEDGER_KEY)))
        return text;

    /* Without these labels no cache holds it, and every pass would have to read it. */
    bool watched_for = text_equal(pairs_get(stored->meta.labels, LABEL_NAME), APP_NAME) &&
                       text_equal(pairs_get(stored->meta.labels, LABEL_MANAGED_BY), APP_MANAGER);
    return watched_for ? NULL : text;
}

static bool needs_live_read(const Pass *pass, const char *ledger)
{
    const Snapshot *s = pass->snapshot;

    EACH (step, pass->plan->steps)
        if (step_is_write(step) && !step->routine)
            return true;
    /* A pipeline goes on at this condition's word. */
    return ledger || (!condition_true(s->cluster->status.conditions, CONDITION_ROLLED_OUT) &&
                      condition_true(judge_conditions(s, pass->plan), CONDITION_ROLLED_OUT));
}

/* A step that did not work becomes a wait, so that status shows its cause. */
static void take_outcome(Pass *pass, Step *step, Outcome outcome)
{
    pass->previous_done = outcome.verdict == ACT_DONE;
    pass->wrote |= pass->previous_done;
    pass->stale |= outcome.verdict == ACT_STALE;
    if (outcome.verdict == ACT_DONE && !step->routine)
        record(pass, step, false);
    if (outcome.verdict == ACT_FAILED || outcome.verdict == ACT_REFUSED) {
        pass->result.failed = true;
        *step = (Step){outcome.verdict == ACT_REFUSED ? STEP_BLOCKED : STEP_WAIT, "StepFailed",
                       .message = text_format("%s failed: %s", step->message, outcome.problem)};
    }
}

/* Nothing else of the plan may happen. Its ledger is not stored, so only its conditions are reported. */
static void abandon_plan(Pass *pass, const char *what, Outcome outcome)
{
    pass->plan->steps.count = 0;
    take_outcome(pass, PUSH(pass->plan->steps, (Step){.message = what, .routine = true}), outcome);
    pass->plan->ledger = pass->snapshot->ledger;
    pass->next_step = pass->plan->steps.count;
}

static Stage make_plan(Pass *pass)
{
    Outside *outside = pass->context->outside;
    const Database *database = survey_result(pass->survey);
    Millis now = outside->now(outside);

    snapshot_add_database(pass->snapshot, database, &pass->memory->history, now);
    pass->history = pass->snapshot->history;
    explain_missing_pods(pass);
    pass->plan = plan_cluster(pass->snapshot);
    const char *ledger = ledger_change(pass);
    if (!needs_live_read(pass, ledger))
        return STAGE_ACT;

    Inventory inventory = pass->snapshot->inventory;
    Outcome outcome =
        outcome_of_reply(inventory_refresh(outside, &inventory, cluster_instance(pass->snapshot->cluster)));
    if (outcome.verdict != ACT_DONE) {
        abandon_plan(pass, "reading the cluster's objects", outcome);
        return STAGE_ACT;
    }
    if (!inventory.cluster || !text_equal(inventory.cluster->meta.uid, pass->snapshot->cluster->meta.uid)) {
        pass->stale = true;
        return STAGE_END;
    }
    if (!inventory_same(&inventory, &pass->snapshot->inventory)) {
        pass->from_caches = pass->plan;
        pass->snapshot = snapshot_of(&inventory, &pass->context->settings);
        snapshot_add_database(pass->snapshot, database, &pass->memory->history, now);
        pass->plan = plan_cluster(pass->snapshot);
        ledger = ledger_change(pass);
    }
    if (!may_write(pass))
        return STAGE_END;
    outcome = ledger ? store_ledger(outside, pass->snapshot, ledger) : outcome;
    if (outcome.verdict == ACT_STALE) {
        pass->stale = true;
        return STAGE_END;
    }
    if (outcome.verdict != ACT_DONE)
        abandon_plan(pass, "storing the ledger", outcome);
    else
        pass->wrote = ledger != NULL;
    return STAGE_ACT;
}

/*
 * The servers were asked after the caches were read and before the live read. What cannot be taken back must
 * follow from both views, so that it holds on either side of what the servers said.
 */
static bool confirmed(const Pass *pass, const Step *step)
{
    if (!pass->from_caches || step->routine || (step->kind != STEP_DELETE && step->kind != STEP_TELL_PD))
        return true;
    EACH (earlier, pass->from_caches->steps)
        if (earlier->kind == step->kind && text_equal(earlier->deletion.uid, step->deletion.uid) &&
            earlier->command.verb == step->command.verb && earlier->command.id == step->command.id)
            return true;
    return false;
}

static void report(Pass *pass)
{
    const TidbCluster *cluster = pass->snapshot->cluster;

    if (cluster->meta.deleted_at || (pass->plan->leaves && !pass->result.failed) || !may_write(pass))
        return;
    cJSON *status = status_patch(pass->snapshot, pass->plan, judge_conditions(pass->snapshot, pass->plan));
    if (!status)
        return;
    ApiReply reply =
        api_patch(pass->context->outside, &cluster_kind, pass->namespace, pass->name,
                  OBJ({"metadata", OBJ({"resourceVersion", STR(cluster->meta.resource_version)})}, {"status", status}));
    Step step = {.message = "writing status", .routine = true};
    if (!changed_nothing(reply, cluster->meta.resource_version))
        take_outcome(pass, &step, outcome_of_reply(reply));
    if (!step.routine && may_write(pass))
        record(pass, &step, true);

    const Condition *shown = condition_find(cluster->status.conditions, CONDITION_BLOCKED);
    EACH (obstacle, pass->plan->steps)
        if (reply.outcome == API_OK && obstacle->kind == STEP_BLOCKED &&
            !(shown && text_contains(shown->message, obstacle->message)))
            record(pass, obstacle, true);
}

/* Returns true when it has put a call in the batch. */
static bool begin_step(Pass *pass, Step *step)
{
    if (step->kind == STEP_NOTE && may_write(pass))
        record(pass, step, false);
    if (!step_is_write(step) || (step->chained && !pass->previous_done))
        return false;
    if (!confirmed(pass, step) || !may_write(pass)) {
        take_outcome(pass, step, (Outcome){.verdict = ACT_STALE});
        return false;
    }
    if (!step_calls_database(step)) {
        take_outcome(pass, step, act_on_kubernetes(pass->context->outside, pass->snapshot->cluster, step));
        return false;
    }
    pass->call = NEW(HttpCall);
    *pass->call = database_call(pass->snapshot, step);
    pass->batch.calls.count = 0;
    PUSH(pass->batch.calls, pass->call);
    return true;
}

static bool act(Pass *pass)
{
    if (pass->call) {
        Step *step = &pass->plan->steps.items[pass->next_step - 1];
        Outcome outcome = database_outcome(step, pass->call);

        if (step->kind == STEP_PAUSE_DDL || step->kind == STEP_RESUME_DDL)
            pass->history.ddl_resumed = step->kind == STEP_RESUME_DDL && outcome.verdict == ACT_DONE;
        if (step->capture && (step->kind == STEP_DRAIN_CAPTURE ? ticdc_drained(pass->call) : ticdc_too_old(pass->call)))
            pass->history.drained_capture = step->capture;
        take_outcome(pass, step, outcome);
        pass->call = NULL;
    }
    while (pass->next_step < pass->plan->steps.count)
        if (begin_step(pass, &pass->plan->steps.items[pass->next_step++]))
            return true;
    report(pass);
    return false;
}

/* A member's restart ordinarily has waits this long with no write: for its leaders to leave, and to come back. */
#define RESTART_PATIENCE (5 * MINUTE)

static bool restarts_a_member(const Ledger *ledger)
{
    EACH_COMPONENT (id)
        if (ledger->component[id].restart.pod)
            return true;
    return false;
}

/* A wait that shows no progress is polled less and less often. */
static Millis next_pass_after(const Pass *pass)
{
    const Settings *settings = &pass->context->settings;

    if (pass->wrote || pass->stale)
        return settings->poll_period;
    if (pass->plan->steps.count == 0 && !pass->snapshot->ledger.inherits && !pass->snapshot->ledger.ddl_paused)
        return settings->resync_period;
    Millis patience = restarts_a_member(&pass->plan->ledger) ? RESTART_PATIENCE : 0;
    Millis backed_off = (pass->snapshot->now - pass->memory->active_at - patience) / 10;
    return MOST(settings->poll_period, LEAST(backed_off, settings->resync_period / 3));
}

static void remember(Pass *pass)
{
    Memory *memory = pass->memory;
    Arena kept = {.chunk_size = KIB};

    if (pass->wrote || !memory->active_at)
        memory->active_at = pass->snapshot->now;
    pass->result.again_after = next_pass_after(pass);
    {
        ARENA_USE(&kept);
        memory->history = history_copy(&pass->history);
    }
    arena_free(&memory->arena);
    memory->arena = kept;
}

static HttpBatch *next_batch(Pass *pass)
{
    if (pass->stage == STAGE_READ)
        pass->stage = read_caches(pass);
    if (pass->stage == STAGE_SURVEY) {
        if (survey_next(pass->survey, &pass->batch))
            return &pass->batch;
        pass->stage = make_plan(pass);
    }
    if (pass->stage == STAGE_ACT && act(pass))
        return &pass->batch;
    if (pass->plan)
        remember(pass);
    pass->stage = STAGE_END;
    pass->plan = NULL;
    return NULL;
}

HttpBatch *pass_advance(Pass *pass)
{
    ARENA_USE(&pass->arena);

    keyring_review(&pass->memory->keyring, &pass->batch);
    HttpBatch *batch = next_batch(pass);
    if (batch)
        keyring_sign(&pass->memory->keyring, batch);
    return batch;
}

PassResult pass_end(Pass *pass)
{
    PassResult result = pass->result;

    arena_free(&pass->arena);
    free(pass);
    return result;
}
