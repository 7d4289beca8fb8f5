/* tidegate report: what a bug report needs of one cluster, in one archive. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cli/report/archive.h"
#include "cli/report/gather.h"
#include "cli/report/redact.h"

typedef struct Options {
    Invocation call;
    const char *file;
    ReportScope scope;
} Options;

static const Flag flags[] = {
    {"file", FLAG_TEXT, offsetof(Options, file), "Without it: tidegate-report-CLUSTER-TIME.tar.gz. It must not exist.",
     .letter = 'f', .placeholder = "FILE"},
    {"server-logs", FLAG_BOOL, offsetof(Options, scope.server_logs),
     .help = "Add the database servers' logs. They can quote SQL and rows, which cannot be recognised and hidden."},
    {"tidegate-namespace", FLAG_TEXT, offsetof(Options, scope.own_namespace),
     "Where tidegate runs. Without it: where its webhook is registered, else tidegate.", .check = check_label},
    CONNECTION_FLAGS,
    {0},
};

static const Usage usage = {
    .name = "report",
    .operands = "CLUSTER",
    .least = 1,
    .most = 1,
    .about =
        "Writes one archive for a bug report: a cluster's status, objects and Events, and tidegate's own Pods and log.\n"
        "It reads no Secret, and hides variables, arguments, others' annotations, and credentials in configs, URLs\n"
        "and logs. What it may not read is named and left out. It changes nothing in the cluster.",
    .examples = "tidegate report orders -n db\ntidegate report orders --server-logs -f orders.tar.gz\n",
    .flags = flags,
};

/* Nothing reaches the archive but through here. */
static Pairs redacted_files(Report *report)
{
    Redactor *redactor = redactor_new(report->names);
    Pairs files = {0};

    if (report->missing.count > 0)
        PUSH(report->texts, (Pair){"missing.txt", text_format("%s\n", texts_join(report->missing, "\n"))});
    EACH (document, report->documents)
        redact_object(redactor, document->tree);
    EACH (document, report->documents) {
        scrub_tree(redactor, document->tree);
        PUSH(files, (Pair){document->name, text_format("%s\n", cJSON_Print(document->tree))});
    }
    EACH (text, report->texts)
        PUSH(files, (Pair){text->key, scrub_text(redactor, text->value)});
    return files;
}

static const char *folder_name(const TidbCluster *cluster)
{
    char stamp[sizeof "20060102T150405Z"];
    struct tm parts;

    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){clock_wall() / SECOND}, &parts));
    return text_format("tidegate-report-%.63s-%s", cluster->meta.name, stamp);
}

int report_command(Texts arguments)
{
    Options options = {0};
    Invocation *call = &options.call;
    Json source;
    Error err;

    if (!invocation_parse(&usage, arguments, call) || !invocation_connect(call))
        return call->exit_code;
    const TidbCluster *cluster = invocation_cluster(call, call->operands.items[0], &source);
    if (!cluster)
        return call->exit_code;
    Report report = gather_report(call, cluster, source, options.scope);
    const char *folder = folder_name(cluster), *path = text_or(options.file, text_format("%s.tar.gz", folder));
    Pairs files = redacted_files(&report);
    if (!archive_write(path, folder, files, &err))
        return invocation_fail(call, "%s", err.message);
    EACH (line, report.missing)
        fprintf(stderr, "Left out: %s\n", printable(*line));
    printf(
        "Wrote %s, with %zu files. It names your Pods, nodes, images and buckets: look through it before you send it.\n",
        printable(path), files.count);
    return EXIT_SUCCESS;
}
