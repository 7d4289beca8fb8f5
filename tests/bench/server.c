#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

#include "base/file.h"
#include "tests/bench/bench.h"
#include "tests/node/system.h"
#include "webhook/server/cpus.h"

static int next_port = 9000;

static pid_t launch_with(const Texts *environment, const char *name, const char *program, const char *arguments)
{
    Texts words = text_split(text_format("program %s", arguments), ' ');

    words.items[0] = program;
    return start_program(words, environment, text_format("logs/%s.log", name), -1);
}

pid_t launch(const char *name, const char *program, const char *arguments)
{
    return launch_with(NULL, name, program, arguments);
}

/* The allocator is set as the shipped manifest sets it. */
static Texts installed_environment(void)
{
    const char *setting = strstr(contents_of(SOURCE_DIR "/manifests/operator.yaml"), "glibc.malloc.");
    Texts environment = {0};

    if (!setting)
        abandon("manifests/operator.yaml no longer sets GLIBC_TUNABLES");
    PUSH(environment, text_format("GLIBC_TUNABLES=%.*s", (int)strcspn(setting, "}\n"), setting));
    return environment;
}

void write_text(const char *name, const char *text)
{
    write_file(text_format("%s/%s", getenv("PWD"), name), text, strlen(text), 0600);
}

void write_kubeconfig(const char *name, int port, const char *token)
{
    write_text(
        name,
        text_format(
            "current-context: bench\n"
            "contexts: [{name: bench, context: {cluster: bench, user: bench, namespace: tidegate}}]\n"
            "clusters: [{name: bench, cluster: {server: 'https://127.0.0.1:%d', certificate-authority: ca.crt}}]\n"
            "users: [{name: bench, user: {token: %s}}]\n",
            port, token));
}

static bool answers(Server server, HttpCall call)
{
    ARENA_SCOPE();

    if (waitpid(server.pid, NULL, WNOHANG))
        abandon("a server has exited");
    http_do(&call);
    return http_ok(&call);
}

Server tidegate_start(const Api *api, const char *name, const char *flags)
{
    int port = next_port++, metrics_port = next_port++;
    Texts environment = installed_environment();
    Server server = {
        launch_with(
            &environment, name, BUILD_DIR "/tidegate",
            text_format(
                "serve --kubeconfig=%s --shutdown-delay=0s --listen=127.0.0.1:%d --metrics-listen=127.0.0.1:%d %s",
                api->kubeconfig, port, metrics_port, flags)),
        text_format("https://127.0.0.1:%d/validate", port), text_format("http://127.0.0.1:%d/metrics", metrics_port)};

    AWAIT(answers(server, (HttpCall){.url = text_format("http://127.0.0.1:%d/readyz", metrics_port)}));
    return server;
}

Server baseline_start(void)
{
    int port = next_port++;
    Server server = {launch("baseline", BUILD_DIR "/tests/null-webhook",
                            text_format("127.0.0.1:%d %d tls.crt tls.key", port, usable_cpus())),
                     text_format("https://127.0.0.1:%d/validate", port)};

    AWAIT(answers(server, review_call(server, "{}")));
    return server;
}

void server_stop(Server server)
{
    kill(server.pid, SIGTERM);
    waitpid(server.pid, NULL, 0);
}

double server_cpu(Server server)
{
    struct timespec used;
    clockid_t clock;

    if (clock_getcpuclockid(server.pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        abandon("cannot read a server's processor time");
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

int server_threads(Server server, const char *name)
{
    glob_t names = {0};
    int count = 0;

    glob(text_format("/proc/%d/task/*/comm", server.pid), 0, NULL, &names);
    for (size_t i = 0; i < names.gl_pathc; i++)
        count += text_after(contents_of(names.gl_pathv[i]), name) != NULL;
    globfree(&names);
    return count;
}

double server_metric(Server server, const char *series)
{
    ARENA_SCOPE();
    HttpCall call = {.url = server.metrics_url, .timeout = MINUTE};

    http_do(&call);
    if (!http_ok(&call))
        abandon("cannot read the metrics: %s", call.error.message);
    return number_after(call.reply, text_format("%s ", series));
}
