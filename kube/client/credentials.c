#include "kube/client/credentials.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/json/tree.h"

#define CREDENTIAL_LIMIT MIB
#define PLUGIN_TIMEOUT (2 * MINUTE) /* long enough to log in through a browser */
#define PLUGIN_EXIT_POLL ((Millis)10)

typedef struct Answer {
    const char *api_version, *kind, *token, *certificate, *key;
    Millis expires_at;
} Answer;

static const Field answer_fields[] = {
    FIELD("apiVersion", TEXT, Answer, api_version),
    FIELD("kind", TEXT, Answer, kind),
    WITHIN("status", FIELD("token", TEXT, Answer, token), FIELD("clientCertificateData", TEXT, Answer, certificate),
           FIELD("clientKeyData", TEXT, Answer, key), FIELD("expirationTimestamp", TIME, Answer, expires_at)),
    END_FIELDS,
};

static const char *exec_info(const Access *access, const char *ca)
{
    cJSON *cluster = OBJ({"server", STR(access->server)}, {"tls-server-name", STR(access->server_name)},
                         {"insecure-skip-tls-verify", access->insecure ? BOOL(true) : NULL},
                         {"certificate-authority-data", ca ? STR(base64_encode(ca, strlen(ca))) : NULL},
                         {"proxy-url", STR(access->proxy)}, {"config", RAW(access->plugin.cluster_extension)});

    return tree_print(
        OBJ({"apiVersion", STR(access->plugin.api_version)}, {"kind", STR("ExecCredential")},
            {"spec", OBJ({"interactive", BOOL(false)}, {"cluster", access->plugin.wants_cluster ? cluster : NULL})}));
}

static Texts plugin_environment(const Plugin *plugin, const char *info)
{
    Pairs variables = {0};
    Texts environment = {0};

    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');

        if (equals)
            PUSH(variables, (Pair){text_slice(*entry, (size_t)(equals - *entry)), equals + 1});
    }
    EACH (variable, plugin->environment)
        pairs_set(&variables, variable->key, text_or(variable->value, ""));
    pairs_set(&variables, "KUBERNETES_EXEC_INFO", info);
    EACH (variable, variables)
        PUSH(environment, text_format("%s=%s", variable->key, variable->value));
    PUSH(environment, NULL);
    return environment;
}

/* Returns 0 or an errno. The plugin keeps our standard error, where it tells the user how to log in. */
static int spawn(const Plugin *plugin, const char *info, int output, pid_t *child)
{
    Texts arguments = {0}, environment = plugin_environment(plugin, info);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;

    PUSH(arguments, plugin->command);
    EACH (argument, plugin->arguments)
        PUSH(arguments, *argument ? *argument : "");
    PUSH(arguments, NULL);
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int problem = posix_spawnp(child, plugin->command, &actions, &attributes, (char *const *)arguments.items,
                               (char *const *)environment.items);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return problem;
}

/* Reads until the child has ended, and not until the pipe closes: a browser that it started may hold that open. */
static bool collect(pid_t child, int pipe_end, const Latch *cancel, Buf *output, int *status, Error *err)
{
    Millis deadline = clock_steady() + PLUGIN_TIMEOUT;
    char block[4 * KIB];

    fcntl(pipe_end, F_SETFL, O_NONBLOCK);
    for (;;) {
        bool ended = waitpid(child, status, WNOHANG) != 0;
        ssize_t size = 0;

        while (output->size <= CREDENTIAL_LIMIT && (size = read(pipe_end, block, sizeof block)) > 0)
            buf_add_bytes(output, block, (size_t)size);
        if (output->size > CREDENTIAL_LIMIT)
            error_set(err, "printed more than the limit of %zu bytes", CREDENTIAL_LIMIT);
        else if (ended)
            return true;
        else if (latch_is_set(cancel))
            error_set(err, "cancelled");
        else if (clock_steady() > deadline)
            error_set(err, "did not end within %s", duration_format(PLUGIN_TIMEOUT));
        else {
            poll(&(struct pollfd){.fd = size == 0 ? -1 : pipe_end, .events = POLLIN}, 1, (int)PLUGIN_EXIT_POLL);
            continue;
        }
        if (!ended && kill(child, SIGKILL) == 0)
            waitpid(child, status, 0);
        return false;
    }
}

static bool run_plugin(const Plugin *plugin, const char *info, const Latch *cancel, Buf *output, Error *err)
{
    int ends[2], status = 0;
    pid_t child;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return failed(err, "cannot make a pipe: %m");
    int problem = spawn(plugin, info, ends[1], &child);
    close(ends[1]);
    bool collected = problem == 0 && collect(child, ends[0], cancel, output, &status, err);
    close(ends[0]);
    if (problem) {
        errno = problem;
        return failed(err, "cannot be run: %m%s%s", plugin->install_hint ? ". " : "",
                      text_or(plugin->install_hint, ""));
    }
    if (collected && WIFSIGNALED(status))
        return failed(err, "was ended by signal %d", WTERMSIG(status));
    return collected && (WEXITSTATUS(status) == 0 || failed(err, "failed with exit code %d", WEXITSTATUS(status)));
}

static bool set_token(const char *text, Credentials *out, Error *err)
{
    const char *start = text + strspn(text, " \t\r\n");
    size_t size = strlen(start);

    while (size > 0 && strchr(" \t\r\n", start[size - 1]))
        size--;
    if (size == 0)
        return failed(err, "the token is empty");
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)start[i] < ' ' || (unsigned char)start[i] > '~')
            return failed(err, "the token holds a line break or a character that is not ASCII");
    out->authorization = text_format("Authorization: Bearer %.*s", (int)size, start);
    return true;
}

static bool ask_plugin(const Access *access, const Latch *cancel, Credentials *out, Error *err)
{
    Answer answer = {0};
    Buf output = {0};
    Json json;

    if (!run_plugin(&access->plugin, exec_info(access, out->ca), cancel, &output, err))
        return false;
    if (!json_check(output.data, output.size, &json, err) || !decode_or_fail(json, answer_fields, &answer, err))
        return failed_in(err, "its output");
    if (!text_equal(answer.kind, "ExecCredential") || !text_equal(answer.api_version, access->plugin.api_version))
        return failed(err, "its output is not an ExecCredential of %s", access->plugin.api_version);
    if (text_empty(answer.certificate) != text_empty(answer.key))
        return failed(err, "gave only one of clientCertificateData and clientKeyData");
    if (text_empty(answer.token) && text_empty(answer.key))
        return failed(err, "gave neither a token nor a client certificate");
    out->certificate = answer.certificate;
    out->key = answer.key;
    out->expires_at = answer.expires_at;
    return text_empty(answer.token) || set_token(answer.token, out, err);
}

static bool read_material(Material material, const char **out, Error *err)
{
    Buf content;

    *out = material.text;
    if (!material.path)
        return true;
    if (!file_read(material.path, CREDENTIAL_LIMIT, &content, err))
        return false;
    *out = content.data;
    return true;
}

/* An empty CA file must not come to mean the system's CAs. */
static bool read_pem(Material material, const char **out, Error *err)
{
    return read_material(material, out, err) &&
           (!material.path || text_contains(*out, "-----BEGIN ") || failed(err, "%s is not PEM text", material.path));
}

bool credentials_read(const Access *access, const Latch *cancel, Credentials *out, Error *err)
{
    const char *token;

    *out = (Credentials){0};
    /* As in kubectl, no secret is sent in the clear. A plain address is `kubectl proxy`, which adds its own. */
    if (!text_after(access->server, "https://"))
        return true;
    if (!read_pem(access->ca, &out->ca, err))
        return false;
    if (access->plugin.present)
        return ask_plugin(access, cancel, out, err) || failed_in(err, "credential plugin %s", access->plugin.command);
    if (!read_pem(access->certificate, &out->certificate, err) || !read_pem(access->key, &out->key, err) ||
        !read_material(access->token, &token, err))
        return false;
    if (access->token.path || !text_empty(token))
        return set_token(token, out, err) || failed_in(err, "%s", text_or(access->token.path, "kubeconfig"));
    if (!text_empty(access->username)) {
        const char *pair = text_format("%s:%s", access->username, text_or(access->password, ""));

        out->authorization = text_format("Authorization: Basic %s", base64_encode(pair, strlen(pair)));
    }
    return true;
}
