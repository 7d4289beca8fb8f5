/* Runs scenarios side by side. The program starts itself again for each, and reports them in order. */
#include "tests/sandbox/scenario/scenario.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/encode.h"
#include "tests/sandbox/harness/internal.h"

#define PLAYING "TIDEGATE_SCENARIO"
#define UNGUARDED_LABEL "unguarded"
#define LONGEST_PERIOD (3 * SECOND) /* of those in the flags */
#define FLAGS FAST_CLOCK " --pd-settle-period=3s --shutdown-delay=0s"

enum { AT_ONCE = 6, NAMESPACE_LIMIT = 50 };

typedef struct Player {
    const Scenario *scenario;
    pid_t pid;
    bool over;
    int status;
} Player;

const char *here;

static const char *tidegate_flags;
static LIST(Player) players;

/* Every state that an object passes through goes to a file, a line each. The watch ends with the sandbox. */
static void record(const char *plural, const char *line)
{
    Run run = shell(NULL, "setsid kubectl get %s --all-namespaces --watch -o go-template=%s >%s 2>&1 &", plural,
                    shell_quote(text_format("%s@{{.metadata.namespace}}\n", line)),
                    sandbox_path(text_format("logs/%s.history", plural)));

    assert_int_equal(run.status, 0);
}

static void spare_unguarded_namespaces(void)
{
    Json hooks = json_get(get_object(NULL, "validatingwebhookconfigurations", "tidegate"), "webhooks");
    cJSON *patch = cJSON_CreateArray();
    int index = 0;

    JSON_EACH (hook, hooks) {
        cJSON *terms = ARR(OBJ({"key", STR(UNGUARDED_LABEL)}, {"operator", STR("DoesNotExist")}));

        JSON_EACH (term, JSON_AT(hook.value, "namespaceSelector", "matchExpressions"))
            tree_append(terms, tree_from(term.value));
        tree_append(patch,
                    OBJ({"op", STR("add")}, {"path", STRF("/webhooks/%d/namespaceSelector/matchExpressions", index++)},
                        {"value", terms}));
    }
    kubectl_ok("patch validatingwebhookconfiguration tidegate --type=json -p %s", shell_quote(tree_print(patch)));
}

void leave_unguarded(void)
{
    kubectl_ok("label namespace %s " UNGUARDED_LABEL "=true", here);
    give_it_a_chance();
}

static int install(void **state)
{
    (void)state;
    install_crds();
    install_tidegate("operator", tidegate_flags);
    spare_unguarded_namespaces();
    record("tidbclusters", "{{with .status}}{{range .conditions}}{{.type}}={{.status}} {{.message}}|{{end}}{{end}}");
    record("pods", "{{.metadata.name}} {{if .metadata.deletionTimestamp}}stopping{{else}}"
                   "{{range .status.conditions}}{{.type}}={{.status}} {{end}}{{end}}");
    return 0;
}

/* This namespace's part of what record() wrote, without repeats. */
static Texts history_of(const char *plural)
{
    Texts lines = text_split(read_or_empty(sandbox_path(text_format("logs/%s.history", plural))), '\n'), ours = {0};
    const char *mark = text_format("@%s", here);

    EACH (line, lines) {
        if (!text_ends_with(*line, mark))
            continue;
        const char *state = text_slice(*line, strlen(*line) - strlen(mark));
        if (ours.count == 0 || !text_equal(state, ours.items[ours.count - 1]))
            PUSH(ours, state);
    }
    return ours;
}

bool once_said(const char *type, const char *pattern)
{
    Texts states = history_of("tidbclusters");
    const char *glob = text_format("%s=True *%s*", type, pattern);

    assert_int_not_equal(states.count, 0);
    EACH (state, states) {
        Texts conditions = text_split(*state, '|');

        EACH (condition, conditions)
            if (fnmatch(glob, *condition, 0) == 0)
                return true;
    }
    return false;
}

int most_stopped_at_once(const char *component)
{
    Texts states = history_of("pods"), stopped = {0};
    size_t most = 0;

    EACH (state, states) {
        const char *name = text_split(*state, ' ').items[0];

        if (!text_contains(name, text_format("-%s-", component)))
            continue;
        if (text_ends_with(*state, " stopping") && !texts_have(stopped, name))
            PUSH(stopped, name);
        EACH (each, stopped)
            if (text_equal(*each, name) && text_contains(*state, " Ready=True"))
                REMOVE(stopped, each);
        most = MOST(most, stopped.count);
    }
    return (int)most;
}

void await_a_moment(Millis deadline, const char *condition, const char *file, int line)
{
    ARENA_SCOPE();
    usleep(200 * 1000);
    wait_a_moment(deadline, condition, file, line);
}

/* Passes are counted over all clusters, so this one's show by its status being put right. */
void give_it_a_chance(void)
{
    Millis until = clock_steady() + LONGEST_PERIOD + SECOND;

    AWAIT(clock_steady() > until);
    for (int pass = 0; pass < 2; pass++) {
        kube("patch tc db --type=merge -p '{\"status\": {\"clusterID\": null}}'");
        AWAIT(json_present(cluster_status(here, "clusterID")));
    }
}

static void play(void **state)
{
    const Scenario *scenario = *state;
    char *namespace = text_slice(scenario->name, LEAST(strlen(scenario->name), NAMESPACE_LIMIT));

    for (char *at = namespace; (at = strchr(at, '_'));)
        *at = at[1] ? '-' : '0';
    here = namespace;
    scenario->play();
}

static int play_alone(const Scenario *scenario)
{
    const struct CMUnitTest tests[] = {{scenario->name, play, .initial_state = (void *)scenario}};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ARENA_SCOPE(); /* a failure may have jumped out of the current one */

    if (failures)
        fprintf(stderr, "---- The conditions of %s, oldest first\n%s\n", here,
                texts_join(history_of("tidbclusters"), "\n"));
    allow_deleting_together(here);
    kubectl("delete -n %s tc,statefulsets --all --wait=false", here);
    return failures;
}

static const char *log_of(const Player *player)
{
    return sandbox_path(text_format("logs/%s.out", player->scenario->name));
}

static void launch(Player *player)
{
    char *argv[] = {"scenario", NULL};
    posix_spawn_file_actions_t actions;

    setenv(PLAYING, player->scenario->name, 1);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log_of(player), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    assert_int_equal(posix_spawn(&player->pid, "/proc/self/exe", &actions, NULL, argv, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
}

static void fill_the_stage(void)
{
    int playing = 0;

    EACH (player, players) {
        if (!player->pid && playing < AT_ONCE)
            launch(player);
        playing += player->pid && !player->over;
    }
}

static void await_player(void **state)
{
    const Player *awaited = *state;

    while (!awaited->over) {
        int status = 0;

        fill_the_stage();
        pid_t ended = wait(&status);
        assert_true(ended > 0);
        EACH (player, players)
            if (player->pid == ended)
                *player = (Player){player->scenario, ended, true, status};
    }
    if (awaited->status != 0) {
        fputs(read_or_empty(log_of(awaited)), stderr);
        fail();
    }
}

int play_scenarios(char **argv, const char *flags, const Scenario *scenarios, size_t count)
{
    LIST(struct CMUnitTest) tests = {0};

    sandbox_enter(argv);
    for (const Scenario *scenario = scenarios; scenario < scenarios + count; scenario++) {
        if (text_equal(getenv(PLAYING), scenario->name))
            return play_alone(scenario);
        if (!argv[1] || fnmatch(argv[1], scenario->name, 0) == 0)
            PUSH(players, (Player){.scenario = scenario});
    }
    EACH (player, players)
        PUSH(tests, (struct CMUnitTest){player->scenario->name, await_player, .initial_state = player});
    tidegate_flags = text_format(FLAGS " %s", text_or(flags, ""));
    return _cmocka_run_group_tests("scenarios", tests.items, tests.count, install, NULL);
}
