/* A webhook over real TLS on loopback, with scripted stand-ins for the API server and object storage. */
#pragma once

#include "tests/support/mock.h"
#include "tests/support/reviews.h"
#include "tests/support/wire.h"

#define PATIENCE (60 * SECOND)

typedef struct Served {
    WebhookOptions options;
    Webhook *webhook;
    int port;
    KeyPair authority;
    Mock *api, *storage;
} Served;
extern Served served;

#define SERVED_TEST(function) cmocka_unit_test_setup_teardown(function, served_begin, served_end)
int served_begin(void **state);
int served_end(void **state);

void serve_new_certificate(void); /* from a new CA */
void restart_webhook(void);       /* with the options as they are now */

HttpCall call_for(const char *path, const char *body); /* a GET if there is no body */
HttpCall post_to(const char *path, const char *body);  /* makes that call */
Outcome answer_of(HttpCall call);

CURL *connect_with(long versions, const char *authority); /* NULL if the handshake fails */
CURL *connect_by_hand(void);

const char *scale_in_review(void); /* one that is refused */
void assert_still_judges(void);
void assert_rejected(HttpCall call, int status, const char *cause);
