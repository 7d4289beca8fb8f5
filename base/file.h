#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

/* Reads a whole file of at most `limit` bytes into the current arena. The error names the path. */
bool file_read(const char *path, size_t limit, Buf *out, Error *err);
bool stream_read(FILE *file, const char *path, size_t limit, Buf *out, Error *err); /* of one that is open */
