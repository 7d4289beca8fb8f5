/*
 * A second look at the backupmeta of each volume-snapshot Restore that TiDB Operator runs, since a review admits one
 * that it could not verify. A replica cannot know what another's review saw, so it reads every such file once, and
 * again and again while it cannot. It only leaves Events. tidegate's reconciler has a gate of its own.
 */
#pragma once

#include "webhook/webhook.h"

typedef struct Recheck Recheck;

/* `options` must outlive it. `timeout` is for one Restore's Secret and file together. */
Recheck *recheck_new(const WebhookOptions *options, Millis timeout);

/* Blocks while it reads the files that are due. `now` is of a steady clock. */
void recheck_pass(Recheck *recheck, Millis now);

/* From now on a thread makes the passes. It is not the audit's, which a silent server must not hold up. */
void recheck_start(Recheck *recheck);

void recheck_free(Recheck *recheck); /* takes NULL */
