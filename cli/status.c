/* tidegate status: members, progress, and what is being waited for. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/input/observe.h"
#include "cli/terminal/terminal.h"
#include "reconcile/plan.h"
#include "reconcile/status.h"

enum { BAR_WIDTH = 30, FAILED_LOOKS_LIMIT = 5 };

typedef struct Options {
    Invocation call;
    bool watch;
    Millis interval;
} Options;

static const Flag flags[] = {
    {"watch", FLAG_BOOL, offsetof(Options, watch), "Follow until the spec is rolled out, paused or held, then exit.",
     .letter = 'w'},
    {"interval", FLAG_DURATION, offsetof(Options, interval), "Between looks, with --watch.", .least = 100,
     .most = HOUR},
    OUTPUT_FLAG,
    ALL_NAMESPACES_FLAG,
    CONNECTION_FLAGS,
    {0},
};

static const Usage usage = {
    .name = "status",
    .operands = "[CLUSTER]",
    .most = 1,
    .about = "Shows a cluster's members, versions, leaders, volumes and progress, and what is being waited for.\n"
             "With no name it shows every cluster of the namespace. It changes nothing.",
    .examples = "tidegate status orders -n db\ntidegate status -A -o json\n"
                "kubectl apply -f orders.yaml && kubectl tidegate status orders --watch\n",
    .flags = flags,
};

typedef struct Look {
    const Snapshot *s;
    const char *note;
    Conditions conditions;
    int done[COMPONENT_COUNT], total[COMPONENT_COUNT];
    bool rolled_out;
} Look;
typedef LIST(Look) Looks;

static Look look_at(const Observation *observation)
{
    const Snapshot *s = observed_snapshot(observation, observation->inventory.cluster);
    const Plan *plan = s->ledger.format ? plan_cluster(s) : NULL;
    Look look = {s, stored_figures_note(observation), s->cluster->status.conditions, .rolled_out = true};

    /* Only the reconciler reads the Secrets that a change of TLS waits for. */
    if (plan && !look.note && !tls_is_to_change(s))
        look.conditions = judge_conditions(s, plan);
    EACH_COMPONENT (id) {
        const MemberGroup *group = &s->group[id];
        const char *image = component_image(s->cluster, id);
        const ComponentSpec *spec = &s->cluster->spec.component[id];
        int wanted = spec->pod.suspended ? 0 : plan ? plan->progress[id].wanted : (int)spec->replicas;
        /* Until its turn comes, the StatefulSet has the old template and every Pod matches that. */
        bool waits = plan ? plan->progress[id].template_pending
                          : group->set && !text_equal(image_tag(image),
                                                      image_tag(pod_spec_image(&group->set->pod, components[id].name)));

        look.total[id] = wanted;
        EACH (member, group->members) {
            look.done[id] += member->ordinal < wanted && member->updated && member->up && !waits;
            look.total[id] += member->ordinal >= wanted && member->pod;
        }
        look.rolled_out &= look.done[id] == look.total[id];
    }
    /* The reconciler knows of waits that one look cannot see. Its word may be old, so the members must serve too. */
    if (plan)
        look.rolled_out = (look.rolled_out || !look.note) &&
                          condition_true(s->cluster->status.conditions, CONDITION_ROLLED_OUT) &&
                          condition_true(look.conditions, CONDITION_ROLLED_OUT);
    return look;
}

static bool is_shown(const Member *member)
{
    return member->pod || member->id;
}

static const char *state_of(const Member *member)
{
    if (!member->pod)
        return "NoPod";
    if (member->pod->meta.deleted_at)
        return "Terminating";
    if (!member->running)
        return text_or(member->container->waiting_reason, text_or(member->pod->phase, "Pending"));
    if (member->store && member->store->state != STORE_UP)
        return store_state_name(member->store->state);
    return member->up ? "Up" : "NotServing";
}

static const char *version_of(ComponentId id, const Member *member)
{
    return member->pod ? image_tag(pod_spec_image(&member->pod->spec, components[id].name)) : NULL;
}

static bool leads(const Snapshot *s, const Member *member)
{
    return member->probe.owner || (member->peer && member->id == s->database.pd.leader_id);
}

static cJSON *member_json(const Snapshot *s, ComponentId id, const Member *member)
{
    cJSON *volumes = cJSON_CreateArray();

    EACH (claim, member->claims)
        tree_append(volumes, OBJ({"claim", STR((*claim)->meta.name)}, {"requested", STR((*claim)->requested.text)},
                                 {"capacity", STR((*claim)->capacity.text)}));
    return OBJ({"name", STR(member->name)}, {"id", member->id ? STRF("%" PRIu64, member->id) : NULL},
               {"state", STR(state_of(member))}, {"version", STR(version_of(id, member))},
               {"outdated", BOOL(member->outdated)}, {"leader", BOOL(leads(s, member))},
               {"leaders", member->store ? INT(member->store->leaders) : NULL},
               {"node", member->pod ? STR(member->pod->spec.node) : NULL}, {"volumes", volumes});
}

static cJSON *look_json(const Look *look)
{
    const Snapshot *s = look->s;
    cJSON *parts = cJSON_CreateArray(), *conditions = cJSON_CreateArray();

    EACH_COMPONENT (id) {
        cJSON *members = cJSON_CreateArray();

        EACH (member, s->group[id].members)
            if (is_shown(member))
                tree_append(members, member_json(s, id, member));
        if (s->group[id].exists)
            tree_append(parts, OBJ({"name", STR(components[id].name)}, {"done", INT(look->done[id])},
                                   {"total", INT(look->total[id])}, {"members", members}));
    }
    EACH (condition, look->conditions)
        if (condition->status)
            tree_append(conditions, OBJ({"type", STR(condition->type)}, {"status", STR(condition->status)},
                                        {"reason", STR(condition->reason)}, {"message", STR(condition->message)}));
    return OBJ({"namespace", STR(s->cluster->meta.namespace)}, {"name", STR(s->cluster->meta.name)},
               {"source", STR(look->note ? "stored" : "live")}, {"note", STR(look->note)},
               {"rolledOut", BOOL(look->rolled_out)}, {"paused", BOOL(s->cluster->spec.paused)},
               {"conditions", conditions}, {"components", parts});
}

static const char *volumes_text(const Member *member)
{
    Texts sizes = {0};

    EACH (item, member->claims) {
        const Claim *claim = *item;
        const char *size = text_or(claim->capacity.text, "unbound");

        PUSH(sizes, quantity_compare(claim->capacity, claim->requested) < 0
                        ? text_format("%s->%s", size, claim->requested.text)
                        : size);
    }
    return texts_join(sizes, ",");
}

static const char *members_text(const Snapshot *s)
{
    Table table = {0};

    TABLE_ROW(&table, "MEMBER", "STATE", "VERSION", "TEMPLATE", "LEADERS", "VOLUMES", "NODE");
    EACH_COMPONENT (id) {
        EACH (member, s->group[id].members) {
            const char *leaders = member->store ? text_format("%" PRId64, member->store->leaders) : NULL;

            if (is_shown(member))
                TABLE_ROW(&table, member->name, state_of(member), version_of(id, member),
                          member->outdated  ? "outdated"
                          : member->updated ? "current"
                                            : NULL,
                          leads(s, member) ? "leader" : leaders, volumes_text(member),
                          member->pod ? member->pod->spec.node : NULL);
        }
    }
    return table.count > 1 ? table_text(table) : "It has no Pods.\n";
}

static const char *progress_text(const Look *look)
{
    Texts parts = {0};
    int done = 0, total = 0;
    char bar[BAR_WIDTH + 1] = "";

    for (size_t i = 0; i < COUNT(planning_order); i++) {
        ComponentId id = planning_order[i];

        done += look->done[id];
        total += look->total[id];
        if (look->total[id])
            PUSH(parts, text_format("%s %d/%d", components[id].title, look->done[id], look->total[id]));
    }
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = (i + 1) * total <= done * BAR_WIDTH ? '#' : '-';
    return text_format("[%s] %s\n", painted(look->rolled_out ? GREEN : YELLOW, bar), texts_join(parts, ", "));
}

/* Ready and RolledOut are in the heading; any other condition that holds is news. */
static const char *news_text(const Look *look)
{
    Buf text = {0};

    EACH (condition, look->conditions) {
        bool ready = text_equal(condition->type, CONDITION_READY);

        if (text_equal(condition->status, ready ? "False" : "True") &&
            !text_equal(condition->type, CONDITION_ROLLED_OUT))
            buf_format(&text, "%s: %s\n",
                       painted(text_equal(condition->type, CONDITION_BLOCKED) ? RED : YELLOW,
                               ready ? "Not ready" : condition->type),
                       painted(PLAIN, text_or(condition->message, condition->reason)));
    }
    if (look->s->cluster->spec.paused)
        buf_format(&text, "%s: edits wait until spec.paused is false\n", painted(YELLOW, "Paused"));
    if (look->note)
        buf_format(&text, "%s\n", painted(YELLOW, look->note));
    return buf_text(&text);
}

static const char *looks_text(Looks looks, bool with_members)
{
    Texts texts = {0};

    EACH (look, looks) {
        const Meta *meta = &look->s->cluster->meta;

        PUSH(texts, text_format("%s: %s%s\n%s%s%s", painted(BOLD, text_format("%s/%s", meta->namespace, meta->name)),
                                look->rolled_out ? "rolled out" : "not rolled out",
                                look->s->ledger.format ? "" : " (tidegate does not reconcile it)",
                                with_members ? members_text(look->s) : "", progress_text(look), news_text(look)));
    }
    return texts_join(texts, "\n");
}

static bool take_looks(Invocation *call, Looks *looks, Error *err)
{
    const char *name = call->operands.count ? call->operands.items[0] : NULL;
    Objects clusters = {0};
    Observation observation;
    ApiReply reply = name ? api_get(call->outside, &cluster_kind, call->namespace, name)
                          : api_list(call->outside, &cluster_kind, call->namespace, NULL, &clusters);

    if (reply.outcome != API_OK)
        return failed(err, "cannot read %s: %s", text_or(name, "the TidbClusters"), reply.problem);
    if (name)
        PUSH(clusters, kind_decode(&cluster_kind, reply.body));
    EACH (cluster, clusters) {
        if (!observe(call, *cluster, &observation, err))
            return false;
        PUSH(*looks, look_at(&observation));
    }
    return true;
}

static void free_text(char **text)
{
    free(*text);
}

/* A terminal is drawn again. A log gets the members once, and then only what changes. */
static void show(const Options *options, Looks looks, char **shown)
{
    bool redraw = options->watch && on_terminal(), json = options->call.output == OUTPUT_JSON;
    cJSON *clusters = cJSON_CreateArray();

    EACH (look, looks)
        tree_append(clusters, look_json(look));
    cJSON *document = OBJ({"clusters", clusters});
    const char *now = json ? tree_print(document) : looks_text(looks, redraw);

    if (*shown && text_equal(now, *shown))
        return;
    if (json)
        puts(options->watch ? now : cJSON_Print(document));
    else if (looks.count == 0)
        printf("There is no TidbCluster in %s.\n", printable(text_or(options->call.namespace, "any namespace")));
    else
        printf("%s%s", redraw ? "\033[H\033[2J" : "", *shown ? now : looks_text(looks, true));
    free(*shown);
    *shown = heap_copy(now);
}

/* Why nothing more will happen until its owner acts, or NULL. */
static const char *hold_on(const Look *look)
{
    const Condition *blocked = condition_find(look->conditions, CONDITION_BLOCKED);

    if (look->s->cluster->spec.paused)
        return "is paused, so its spec is not rolled out. To go on, set spec.paused to false";
    if (!blocked || !text_equal(blocked->status, "True") || condition_true(look->conditions, CONDITION_PROGRESSING) ||
        !(text_equal(blocked->reason, REASON_CANARY) || text_equal(blocked->reason, REASON_MANUAL_RESTART)))
        return NULL;
    return text_format("is not rolled out: %s", printable(text_or(blocked->message, "")));
}

/* Returns whether the watch is over. */
static bool watch_ends(Invocation *call, Looks looks, int *exit_code)
{
    EACH (look, looks)
        if (!look->rolled_out && !hold_on(look))
            return false;
    EACH (look, looks) {
        const Meta *meta = &look->s->cluster->meta;

        if (look->rolled_out)
            continue;
        invocation_fail(call, "%s/%s %s", meta->namespace, meta->name, hold_on(look));
        *exit_code = EXIT_FAILURE;
    }
    return true;
}

int status_command(Texts arguments)
{
    Options options = {.interval = 2 * SECOND};
    Invocation *call = &options.call;
    scoped(free_text) char *shown = NULL;

    if (!invocation_parse(&usage, arguments, call) || !invocation_connect(call) ||
        (call->operands.count && !invocation_cluster(call, call->operands.items[0], NULL)))
        return call->exit_code;
    for (int failures = 0;; latch_wait(NULL, options.interval)) {
        ARENA_SCOPE();
        Looks looks = {0};
        int exit_code = EXIT_SUCCESS;
        Error err;

        if (!take_looks(call, &looks, &err)) {
            invocation_fail(call, "%s", err.message);
            if (!shown || ++failures == FAILED_LOOKS_LIMIT)
                return EXIT_FAILURE;
            continue;
        }
        failures = 0;
        show(&options, looks, &shown);
        if (!options.watch || fflush(stdout) != 0 || watch_ends(call, looks, &exit_code))
            return exit_code;
    }
}
