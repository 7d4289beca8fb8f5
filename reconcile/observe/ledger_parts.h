/*
 * A ledger that would not fit in one ConfigMap keeps its large configs and templates in others. Each is named after
 * its content and never changes, so writing the ledger itself is still the one step that counts.
 */
#pragma once

#include "api/cluster.h"

#define LEDGER_PART "ledger-part" /* their LABEL_COMPONENT */

/* What is to be stored for the whole text. `parts` gets the name and the text of each part. */
const char *ledger_split(const char *cluster, const char *whole, Pairs *parts);

Texts ledger_part_names(const ConfigMap *ledger); /* takes NULL */

/* The whole text again. NULL if there is no ledger, or a part is not among `maps`. */
const char *ledger_joined(const ConfigMap *ledger, Objects maps);
