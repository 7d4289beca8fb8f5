/* Keeping credentials out of a Job, which more people can read than its Backup. */
#pragma once

#include "backup/plan/builder.h"

/* On such a Job: the name of the Secret that holds those arguments. */
#define ANNOTATION_ARGUMENTS "tidegate.io/arguments"

/*
 * Replaces each argument that holds a credential by a variable from the Secret of that name.
 * Returns that Secret's stringData, or NULL if there is no such argument.
 */
cJSON *withhold_secret_arguments(cJSON *job, const char *secret);
