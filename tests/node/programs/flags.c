#include "tests/node/programs/flags.h"

#include <regex.h>
#include <string.h>

#define HOST "([a-z0-9]([-a-z0-9.]*[a-z0-9])?|\\[[0-9a-f:]+\\])"
#define EVERYWHERE "(0\\.0\\.0\\.0|\\[::\\])"
#define SCHEME "https?://"
#define PORT ":[0-9]{1,5}"
#define SEVERAL(item) item "(," item ")*"
#define PATH "/.*"
#define SWITCH "true|false"
#define LOG_LEVEL "trace|debug|info|warn|error|fatal"
#define ANY ".*"

/*
 * The model listens on the usual ports of the Pod's address. So where a real server would take any address, and then
 * be out of reach, these take only the ones that work.
 */
typedef struct Flag {
    const char *name;
    const char *pattern; /* of its whole value */
    const char *key;     /* under which the node is told */
    bool required;
} Flag;

static const Flag pd_flags[] = {
    {"name", HOST, "name", true},
    {"data-dir", PATH, "dataDir", true},
    {"config", PATH, "configFile", false},
    {"peer-urls", SCHEME EVERYWHERE ":2380", NULL, true},
    {"client-urls", SCHEME EVERYWHERE ":2379", NULL, true},
    {"advertise-peer-urls", SCHEME HOST ":2380", "host", true},
    {"advertise-client-urls", SCHEME HOST ":2379", "host", true},
    {"initial-cluster", SEVERAL(HOST "=" SCHEME HOST PORT), "initialCluster", false},
    {"join", SEVERAL(SCHEME HOST PORT), "join", false},
    {"log-level", LOG_LEVEL, NULL, false},
    {"log-file", ANY, NULL, false},
    {"metrics-addr", ANY, NULL, false},
    {"cacert", PATH, NULL, false},
    {"cert", PATH, NULL, false},
    {"key", PATH, NULL, false},
    {0},
};

static const Flag tikv_flags[] = {
    {"pd", SEVERAL("(" SCHEME ")?" HOST PORT), "pd", true},
    {"addr", EVERYWHERE ":20160", NULL, true},
    {"status-addr", EVERYWHERE ":20180", NULL, true},
    {"advertise-addr", HOST ":20160", "host", true},
    {"advertise-status-addr", HOST ":20180", "host", false},
    {"data-dir", PATH, "dataDir", true},
    {"config", PATH, "configFile", false},
    {"capacity", "[0-9]+(\\.[0-9]+)?(B|[KMGTP](i?B)?)?", NULL, false},
    {"labels", SEVERAL("[$]?[-A-Za-z0-9_./]+=[-A-Za-z0-9_./]+"), "labels", false},
    {"log-level", LOG_LEVEL, NULL, false},
    {"log-file", ANY, NULL, false},
    {0},
};

static const Flag tidb_flags[] = {
    {"store", "tikv", NULL, true},
    {"path", SEVERAL(HOST PORT), "pd", true},
    {"advertise-address", HOST, "host", true},
    {"host", "0\\.0\\.0\\.0|::|\\[::\\]", NULL, false},
    {"P", "4000", NULL, false},
    {"status", "10080", NULL, false},
    {"config", PATH, "configFile", false},
    {"config-strict", SWITCH, NULL, false},
    {"L", LOG_LEVEL, NULL, false},
    {"log-file", ANY, NULL, false},
    {"log-slow-query", ANY, NULL, false},
    {"enable-binlog", SWITCH, NULL, false},
    {"plugin-dir", PATH, NULL, false},
    {"plugin-load", ANY, NULL, false},
    {"token-limit", "[0-9]+", NULL, false},
    {"lease", ANY, NULL, false},
    {"run-ddl", SWITCH, NULL, false},
    {"socket", ANY, NULL, false},
    {"temp-dir", PATH, NULL, false},
    {"tidb-service-scope", ANY, NULL, false},
    {"initialize-sql-file", PATH, NULL, false},
    {"proxy-protocol-networks", ANY, NULL, false},
    {0},
};

typedef struct Program {
    const char *path;
    const Flag *flags;
    bool single_dash_too; /* as with Go's own flag package */
    bool refuses_repeats;
} Program;

static const Program programs[] = {
    {.path = "/pd-server", .flags = pd_flags},
    {.path = "/tikv-server", .flags = tikv_flags, .refuses_repeats = true},
    {.path = "/tidb-server", .flags = tidb_flags, .single_dash_too = true},
};

static bool matches(const char *pattern, const char *value)
{
    regex_t compiled;

    if (regcomp(&compiled, text_format("^(%s)$", pattern), REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool matched = regexec(&compiled, value, 0, NULL, 0) == 0;
    regfree(&compiled);
    return matched;
}

static const Flag *find_flag(const Program *program, const char *word)
{
    const char *name = text_after(word, "--");

    if (!name && program->single_dash_too)
        name = text_after(word, "-");
    for (const Flag *flag = program->flags; name && flag->name; flag++)
        if (text_equal(flag->name, text_slice(name, strcspn(name, "="))))
            return flag;
    return NULL;
}

static bool read_flags(const Program *program, Texts words, Pairs *values, Error *err)
{
    for (size_t i = 1; i < words.count; i++) {
        const Flag *flag = find_flag(program, words.items[i]);
        const char *equals = strchr(words.items[i], '='), *value;

        if (!flag)
            return failed(err, "unknown flag or argument: '%s'", words.items[i]);
        if (equals)
            value = equals + 1;
        else if (text_equal(flag->pattern, SWITCH))
            value = "true";
        else if (++i < words.count)
            value = words.items[i];
        else
            return failed(err, "--%s needs a value", flag->name);
        if (!matches(flag->pattern, value))
            return failed(err, "invalid value '%s' for --%s", value, flag->name);
        if (program->refuses_repeats && pairs_get(*values, flag->name))
            return failed(err, "--%s was provided more than once", flag->name);
        pairs_set(values, flag->name, value);
    }
    return true;
}

static bool note_host(cJSON *message, const char *address, Error *err)
{
    const char *scheme_end = strstr(address, "://"), *start = scheme_end ? scheme_end + 3 : address;
    const char *host = text_slice(start, strcspn(start, ":")), *earlier = tree_text(TREE_AT(message, "host"));

    if (earlier && !text_equal(earlier, host))
        return failed(err, "both %s and %s are advertised", earlier, host);
    tree_set(message, "host", STR(host));
    tree_set(message, "tls", BOOL(text_after(address, "https://") != NULL));
    return true;
}

static bool check_founding(Pairs values, Error *err)
{
    const char *founders = pairs_get(values, "initial-cluster");

    if (!founders)
        return true;
    const char *alone = text_format("%s=%s", pairs_get(values, "name"), pairs_get(values, "advertise-peer-urls"));
    return text_equal(founders, alone) || failed(err, "--initial-cluster must be %s, not %s", alone, founders);
}

bool read_command_line(Texts words, cJSON *message, Error *err)
{
    const Program *program = programs;
    Pairs values = {0};

    while (program < programs + COUNT(programs) && !text_equal(program->path, words.count ? words.items[0] : ""))
        program++;
    if (program == programs + COUNT(programs))
        return failed(err, "this is a stand-in, and must be run as a database server");
    if (!read_flags(program, words, &values, err))
        return false;
    for (const Flag *flag = program->flags; flag->name; flag++) {
        const char *value = pairs_get(values, flag->name);

        if (!value && flag->required)
            return failed(err, "without --%s this server would not be part of its cluster", flag->name);
        if (!value || !flag->key)
            continue;
        if (!text_equal(flag->key, "host"))
            tree_set(message, flag->key, STR(value));
        else if (!note_host(message, value, err))
            return false;
    }
    return check_founding(values, err);
}
