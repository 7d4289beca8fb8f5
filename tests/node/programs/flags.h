/* The command lines of the database servers. */
#pragma once

#include "base/json/tree.h"

/* The first word names the server. What the node must know goes into `message`. */
bool read_command_line(Texts words, cJSON *message, Error *err);

const char *usage_of(Texts words); /* what --help prints */
