/* For scenarios with Backups and Restores of the cluster "db". `plural` is "backups" or "restores". */
#pragma once

#include "tests/sandbox/scenario/scenario.h"

/* A member of a cluster's spec. */
#define ONE_TIFLASH "'tiflash': {'replicas': 1, 'storageClaims': [{'resources': {'requests': {'storage': '10Gi'}}}]}"

/* Makes the Secret "s3", and a bucket named after the namespace. */
void prepare_bucket(void);

/* The `s3` member of a spec, for a folder of that bucket, as for json_literal(). */
const char *in_bucket(const char *folder);

/* `members` are those of the spec besides `br`, without the braces. */
void apply_task(const char *kind, const char *name, const char *members, ...) PRINTF_LIKE(3, 4);
void edit_task(const char *plural, const char *name, const char *members, ...) PRINTF_LIKE(3, 4);

Json task_status(const char *plural, const char *name);

/* A text of its status, or "". It is static because rules/ has a function of this name. */
static inline const char *task_field(const char *plural, const char *name, const char *field)
{
    return text_or(json_text(json_get(task_status(plural, name), field)), "");
}

/* That condition is True, and "<reason>: <message>" holds a match of the glob. */
bool task_says(const char *plural, const char *name, const char *type, const char *pattern);

/* Waits for Complete, and fails at once on any other end. */
void await_complete(const char *plural, const char *name);

/* The name of a Job's newest Pod, or "". */
const char *pod_of_job(const char *job);

/* How often tidegate has written a Backup, Restore or Job of this namespace. */
size_t task_writes(void);
