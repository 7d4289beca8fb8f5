/* Reads what goes into a report, as it is, and never a Secret. What cannot be read is named and left out. */
#pragma once

#include "cli/status/detail.h"

typedef struct ReportScope {
    bool server_logs;
    const char *own_namespace; /* tidegate's, or NULL to find it */
} ReportScope;

typedef struct Document {
    const char *name;
    cJSON *tree;
} Document;

typedef struct Report {
    Invocation *call;
    const TidbCluster *cluster;
    LIST(Document) documents;
    Pairs texts;
    Texts names; /* of the objects in it */
    Texts missing;
    size_t log_bytes;
} Report;

Report gather_report(Invocation *call, const TidbCluster *cluster, Json source, ReportScope scope);
