/* How much a report takes of a cluster that has too much. */
#include "cli/report/gather.h"
#include "tests/support/fixture.h"

typedef struct Server {
    Outside outside;
    int pods, backups;
    const char *log;
    Texts log_urls;
} Server;

static const char *list_of(int count, Json (*item)(int))
{
    cJSON *items = cJSON_CreateArray();

    for (int i = 0; i < count; i++)
        tree_append(items, tree_from(item(i)));
    return tree_print(OBJ({"items", items}));
}

static Json store(int ordinal)
{
    return json_literal("{'metadata':{'name':'db-tikv-%d','namespace':'shop','labels':{'" LABEL_COMPONENT "':'tikv'}},"
                        "'status':{'containerStatuses':[{'name':'tikv'}]}}",
                        ordinal);
}

/* One a day, and every other is of another cluster. */
static Json backup(int day)
{
    return json_literal("{'metadata':{'name':'day-%d','namespace':'shop','creationTimestamp':'%s'},"
                        "'spec':{'br':{'cluster':'%s'}}}",
                        day, time_format((20000 + day) * DAY), day % 2 ? "other" : "db");
}

static void answer(Outside *outside, HttpCall *call)
{
    Server *server = (Server *)outside;

    if (text_contains(call->url, "/log?"))
        PUSH(server->log_urls, call->url);
    call->status = 200;
    call->reply = text_contains(call->url, "/log?")           ? server->log
                  : text_contains(call->url, "/shop/pods?")   ? list_of(server->pods, store)
                  : text_contains(call->url, "/shop/backups") ? list_of(server->backups, backup)
                                                              : list_of(0, NULL);
    call->reply_size = strlen(call->reply);
}

static Millis now(Outside *outside)
{
    return clock_wall();
}

static Report report_from(Server *server)
{
    Json source = json_literal("{'metadata':{'name':'db','namespace':'shop'},'spec':{}}");
    Invocation *call = NEW(Invocation);

    server->outside = (Outside){now, answer};
    *call = (Invocation){.namespace = "shop", .outside = &server->outside};
    return gather_report(call, kind_decode(&cluster_kind, source), source, (ReportScope){.server_logs = true});
}

static void logs_are_read_until_they_fill_64_mib(void **state)
{
    Server server = {.pods = 16, .log = repeated(repeated("x", KIB), 4 * KIB)};
    Report full = report_from(&server);

    assert_int_equal(full.texts.count, 16);
    assert_lacks(texts_join(full.missing, "\n"), "db-tikv");
    assert_contains(server.log_urls.items[0], "tailLines=2000&limitBytes=4194304");

    server.pods++;
    server.log_urls = (Texts){0};
    Report beyond = report_from(&server);
    assert_int_equal(server.log_urls.count, 16);
    assert_contains(texts_join(beyond.missing, "\n"), "cluster/logs/db-tikv-16.log: the logs have passed 64 MiB");
}

static void the_clusters_newest_100_backups_are_kept(void **state)
{
    Report report = report_from(&(Server){.backups = 202});
    const cJSON *kept = NULL;

    EACH (document, report.documents)
        kept = text_equal(document->name, "cluster/backups.json") ? document->tree : kept;
    assert_int_equal(cJSON_GetArraySize(kept), 100);
    assert_string_equal(tree_text(TREE_AT(cJSON_GetArrayItem(kept, 0), "metadata", "name")), "day-200");
    assert_string_equal(tree_text(TREE_AT(cJSON_GetArrayItem(kept, 99), "metadata", "name")), "day-2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(logs_are_read_until_they_fill_64_mib),
                                       TEST(the_clusters_newest_100_backups_are_kept)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
