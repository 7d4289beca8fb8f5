#include "backup/pass.h"

#include <stdio.h>
#include <stdlib.h>

#include "backup/gather.h"
#include "backup/plan/plan.h"
#include "base/encode.h"
#include "reconcile/act.h"

/* How often one pass may plan again with new answers. */
enum { ROUND_LIMIT = 16 };

/* An object that has ended is woken by changes. Its passes only guard against one that was missed. */
enum { RESYNCS_AT_REST = 20 };

typedef enum Stage { STAGE_READ, STAGE_PLAN, STAGE_ACT, STAGE_END } Stage;

struct TaskPass {
    Arena arena;
    const TaskContext *context;
    const Kind *kind;
    const char *namespace, *name;
    TaskMemory *memory;
    Stage stage;
    HttpBatch batch;
    TaskView view;
    TaskPlan *plan;
    int rounds;
    bool live, siblings_live; /* what the view has from the API server itself */
    size_t next_step;
    bool calling, wrote, stale;
    PassResult result;
};

TaskPass *task_pass_begin(const TaskContext *context, const Kind *kind, const char *namespace, const char *name,
                          TaskMemory *memory)
{
    TaskPass *pass = heap_alloc(sizeof *pass);

    ARENA_USE(&pass->arena);
    pass->context = context;
    pass->kind = kind;
    pass->namespace = text_copy(namespace);
    pass->name = text_copy(name);
    pass->memory = memory;
    pass->batch.arena = &pass->arena;
    return pass;
}

/* TiDB Operator's Jobs write their own status, so it would never see the end of one of ours. */
static bool only_we_can_end(const TaskView *view)
{
    bool one_job = view->backup ? backup_mode(&view->backup->spec) == BACKUP_SNAPSHOT
                                : view->restore && !restore_from_volumes(view->restore);

    return one_job && !task_ended(view->status) && !view->meta->deleted_at;
}

/* It goes with its cluster. Without one its own labels count, as they do for TiDB Operator, or that tidegate started
 * it. */
static Holding holding(const TaskPass *pass)
{
    const Meta *meta = pass->view.meta;
    const TidbCluster *cluster = pass->view.cluster;
    Holding found = ownership_of(pass->context->ownership, cluster ? &cluster->meta : meta);
    bool started_here = text_equal(pairs_get(meta->annotations, ANNOTATION_RUN), meta->uid);
    bool stays = (found == NOT_SELECTED && !cluster) || (found == RELEASED && only_we_can_end(&pass->view));

    return started_here && stays ? HELD : found;
}

static bool may_write(const TaskPass *pass)
{
    return pass->context->may_write(pass->context->owner) && holding(pass) == HELD;
}

static void record(const TaskPass *pass, Notice notice)
{
    const Meta *meta = pass->view.meta;

    pass->context->record(pass->context->owner, &(Event){pass->kind, meta->namespace, meta->name, meta->uid,
                                                         notice.warning, notice.reason, "Reconcile", notice.message});
}

static Stage read_caches(TaskPass *pass)
{
    const Settings *settings = &pass->context->settings;

    pass->view = view_from_caches(pass->context, pass->kind, pass->namespace, pass->name);
    pass->result.gone = !pass->view.meta;
    if (pass->result.gone)
        return STAGE_END;
    Holding found = holding(pass);
    pass->result.again_after = found == UPSTREAM_NOT_RULED_OUT ? settings->poll_period : settings->resync_period;
    return found == HELD ? STAGE_PLAN : STAGE_END;
}

static void give_up(TaskPass *pass, const char *what, const char *problem)
{
    pass->result.failed = true;
    pass->plan = plan_setback(&pass->view, text_format("%s failed: %s", what, problem));
    pass->next_step = 0;
}

/* Returns true when it has put calls in the batch. */
static bool put_questions(TaskPass *pass)
{
    Outside *outside = pass->context->outside;

    pass->batch.calls.count = 0;
    EACH (question, pass->plan->questions) {
        if (text_after((*question)->url, "/"))
            outside->call_api(outside, *question);
        else
            PUSH(pass->batch.calls, *question);
        PUSH(pass->view.answers, *question);
    }
    return pass->batch.calls.count > 0;
}

/* Caches lag our own writes and each other, so nothing is written on their word. Other objects rarely matter. */
static bool needs_live_read(const TaskPass *pass, bool *siblings)
{
    const TaskView *view = &pass->view;
    bool acts = pass->plan->steps.count > 0;

    if (!acts && !task_patch(pass->plan))
        return false;
    *siblings = acts || !view->status || !task_started(view->status) || view->meta->deleted_at;
    return !pass->live || (*siblings && !pass->siblings_live);
}

/* Stays at STAGE_PLAN when it has put calls in the batch. */
static Stage make_plan(TaskPass *pass)
{
    while (pass->rounds++ < ROUND_LIMIT) {
        bool siblings = false;

        pass->plan = plan_task(&pass->view);
        if (pass->plan->questions.count > 0) {
            if (put_questions(pass))
                return STAGE_PLAN;
            continue;
        }
        if (!needs_live_read(pass, &siblings))
            return STAGE_ACT;
        ApiReply reply = view_refresh(pass->context->outside, &pass->view, siblings);
        if (reply.outcome == API_NOT_FOUND)
            return STAGE_END;
        if (reply.outcome != API_OK) {
            give_up(pass, "reading its objects", reply.problem);
            return STAGE_ACT;
        }
        pass->live = true;
        pass->siblings_live = siblings;
    }
    give_up(pass, "planning", "its questions did not end");
    return STAGE_ACT;
}

static Outcome write_object(Outside *outside, const TaskStep *step)
{
    if (step->verb == TASK_PATCH)
        return outcome_of_reply(api_patch(outside, step->target, step->namespace, step->name, step->body));
    if (step->verb == TASK_DELETE) {
        ApiReply reply = api_delete(outside, step->target, step->namespace, step->name, step->deletion);

        return reply.outcome == API_NOT_FOUND ? (Outcome){.verdict = ACT_DONE} : outcome_of_reply(reply);
    }
    /* The view was read a moment ago, so what is in the way is somebody else's, and must show. */
    ApiReply reply = api_create(outside, step->target, step->namespace, step->body);
    return reply.outcome == API_OK ? (Outcome){.verdict = ACT_DONE} : (Outcome){ACT_FAILED, reply.problem};
}

/* A reply is never quoted, since a requester may have chosen the server. */
static Outcome call_outcome(const TaskStep *step)
{
    const HttpCall *call = &step->call;
    const char *problem = step->problem   ? step->problem(call)
                          : http_ok(call) ? NULL
                          : call->status  ? text_format("the server answered %d", call->status)
                                          : "no reply";

    return (Outcome){problem ? ACT_FAILED : ACT_DONE, problem};
}

static void take_outcome(TaskPass *pass, const TaskStep *step, Outcome outcome)
{
    pass->wrote |= outcome.verdict == ACT_DONE;
    pass->stale = outcome.verdict == ACT_STALE;
    if (outcome.verdict == ACT_DONE && step->reason)
        record(pass, (Notice){false, step->reason, step->message});
    if (outcome.verdict == ACT_FAILED || outcome.verdict == ACT_REFUSED)
        give_up(pass, step->message, outcome.problem);
}

static void report(TaskPass *pass)
{
    const TaskPlan *plan = pass->plan;
    cJSON *patch = task_patch(plan);

    if (!may_write(pass))
        return;
    if (patch) {
        ApiReply reply = api_patch(pass->context->outside, pass->kind, pass->namespace, pass->name, patch);
        Outcome outcome = outcome_of_reply(reply);

        pass->stale = outcome.verdict == ACT_STALE;
        if (outcome.verdict == ACT_FAILED || outcome.verdict == ACT_REFUSED) {
            pass->result.failed = true;
            if (may_write(pass))
                record(pass, (Notice){true, "StepFailed", text_format("writing status failed: %s", outcome.problem)});
        }
        if (outcome.verdict != ACT_DONE || changed_nothing(reply, pass->view.meta->resource_version))
            return;
        pass->wrote = true;
    }
    if (pass->wrote)
        EACH (notice, plan->notices)
            record(pass, *notice);

    const char *wait = plan->wait.reason ? digest(plan->wait.message) : "";
    if (*wait && !text_equal(wait, pass->memory->wait))
        record(pass, plan->wait);
    snprintf(pass->memory->wait, sizeof pass->memory->wait, "%s", wait);
}

/* Returns true when it has put a call in the batch. */
static bool act(TaskPass *pass)
{
    if (pass->calling) {
        const TaskStep *step = &pass->plan->steps.items[pass->next_step - 1];

        pass->calling = false;
        take_outcome(pass, step, call_outcome(step));
    }
    while (!pass->stale && pass->next_step < pass->plan->steps.count) {
        TaskStep *step = &pass->plan->steps.items[pass->next_step++];

        if (!may_write(pass))
            return false;
        if (step->verb == TASK_CALL) {
            pass->batch.calls.count = 0;
            PUSH(pass->batch.calls, &step->call);
            pass->calling = true;
            return true;
        }
        take_outcome(pass, step, write_object(pass->context->outside, step));
    }
    if (!pass->stale)
        report(pass);
    return false;
}

/* A wait that shows no progress is polled less and less often. */
static Millis next_pass_after(const TaskPass *pass)
{
    const Settings *settings = &pass->context->settings;
    const TaskView *view = &pass->view;
    Millis after = settings->resync_period;

    if (pass->wrote || pass->stale)
        after = settings->poll_period;
    else if (pass->plan->wait.reason)
        after = MOST(settings->poll_period, LEAST((view->now - pass->memory->active_at) / 10, after / 3));
    else if (view->status && task_ended(view->status) && !view->meta->deleted_at)
        after *= RESYNCS_AT_REST;
    if (pass->plan->again_at > view->now)
        after = LEAST(after, pass->plan->again_at - view->now);
    return after;
}

HttpBatch *task_pass_advance(TaskPass *pass)
{
    ARENA_USE(&pass->arena);

    if (pass->stage == STAGE_READ)
        pass->stage = read_caches(pass);
    if (pass->stage == STAGE_PLAN && (pass->stage = make_plan(pass)) == STAGE_PLAN)
        return &pass->batch;
    if (pass->stage != STAGE_ACT)
        return NULL;
    if (act(pass))
        return &pass->batch;
    if (pass->wrote || !pass->memory->active_at)
        pass->memory->active_at = pass->view.now;
    pass->result.again_after = next_pass_after(pass);
    pass->stage = STAGE_END;
    return NULL;
}

PassResult task_pass_end(TaskPass *pass)
{
    PassResult result = pass->result;

    arena_free(&pass->arena);
    free(pass);
    return result;
}
