/*
 * PD is asked by its Pod's name and not through its Service, which also leads to Pods that wait for leave to start.
 * Whoever answers must prove that it is a member of this cluster.
 * A cluster that joins another also asks at the addresses that its spec gives, where the cluster ID is the only proof.
 */
#include "reconcile/observe/survey.h"

#include "api/pod/layout.h"
#include "reconcile/observe/live_config.h"
#include "reconcile/observe/recovery.h"
#include "tidb/live_config.h"
#include "tidb/servers.h"

typedef enum Topic {
    ABOUT_CLUSTER,
    ABOUT_CANDIDATE,
    ABOUT_POD,
    ABOUT_TURNS,
    ABOUT_PLACEMENT,
    ABOUT_REGIONS,
    ABOUT_CONFIG,
    ABOUT_ROOT,
} Topic;

typedef struct Question {
    Topic topic;
    PdQuery query;
    const char *pod;
    HttpCall call;
    ComponentId id; /* of a Pod that is asked */
    PlacementQuery placement;
    Texts keys;
} Question;

struct Survey {
    const Snapshot *snapshot;
    const History *history;
    Millis now;
    Database database;
    LIST(Question) round;
    const char *candidate; /* the PD to ask in the next round */
    bool probed, searched;
};

/* PD probes its members in turn, and gives each silent one this long. */
#define PD_PROBE_TIME (3 * SECOND)

/* A cluster whose PD has moved to one that joined it knows that PD only from its own status. */
static Texts other_pd_addresses(const TidbCluster *cluster)
{
    Texts addresses = joined_pd_addresses(cluster);

    EACH (peer, cluster->status.component[PD].peer_members)
        if (!cluster_joins(cluster) && cluster->spec.component[PD].replicas == 0 && peer->client_url)
            PUSH(addresses, text_format("%s:%d", address_host(peer->client_url), PD_CLIENT_PORT));
    return addresses;
}

Survey *survey_begin(const Snapshot *snapshot, const History *history, Millis now)
{
    Survey *survey = NEW(Survey);

    *survey = (Survey){.snapshot = snapshot, .history = history, .now = now};
    EACH (member, snapshot->group[PD].members)
        if (member->running && text_equal(member->name, history->pd_pod))
            survey->candidate = member->name;
    if (texts_have(other_pd_addresses(snapshot->cluster), history->pd_pod))
        survey->candidate = text_copy(history->pd_pod);
    return survey;
}

const Database *survey_result(const Survey *survey)
{
    return &survey->database;
}

static Question *ask(Survey *survey, Topic topic, PdQuery query, const char *pod, HttpCall call)
{
    call.timeout = survey->snapshot->settings->database_timeout;
    guard_joined_call(&call, pod);
    return PUSH(survey->round, (Question){topic, query, pod, call, .id = PD});
}

/* A file with no online key needs no call. */
static void ask_about_config(Survey *survey, ComponentId id, const char *pod, Texts keys)
{
    if (keys.count == 0) {
        PUSH(survey->database.configs, (ConfigReading){id == PD ? NULL : pod, .answered = true});
        return;
    }
    Question *question =
        ask(survey, ABOUT_CONFIG, 0, pod, config_query(id, server_origin(survey->snapshot->cluster, id, pod)));
    question->id = id;
    question->keys = keys;
}

static bool stores_are_to_shrink(const Snapshot *s, ComponentId id)
{
    ClaimTemplates wanted = s->cluster->spec.replace_claims ? wanted_claims(s->cluster, id) : (ClaimTemplates){0};

    EACH (member, s->group[id].members) {
        if (wanted.count > 0 && member->claims.count > wanted.count)
            return true;
        EACH (template, wanted)
            if (claim_is_larger(claim_from(member, template->name), template->size))
                return true;
    }
    return false;
}

static void ask_about_placement(Survey *survey, const char *pod)
{
    const Snapshot *s = survey->snapshot;
    bool wanted[PLACEMENT_QUERY_COUNT] = {[PLACEMENT_RULES] = s->cluster->spec.component[TIFLASH].replicas <
                                                              s->ledger.component[TIFLASH].replicas};

    EACH (key, s->ledger.component[PD].online)
        if (!key->done_at && text_after(key->key, "replication."))
            wanted[PLACEMENT_CONFIG] = wanted[PLACEMENT_STORES] = true;
    if (stores_are_to_shrink(s, TIKV) || stores_are_to_shrink(s, TIFLASH))
        wanted[PLACEMENT_CONFIG] = wanted[PLACEMENT_STORES] = true;
    for (PlacementQuery query = 0; query < PLACEMENT_QUERY_COUNT; query++)
        if (wanted[query])
            ask(survey, ABOUT_PLACEMENT, 0, pod, placement_query(server_origin(s->cluster, PD, pod), query))
                ->placement = query;
}

static void ask_about_cluster(Survey *survey, const char *pod)
{
    const char *origin = server_origin(survey->snapshot->cluster, PD, pod);
    size_t members =
        survey->snapshot->group[PD].members.count + survey->snapshot->cluster->status.component[PD].peer_members.count;

    for (PdQuery query = PD_MEMBERS; query < PD_QUERY_COUNT; query++) {
        if ((query == PD_CLUSTER_STATUS && survey->history->bootstrapped) ||
            (query == PD_RECOVERY_MARK && !in_recovery(survey->snapshot) && !survey->history->regionless_since))
            continue;
        HttpCall *call = &ask(survey, ABOUT_CLUSTER, query, pod, pd_query(origin, query))->call;
        if (query == PD_HEALTH)
            call->timeout += PD_PROBE_TIME * (Millis)(members / 2);
    }
    if (survey->history->shared)
        ask(survey, ABOUT_TURNS, 0, pod, turns_query(origin));
    ask_about_placement(survey, pod);
    if (survey->history->scan.wanted)
        ask(survey, ABOUT_REGIONS, 0, pod, regions_query(origin, survey->history->scan.cursor));
    if (config_is_due(&survey->snapshot->ledger.component[PD], &survey->history->pd_config,
                      survey->history->leader != NULL))
        ask_about_config(survey, PD, pod, watched_keys(survey->snapshot, PD));
}

static void search_for_pd(Survey *survey)
{
    const TidbCluster *cluster = survey->snapshot->cluster;
    Texts places = {0}, joined = other_pd_addresses(cluster);

    EACH (member, survey->snapshot->group[PD].members)
        if (member->running)
            PUSH(places, member->name);
    EACH (address, joined)
        PUSH(places, *address);
    EACH (place, places)
        ask(survey, ABOUT_CANDIDATE, PD_MEMBERS, *place, pd_query(server_origin(cluster, PD, *place), PD_MEMBERS));
    survey->searched = true;
}

/* One that is failing is not asked: its silence would slow every pass. */
static void ask_members_about_config(Survey *survey, ComponentId id)
{
    const Snapshot *s = survey->snapshot;
    size_t likely = s->group[PD].members.count + (id == TIDB ? s->group[TIKV].members.count : 0);
    Texts due = {0};

    EACH (member, s->group[id].members) {
        const MemberHistory *known = history_of(survey->history, member->name, likely++);
        MemberHistory seen = known && text_equal(known->run, run_of(member)) ? *known : (MemberHistory){0};

        if (member->running && !seen.failing_since &&
            config_is_due(&s->ledger.component[id], &seen.config, seen.up_since != 0))
            PUSH(due, member->name);
    }
    Texts keys = due.count > 0 ? watched_keys(s, id) : (Texts){0};
    EACH (pod, due)
        ask_about_config(survey, id, *pod, keys);
}

/* A port that a NetworkPolicy silences must not slow every pass of a rollout. */
static void try_root(Survey *survey)
{
    const Snapshot *s = survey->snapshot;
    const History *history = survey->history;

    if (!s->ledger.password_set || s->ledger.root_refused || !s->cluster->spec.component[TIDB].create_password ||
        !history->leader || (history->root && survey->now - history->root_tried_at < s->settings->resync_period))
        return;
    EACH (member, s->group[TIDB].members) {
        if (member->running && pod_ready(member->pod) && member->pod->ip) {
            ask(survey, ABOUT_ROOT, 0, member->name, root_login_query(member->pod->ip, TIDB_SQL_PORT));
            return;
        }
    }
}

static void probe_pods(Survey *survey)
{
    const Snapshot *s = survey->snapshot;

    EACH_COMPONENT (id) {
        EACH (member, s->group[id].members) {
            /* PD knows how its members and stores are. Only one that is being restarted has more to tell. */
            bool worth_asking = components[id].holds_data ? restart_of(&s->ledger.component[id], member->name) != NULL
                                                          : member->running && pod_ready(member->pod);

            if (member->running && worth_asking)
                ask(survey, ABOUT_POD, 0, member->name, probe_query(id, server_origin(s->cluster, id, member->name)))
                    ->id = id;
        }
    }
    ask_members_about_config(survey, TIKV);
    ask_members_about_config(survey, TIDB);
    try_root(survey);
    survey->probed = true;
}

static void note_problem(Survey *survey, const char *pod, const char *problem)
{
    if (!survey->database.problem)
        survey->database.problem = text_format("%s: %s", pod, problem);
}

/* Silence is put in the same words every time, since a changing message would be a write to status. */
static bool read_pd(Survey *survey, PdView *view, const Question *question)
{
    const char *silence = survey->snapshot->cluster->spec.tls ? "no reply, or no TLS handshake" : "no reply";
    Error err;

    if (pd_read(view, question->query, &question->call, &err))
        return true;
    note_problem(survey, question->pod,
                 question->call.status ? err.message : text_or(broken_reply(&question->call), silence));
    return false;
}

static bool read_membership(Survey *survey, const Question *question, PdView *view)
{
    uint64_t known = known_cluster_id(survey->snapshot);

    if (!read_pd(survey, view, question))
        return false;
    if (known && view->cluster_id != known) {
        survey->database.foreign_id = view->cluster_id;
        return false;
    }
    if (is_joined_address(question->pod))
        return true;
    EACH (member, view->members)
        if (text_equal(member->name, question->pod) || text_after(member->name, text_format("%s.", question->pod)))
            return true;
    note_problem(survey, question->pod, "it is not a member");
    return false;
}

static void read_answer(Survey *survey, const Question *question)
{
    Database *database = &survey->database;
    PdView view = {0};
    ConfigReading reading = {.pod = question->id == PD ? NULL : question->pod};

    switch (question->topic) {
    case ABOUT_CANDIDATE:
        if (read_membership(survey, question, &view) && !survey->candidate)
            survey->candidate = question->pod;
        break;
    case ABOUT_CLUSTER:
        if (question->query == PD_MEMBERS && read_membership(survey, question, &view)) {
            database->pd = view;
            database->pd_pod = question->pod;
            database->problem = NULL;
        } else if (database->pd_pod) {
            read_pd(survey, &database->pd, question);
        }
        break;
    case ABOUT_TURNS:
        if (text_equal(database->pd_pod, question->pod))
            database->turns = turns_read(&question->call);
        break;
    case ABOUT_PLACEMENT:
        if (text_equal(database->pd_pod, question->pod))
            placement_read(&database->placement, question->placement, &question->call);
        break;
    case ABOUT_REGIONS:
        if (text_equal(database->pd_pod, question->pod))
            database->regions = regions_read(&question->call);
        break;
    case ABOUT_CONFIG:
        reading.answered = config_read(&question->call, question->keys, &reading.values);
        if (question->id != PD || text_equal(database->pd_pod, question->pod))
            PUSH(database->configs, reading);
        break;
    case ABOUT_ROOT:
        database->root = root_login_read(&question->call);
        break;
    case ABOUT_POD:
        PUSH(database->probes, probe_read(question->id, &question->call))->pod = question->pod;
        break;
    }
}

bool survey_next(Survey *survey, HttpBatch *batch)
{
    if (survey->snapshot->inventory.secrets.tls_problem || may_not_join(survey->snapshot))
        return false;
    EACH (question, survey->round)
        read_answer(survey, question);
    survey->round.count = 0;

    if (survey->candidate)
        ask_about_cluster(survey, survey->candidate);
    else if (!survey->database.pd_pod && !survey->searched)
        search_for_pd(survey);
    survey->candidate = NULL;
    if (!survey->probed)
        probe_pods(survey);

    batch->calls.count = 0;
    EACH (question, survey->round)
        PUSH(batch->calls, &question->call);
    return batch->calls.count > 0;
}
