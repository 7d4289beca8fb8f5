/* What the caches hold about a Backup, a Restore or a schedule: its cluster, and others of their kinds. No I/O. */
#pragma once

#include "rules/rules.h"
#include "webhook/webhook.h"

void gather_backup_facts(const WebhookOptions *options, Change *change);
