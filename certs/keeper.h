/* A thread that keeps a Certs current, from tidegate's own Secret or from a pair of files. */
#pragma once

#include "certs/managed.h"
#include "kube/client/client.h"

#define PEM_FILE_LIMIT MIB

typedef struct Keeper Keeper;

/* Nothing given to either is copied: all must outlive the Keeper. */
Keeper *keeper_manage(Certs *certs, Client *client, Millis api_timeout, const ManagedOptions *options);

/* Loads the files now, or returns NULL. Then it reads them again every `period`, and keeps the last good pair. */
Keeper *keeper_follow_files(Certs *certs, const char *certificate_file, const char *key_file, Millis period,
                            Error *err);

void keeper_stop(Keeper *keeper); /* takes NULL */
