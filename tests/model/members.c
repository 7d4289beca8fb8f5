/* PD: how a member starts, joins and leaves, and who leads. */
#include <string.h>

#include "base/toml/toml.h"
#include "tests/model/state.h"

/* A PD that waits for a majority does not serve yet, but it votes: if its peers have an address in its scheme. */
static bool votes(const Member *member)
{
    return member->server && member->started && !member->server->process.cut_off &&
           (member->peer_url[member->tls] || member->server->cluster->members.count == 1);
}

static bool connected(const Model *model, const Member *member)
{
    return server_alive(member->server) &&
           (member == member->server->cluster->leader ||
            model->now - member->server->process.serving_since >= model->periods.member_settle);
}

static size_t voters(const ModelCluster *cluster)
{
    size_t count = 0;

    EACH (member, cluster->members)
        count += votes(*member);
    return count;
}

bool model_has_quorum(const ModelCluster *cluster)
{
    return voters(cluster) > cluster->members.count / 2;
}

static Member *member_at(const ModelCluster *cluster, const char *host)
{
    EACH (member, cluster->members)
        if (model_same_host((*member)->host, host))
            return *member;
    return NULL;
}

static bool read_switch(const Toml *value, bool otherwise)
{
    return !value ? otherwise : value->type == TOML_BOOL ? value->boolean : text_equal(value->text, "true");
}

/* The file counts at the founding only. */
static void read_config(ModelCluster *cluster, const char *text)
{
    Replication *replication = &cluster->replication;
    const Toml *value;
    Toml *config;

    if (!text || !toml_parse(text, strlen(text), &config, NULL))
        return;
    cluster->settings = model_settings_in(PD, text);
    if ((value = toml_get(config, "replication.max-replicas")) && value->integer > 0)
        replication->max_replicas = (int)LEAST(value->integer, MOST_PEERS);
    if ((value = toml_get(config, "replication.location-labels"))) {
        Texts labels = text_split(value->text, ',');

        EACH (item, value->items)
            PUSH(labels, text_or((*item)->text, ""));
        replication->location_labels = texts_join(labels, ",");
    }
    replication->strict_labels = read_switch(toml_get(config, "replication.strictly-match-label"), false);
    replication->placement_rules = read_switch(toml_get(config, "replication.enable-placement-rules"), true);
    if ((value = toml_get(config, "schedule.max-store-down-time")) && value->text)
        duration_parse(value->text, &cluster->store_down);
}

static ModelCluster *cluster_new(Model *model, const Server *founder)
{
    ModelCluster *cluster = NEW(ModelCluster);

    *cluster = (ModelCluster){
        .id = (uint64_t)(model->now / SECOND) << 32 | (uint32_t)dice_next(&model->dice),
        .founders = founder->process.spec.founders,
        .replication = {.max_replicas = 3, .location_labels = "", .placement_rules = true},
        .store_down = model->periods.store_down,
        .office_due = NEVER,
        .round_due = NEVER,
    };
    read_config(cluster, founder->process.spec.config);
    return *PUSH(model->clusters, cluster);
}

static Member *add_member(Model *model, ModelCluster *cluster, const char *host, bool tls)
{
    Member *member = NEW(Member);

    *member = (Member){.id = dice_next(&model->dice), .name = "", .host = host, .tls = tls};
    member->peer_url[tls] = true;
    model->changed = true;
    return *PUSH(cluster->members, member);
}

static void claim_disk(const ModelCluster *cluster, Member *member, Disk *disk)
{
    member->disk = disk;
    disk->cluster_id = cluster->id;
    disk->id = member->id;
}

/* etcd starts. PD serves once the review finds a majority, which a removed member never sees. */
static void start_etcd(Model *model, Server *server, ModelCluster *cluster, Member *member)
{
    const ProcessSpec *spec = &server->process.spec;

    claim_disk(cluster, member, spec->disk);
    spec->disk->has_data = true;
    member->started = true;
    member->tls = spec->tls;
    member->name = spec->name;
    member->version = text_or(spec->version, "None");
    member->server = server;
    server->cluster = cluster;
    server->member = member;
    server->process.state = PROCESS_HUNG;
    server->due = model->now + model->periods.start_timeout;
    model->changed = true;
}

static void resume(Model *model, Server *server)
{
    const Disk *disk = server->process.spec.disk;

    model_finish_recovery(model, disk);
    EACH (cluster, model->clusters) {
        EACH (member, (*cluster)->members)
            if ((*member)->id == disk->id) {
                start_etcd(model, server, *cluster, *member);
                return;
            }
        EACH (member, (*cluster)->former_members)
            if ((*member)->id == disk->id && disk->has_data) {
                start_etcd(model, server, *cluster, *member);
                return;
            }
    }
    model_exit(model, server, 1, "error validating peerURLs: member count is unequal");
}

static const char *join_refusal(const Model *model, const ModelCluster *cluster, const char *name)
{
    if (!cluster || !model_has_quorum(cluster))
        return "join meet error: context deadline exceeded";
    EACH (member, cluster->members) {
        if (!(*member)->started)
            return "there is a member that has not joined successfully";
        if (text_equal((*member)->name, name))
            return "missing data or join a duplicated pd";
    }
    EACH (member, cluster->members)
        if (!connected(model, *member))
            return "etcdserver: unhealthy cluster";
    return NULL;
}

/* The member is added now and starts at the next step, so a crash can fall between the two. */
static void join(Model *model, Server *server)
{
    const ProcessSpec *spec = &server->process.spec;
    ModelCluster *cluster = model_reach_pd(model, server, spec->join);
    const char *refusal = join_refusal(model, cluster, spec->name);

    if (refusal) {
        model_exit(model, server, 1, refusal);
        return;
    }
    claim_disk(cluster, add_member(model, cluster, spec->host, spec->tls), spec->disk);
    spec->disk->join_file = true;
    /* The newcomer reads the list of members back, which takes a quorum that only its own start can give. */
    Millis stall = model->periods.second_join + dice_between(&model->dice, 0, model->periods.probe);
    server->due = model->now + (cluster->members.count == 2 ? stall : model->periods.start_up);
}

static void found(Model *model, Server *server)
{
    const ProcessSpec *spec = &server->process.spec;
    ModelCluster *cluster = NULL;

    EACH (known, model->clusters)
        if (spec->founders && text_equal((*known)->founders, spec->founders))
            cluster = *known;
    if (!cluster) {
        Texts hosts = text_split(text_or(spec->founders, spec->host), ',');

        cluster = cluster_new(model, server);
        EACH (host, hosts)
            add_member(model, cluster, *host, spec->tls)->founder = true;
    }

    Member *member = member_at(cluster, spec->host);
    if (!member)
        model_exit(model, server, 1, "couldn't find local name in the initial cluster configuration");
    else if (member->started && voters(cluster))
        model_exit(model, server, 1, "member has already been bootstrapped");
    else
        start_etcd(model, server, cluster, member);
}

void model_pd_step(Model *model, Server *server)
{
    const ProcessSpec *spec = &server->process.spec;

    if (server->process.state == PROCESS_HUNG)
        model_exit(model, server, 1, "[PD:server:ErrCancelStartEtcd]etcd start canceled");
    else if (spec->join && (spec->found || spec->founders))
        model_exit(model, server, 0, "-initial-cluster and -join can not be provided at the same time");
    else if (spec->join && !strchr(spec->join, ',') && text_ends_with(spec->join, ":2379") &&
             model_same_host(spec->join, spec->host))
        model_exit(model, server, 1, "join self is forbidden");
    else if (spec->disk->has_data || (spec->join && spec->disk->join_file))
        resume(model, server);
    else if (spec->join)
        join(model, server);
    else
        found(model, server);
}

void model_vacate(Model *model, ModelCluster *cluster, Vacancy why, Member *successor)
{
    cluster->leader = NULL;
    cluster->successor = successor;
    cluster->vacancy = why;
    cluster->vacant_since = model->now;
    cluster->office_due = model->now + (why == VACANT_TRANSFER ? model->periods.transfer : model->periods.election);
    model->changed = true;
}

static void take_office(Model *model, ModelCluster *cluster)
{
    Member *winner = NULL;
    int candidates = 0;

    EACH (member, cluster->members)
        if (votes(*member) && dice_one_in(&model->dice, ++candidates))
            winner = *member;
    if (cluster->successor && !cluster->successor->removed && votes(cluster->successor))
        winner = cluster->successor;
    if (!winner)
        return;
    cluster->leader = winner;
    cluster->successor = NULL;
    cluster->leader_since = model->now;
    cluster->office_due = NEVER;
    model_inherit_regions(model, cluster, winner->server);
    winner->server->synced_at = model->now;
    model->changed = true;
}

/* Whether a PD of another cluster answers at a member's address. In the founder's place it panics instead. */
static bool meets_stray(Model *model, const ModelCluster *cluster)
{
    if (model->clusters.count < 2)
        return false;
    EACH (member, cluster->members) {
        Server *stray = (Server *)model_find(model, (*member)->host);

        if (!server_alive(stray) || stray->cluster == cluster || !voters(cluster))
            continue;
        if (!(*member)->founder)
            return true;
        model_exit(model, stray, 2, "panic: tocommit is out of range. Was the raft log corrupted, truncated, or lost?");
    }
    return false;
}

static void review_leader(Model *model, ModelCluster *cluster, bool able)
{
    const ModelPeriods *periods = &model->periods;
    bool confused = cluster->confused_until > model->now;

    if (cluster->leader && (cluster->leader->removed || !votes(cluster->leader)))
        model_vacate(model, cluster, VACANT_LEADER_LOST, NULL);
    if (cluster->leader) {
        if (able && !confused)
            cluster->office_due = NEVER;
        else if (cluster->office_due == NEVER)
            cluster->office_due = model->now + (able ? periods->election : periods->probe);
        else if (cluster->office_due <= model->now)
            model_vacate(model, cluster, VACANT_NO_QUORUM, NULL);
    } else if (!able || confused) {
        cluster->vacancy = VACANT_NO_QUORUM;
        cluster->office_due = able ? cluster->confused_until : NEVER;
    } else if (cluster->office_due == NEVER) {
        cluster->office_due = model->now + (cluster->members.count == 1 ? periods->transfer : periods->election);
    } else if (cluster->office_due <= model->now) {
        take_office(model, cluster);
    }
}

void model_review_members(Model *model, ModelCluster *cluster)
{
    const ModelPeriods *periods = &model->periods;
    bool able = model_has_quorum(cluster);

    if (meets_stray(model, cluster))
        cluster->confused_until = NEVER;
    else if (cluster->confused_until == NEVER)
        cluster->confused_until = model->now + 6 * periods->election;
    EACH (member, cluster->members)
        if (able && votes(*member) && (*member)->server->process.state == PROCESS_HUNG)
            model_serve(model, (*member)->server);
    if (!server_alive(cluster->removed_leader))
        cluster->removed_leader = NULL;
    review_leader(model, cluster, able && !cluster->removed_leader);
    EACH (member, cluster->members) {
        Server *server = (*member)->server;

        if (cluster->leader && server_alive(server) && server->synced_at == NEVER)
            server->synced_at = model->now + dice_between(&model->dice, periods->probe, periods->region_heartbeat);
    }
}

void model_lead_as_removed(Model *model, const Process *process)
{
    const Server *server = (const Server *)process;

    if (!server_alive(server))
        return;
    server->cluster->removed_leader = server;
    model_vacate(model, server->cluster, VACANT_LEADER_LOST, NULL);
}

const char *model_remove_member(Model *model, ModelCluster *cluster, Member *member)
{
    ARENA_USE(&model->arena);
    size_t started = 0, active = 0, majority = (cluster->members.count - 1) / 2 + 1;

    EACH (other, cluster->members) {
        started += *other != member && (*other)->started;
        active += *other != member && connected(model, *other);
    }
    if (started < majority)
        return "re-configuration failed due to not enough started members";
    if (votes(member) && active < majority)
        return "unhealthy cluster";
    EACH (listed, cluster->members)
        if (*listed == member)
            REMOVE(cluster->members, listed);
    member->removed = true;
    PUSH(cluster->former_members, member);
    model->changed = true;
    return NULL;
}
