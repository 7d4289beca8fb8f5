/* What PD keeps about a log backup's task, read through etcd's JSON gateway on its client port. It does no I/O. */
#pragma once

#include "base/http/http.h"
#include "tidb/tso.h"

typedef enum LogKey { LOG_KEY_TASK, LOG_KEY_PAUSE, LOG_KEY_CHECKPOINT, LOG_KEY_COUNT } LogKey;

typedef struct LogTaskState {
    bool exists, paused;
    Tso checkpoint; /* 0 until the first flush */
} LogTaskState;

HttpCall log_task_query(const char *origin, const char *task, LogKey key);

/* False unless the reply is etcd's, so that silence never passes for an absent key. */
bool log_task_read(LogTaskState *state, LogKey key, const HttpCall *call);
