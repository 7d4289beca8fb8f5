/* A TLS connection that a test writes to by hand. It is closed with the current arena. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>

/* NULL if the handshake fails. `versions` is a CURL_SSLVERSION_; with no `authority` any certificate will do. */
CURL *wire_open(const char *host, int port, long versions, const char *authority);

bool wire_try_send(CURL *wire, const char *text); /* false if the server has hung up */
void wire_send(CURL *wire, const char *text);

/* All that has come once `part` has. */
const char *wire_receive_until(CURL *wire, const char *part);

/* The line and headers of a review that is this long. */
const char *review_head(size_t length);
