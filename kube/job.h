/* A Job, and the account that its Pods run as. */
#pragma once

#include "kube/objects.h"

/* On a Job's Pods. It stays when the Job is gone. */
#define LABEL_JOB_NAME "job-name"

typedef struct BatchJob {
    Meta meta;
    bool suspended;
    int64_t backoff_limit;
    Millis started_at;
    Conditions conditions;
} BatchJob;

extern const Kind job_kind, service_account_kind; /* of the second, only the Meta is read */
