#pragma once

#include "base/json/tree.h"

/*
 * Reads the certificate files that a server's config or flags name, and adds them to its message as "ca",
 * "certificate" and "key". Fails, as a real server does, if any such file is missing or its URLs disagree.
 */
bool read_certificates(Texts words, cJSON *message, Error *err);
