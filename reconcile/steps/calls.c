#include "reconcile/steps/calls.h"

#include "base/encode.h"
#include "tidb/live_config.h"
#include "tidb/servers.h"

static HttpCall build_pd(const char *origin, const Step *step)
{
    return pd_command(origin, &step->command);
}

static bool read_pd(const Step *step, const HttpCall *call, History *history)
{
    (void)history;
    return pd_command_done(&step->command, call);
}

static HttpCall build_ddl(const char *origin, const Step *step)
{
    return tidb_ddl_command(origin, step->call == &pause_ddl_call);
}

static bool read_ddl(const Step *step, const HttpCall *call, History *history)
{
    history->ddl_resumed = step->call == &resume_ddl_call && http_ok(call);
    return http_ok(call);
}

static HttpCall build_capture(const char *origin, const Step *step)
{
    return step->call == &resign_owner_call ? ticdc_resign_command(origin) : ticdc_drain_command(origin, step->capture);
}

static bool read_capture(const Step *step, const HttpCall *call, History *history)
{
    if (step->call == &drain_capture_call ? ticdc_drained(call) : ticdc_too_old(call))
        history->drained_capture = step->capture;
    return http_ok(call) || ticdc_too_old(call);
}

static HttpCall build_turn(const char *origin, const Step *step)
{
    return turn_command(origin, step->turn.id, step->turn.value);
}

/* Only the next query shows who won. */
static bool read_turn(const Step *step, const HttpCall *call, History *history)
{
    (void)step;
    (void)history;
    return http_ok(call);
}

static HttpCall build_config(const char *origin, const Step *step)
{
    return config_command(step->call->component, origin, step->config.values);
}

/* A refusal is an answer too, which the next plan reports. Even a call that got none may have had its effect. */
static bool read_config(const Step *step, const HttpCall *call, History *history)
{
    ComponentId id = step->call->component;
    MemberHistory *member = history_of(history, step->name, 0);
    ConfigReply reply = config_reply(id, call);

    if (id != PD && !member)
        return reply != CONFIG_UNANSWERED;
    LiveConfig *live = id == PD ? &history->pd_config : &member->config;
    live->asked_at = live->read_at = 0;
    UNSHARE(live->told);
    EACH (value, step->config.values) {
        EACH (told, live->told)
            if (text_equal(told->key, value->key))
                REMOVE(live->told, told);
        if (reply != CONFIG_UNANSWERED)
            PUSH(live->told,
                 (Told){value->key, value->value, reply == CONFIG_REFUSED ? pd_problem(call) : NULL, step->config.at});
    }
    return reply != CONFIG_UNANSWERED;
}

const char *labels_digest(Pairs labels)
{
    return digest(tree_canonical(tree_from_pairs(labels)));
}

static HttpCall build_labels(const char *origin, const Step *step)
{
    return labels_command(step->call->component, origin, step->command.labels);
}

/* One whose tag is no version may be too old to know the call. */
static bool read_labels(const Step *step, const HttpCall *call, History *history)
{
    MemberHistory *member = history_of(history, step->name, 0);
    bool done = http_ok(call) || call->status == 404;

    if (done && member)
        member->labels = labels_digest(step->command.labels);
    return done;
}

const ServerCall label_calls[COMPONENT_COUNT] = {
    [TIDB] = {TIDB, build_labels, .read = read_labels}, [TIPROXY] = {TIPROXY, build_labels, .read = read_labels}};
const ServerCall config_calls[] = {{PD, build_config, read_config, .irreversible = true},
                                   {TIKV, build_config, .read = read_config},
                                   {TIDB, build_config, .read = read_config}};
const ServerCall turn_call = {PD, build_turn, .read = read_turn};
const ServerCall pd_call = {PD, build_pd, read_pd, .irreversible = true};
const ServerCall pause_ddl_call = {TIDB, build_ddl, read_ddl, .slow = true};
const ServerCall resume_ddl_call = {TIDB, build_ddl, read_ddl, .slow = true};
const ServerCall resign_owner_call = {TICDC, build_capture, .read = read_capture};
const ServerCall drain_capture_call = {TICDC, build_capture, .read = read_capture};

HttpCall server_call(const Snapshot *snapshot, const Step *step)
{
    HttpCall call = step->call->build(server_origin(snapshot->cluster, step->call->component, step->name), step);

    call.timeout = step->call->slow ? snapshot->settings->ddl_timeout : snapshot->settings->database_timeout;
    guard_joined_call(&call, step->name);
    return call;
}

StepOutcome server_outcome(const Step *step, const HttpCall *call, History *history)
{
    if (step->call->read(step, call, history))
        return (StepOutcome){.result = ACT_DONE};
    return (StepOutcome){ACT_FAILED, call->status ? pd_problem(call) : text_or(broken_reply(call), "no reply")};
}
