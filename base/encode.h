/* Encodings that keep someone's text as text in a URL, a script or a Secret. */
#pragma once

#include "base/text.h"

char *base64_encode(const void *bytes, size_t size);
bool base64_decode(const char *text, Buf *out); /* line breaks are allowed */

char *sha256_hex(const void *bytes, size_t size);

/* 16 hex digits of the text's SHA-256: enough to tell whether something we wrote has changed. */
char *digest(const char *text);

/* FNV-1a, for keys in memory: far cheaper than digest(), and no defence against a forger. NULL reads as "". */
uint64_t text_hash(const char *text);

/* Escapes all but unreserved characters. */
char *url_escape(const char *text);

/* One word of a POSIX shell. */
char *shell_quote(const char *text);
