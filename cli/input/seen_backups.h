/* The Backups that an apply would have stored by the time that it comes to the next manifest. */
#pragma once

#include "api/backup/backup.h"

typedef struct SeenBackup {
    Backup *backup;
    const char *url; /* with a slash at its end */
} SeenBackup;
typedef LIST(SeenBackup) SeenBackups;

/* Takes the place of an earlier one of its name. `namespace` may be NULL. */
void see_backup(SeenBackups *seen, Json object, const char *namespace);

/* Adds those that could clash with it. The rules take far longer over each than this does. */
void add_rivals(SeenBackups seen, const Backup *backup, Objects *rivals);
