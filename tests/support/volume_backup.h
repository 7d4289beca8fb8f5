/* A made-up volume-snapshot backup, of the TidbCluster "old" in the namespace "gone". */
#pragma once

#include "base/json/tree.h"

enum { FIRST_BACKED_UP_STORE = 1001 };

/* Its backupmeta. `spec` is that cluster's. With `leftovers`, it also lists that many claims that a scale-in left. */
cJSON *made_up_backupmeta(const cJSON *spec, int leftovers);

/* What br makes of it: the volume vol-0... is restored as vol-f... */
cJSON *made_up_restoremeta(const cJSON *backupmeta);

/* What a Job reports of that file in s3://kept/one. NULL is a file that does not exist. */
const char *outline_message(const cJSON *backupmeta);
