/* One HttpCall on one curl handle: what blocking calls and the pool share. Private to base/http*.c. */
#pragma once

#include <curl/curl.h>
#include <stdatomic.h>

#include "base/http/http.h"

typedef struct Transfer {
    HttpCall *call;
    atomic_size_t *budget; /* the bytes that replies may still take; NULL for no such limit */

    CURL *curl;
    struct curl_slist *headers, *connect_to;
    char *reply; /* on the heap */
    size_t size, capacity, header_size;
    size_t line_start; /* where the unfinished line begins in `reply` */
    bool skipping;     /* that line is not one to keep */
    bool enough;       /* on_line ended the call */
    const char *refusal;
    char detail[CURL_ERROR_SIZE];
} Transfer;

CURLM *transfer_new_multi(long idle_connections);

/* Clears the call's outcome. The transfer and its reply live as long as the current arena. */
Transfer *transfer_new(HttpCall *call, atomic_size_t *budget);

/* Sets up a handle that is new or reset. On false the call has its error, and transfer_end() is still due. */
bool transfer_begin(Transfer *transfer, CURL *curl);

/* Fills in the outcome. An error that the call already has is kept. The handle must have left its multi. */
void transfer_end(Transfer *transfer, CURLcode result);
