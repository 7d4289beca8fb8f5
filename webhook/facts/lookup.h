/* Fetching a Restore's backupmeta: first its Secret, then the file. It makes no call itself, and so never blocks. */
#pragma once

#include "api/backup/restore.h"
#include "storage/backupmeta.h"
#include "webhook/webhook.h"

typedef enum LookupStage { LOOKUP_NEW, LOOKUP_SECRET, LOOKUP_FILE, LOOKUP_ENDED } LookupStage;

/* Set the first four, and leave the rest zero. */
typedef struct Lookup {
    const WebhookOptions *options;
    const Restore *restore;
    const char *namespace; /* the request's: no other's Secrets are read */
    Millis deadline;       /* by clock_steady() */

    LookupStage stage;
    HttpCall secret_call, file_call;
    BackupFile file;
} Lookup;

/* The call to make before asking again, or NULL once `file` is known. */
HttpCall *lookup_advance(Lookup *lookup);
