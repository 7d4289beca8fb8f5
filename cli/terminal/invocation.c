#include "cli/terminal/invocation.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUEST_TIMEOUT (15 * SECOND)
const char *printable(const char *text)
{
    char *copy = text_copy(text_or(text, ""));

    for (unsigned char *at = (unsigned char *)copy; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) /* the second block of controls, in UTF-8 */
            at[0] = at[1] = '?';
        else if ((*at < ' ' && *at != '\n') || *at == 0x7f)
            *at = '?';
    }
    return copy;
}

void print_json(const cJSON *tree)
{
    puts(cJSON_Print(tree));
}

PRINTF_LIKE(3, 0) static int complain(Invocation *call, int exit_code, const char *format, va_list arguments)
{
    fprintf(stderr, "tidegate %s: %s\n", call->usage->name, printable(text_vformat(format, arguments)));
    if (exit_code == EXIT_USAGE)
        fprintf(stderr, "See tidegate %s --help.\n", call->usage->name);
    return call->exit_code = exit_code;
}

int invocation_fail(Invocation *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(call, EXIT_FAILURE, format, arguments);
    va_end(arguments);
    return call->exit_code;
}

int invocation_misuse(Invocation *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(call, EXIT_USAGE, format, arguments);
    va_end(arguments);
    return call->exit_code;
}

static void print_help(const Usage *usage, const Invocation *defaults)
{
    printf("Usage: tidegate %s%s%s [FLAGS]\n\n%s\n", usage->name, usage->operands ? " " : "",
           text_or(usage->operands, ""), usage->about);
    if (usage->examples)
        printf("\nExamples:\n  %s\n", texts_join(text_split(usage->examples, '\n'), "\n  "));
    if (usage->flags->help)
        printf("%s%s", usage->flags->type == FLAG_HEADING ? "" : "\nFlags:\n", flags_help(usage->flags, defaults));
}

bool invocation_parse(const Usage *usage, Texts arguments, Invocation *call)
{
    Error err;

    call->usage = usage;
    call->client_options.timeout = REQUEST_TIMEOUT;
    if (flags_want_help(arguments)) {
        print_help(usage, call);
        return false;
    }
    if (!flags_parse_operands(usage->flags, arguments, call, &call->operands, &err))
        invocation_misuse(call, "%s", err.message);
    else if (call->operands.count < usage->least)
        invocation_misuse(call, "it needs %s", usage->operands);
    else if (call->operands.count > usage->most)
        invocation_misuse(call, "\"%s\" is one argument too many",
                          text_shorten(call->operands.items[usage->most], 100));
    return call->exit_code == EXIT_SUCCESS;
}

typedef struct Connection {
    HttpPool *pool;
    Client *client;
} Connection;

/* Deferred first, so it runs after the arena has given its replies back to the pool. */
static void disconnect(void *context)
{
    Connection *connection = context;

    http_pool_stop(connection->pool);
    client_close(connection->client);
    http_pool_free(connection->pool);
}

bool invocation_connect(Invocation *call)
{
    Connection *connection = NEW(Connection);
    Error err;

    signal(SIGPIPE, SIG_IGN);
    call->client_options.pool = connection->pool = http_pool_start(REPLY_BUDGET);
    arena_defer(disconnect, connection);
    call->client = connection->client = client_open(&call->client_options, &err);
    if (!call->client) {
        invocation_fail(call, "%s", err.message);
        return false;
    }
    call->outside = client_outside(call->client);
    call->namespace = call->all_namespaces ? NULL : text_or(call->namespace, client_namespace(call->client));
    return true;
}

const TidbCluster *invocation_cluster(Invocation *call, const char *name, Json *source)
{
    const char *problem = check_name(name);

    if (problem || !call->namespace) {
        invocation_misuse(call, "\"%s\" %s", text_shorten(name, 100),
                          text_or(problem, "needs a namespace, not --all-namespaces"));
        return NULL;
    }
    ApiReply reply = api_get(call->outside, &cluster_kind, call->namespace, name);
    if (reply.outcome != API_OK) {
        invocation_fail(call, "cannot read TidbCluster %s in namespace %s: %s", name, call->namespace, reply.problem);
        return NULL;
    }
    if (source)
        *source = reply.body;
    return kind_decode(&cluster_kind, reply.body);
}
