/* Blocking calls. They run on a multi handle of the thread's own, because only that can be woken to cancel one. */
#include <stdlib.h>

#include "base/http/transfer.h"

enum { IDLE_CONNECTIONS = 4 };

typedef struct Handles {
    CURLM *multi;
    CURL *curl;
} Handles;

static pthread_key_t idle_handles;

static void free_handles(void *argument)
{
    Handles *handles = argument;

    if (!handles)
        return;
    curl_easy_cleanup(handles->curl);
    curl_multi_cleanup(handles->multi);
    free(handles);
}

static void make_key(void)
{
    pthread_key_create(&idle_handles, free_handles);
}

/* The thread holds none while they are in use, so a call made from on_line gets its own. */
static Handles *borrow_handles(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_key);
    Handles *handles = pthread_getspecific(idle_handles);
    pthread_setspecific(idle_handles, NULL);
    if (!handles) {
        handles = heap_alloc(sizeof *handles);
        handles->multi = transfer_new_multi(IDLE_CONNECTIONS);
        handles->curl = curl_easy_init();
    }
    return handles;
}

static void return_handles(Handles **handles)
{
    curl_easy_reset((*handles)->curl);
    free_handles(pthread_getspecific(idle_handles));
    pthread_setspecific(idle_handles, *handles);
}

static CURLcode run(CURLM *multi, HttpCall *call)
{
    while (!latch_is_set(call->cancel)) {
        struct curl_waitfd cancel = {.fd = latch_descriptor(call->cancel), .events = CURL_WAIT_POLLIN};
        int count;

        if (curl_multi_perform(multi, &count) != CURLM_OK)
            return CURLE_FAILED_INIT;
        const CURLMsg *message = curl_multi_info_read(multi, &count);
        if (message)
            return message->data.result;
        if (curl_multi_poll(multi, &cancel, call->cancel ? 1 : 0, (int)MINUTE, NULL) != CURLM_OK)
            return CURLE_FAILED_INIT;
    }
    error_set(&call->error, "cancelled");
    return CURLE_ABORTED_BY_CALLBACK;
}

void http_do(HttpCall *call)
{
    scoped(return_handles) Handles *handles = borrow_handles();
    Transfer *transfer = transfer_new(call, NULL);
    CURLcode result = CURLE_FAILED_INIT;

    if (transfer_begin(transfer, handles->curl) && curl_multi_add_handle(handles->multi, handles->curl) == CURLM_OK) {
        result = run(handles->multi, call);
        curl_multi_remove_handle(handles->multi, handles->curl);
    }
    transfer_end(transfer, result);
}
