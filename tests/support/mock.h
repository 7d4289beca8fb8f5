/* A scripted HTTP server on loopback. The nth request gets the nth reply, and waits until there is one. */
#pragma once

#include "certs/certs.h"
#include "kube/client/client.h"
#include "tests/support/fixture.h"

typedef struct MockRequest {
    const char *method, *target, *body; /* the target is the path and query, as sent */
    Pairs headers;
    int connection; /* counts from 1 */
    bool has_certificate;
} MockRequest;

typedef enum MockEnding { MOCK_COMPLETE, MOCK_STAY_OPEN, MOCK_BREAK_OFF } MockEnding;

typedef struct MockReply {
    int status; /* 200 */
    const char *body;
    Pair header;
    size_t chunk_size; /* sends the body in pieces of this size */
    MockEnding ending;
    bool silent; /* sends nothing at all */
} MockReply;

typedef struct Mock Mock;

/* It stops when the current arena is freed. With TLS, its certificate is for 127.0.0.1 and mock.test. */
Mock *mock_start(void);
Mock *mock_start_tls(void);

const char *mock_url(const Mock *mock, const char *path);
const char *mock_ca(const Mock *mock);
KeyPair mock_pair(const Mock *mock); /* signed by that CA; a client may present it */

/* A client of this server, closed with the current arena. `user` is that entry of its kubeconfig, as in "token: t". */
Client *mock_client(const Mock *mock, const char *user);

void mock_add_reply(Mock *mock, MockReply reply); /* copies it */
#define mock_reply(mock, ...) mock_add_reply(mock, (MockReply){__VA_ARGS__})

size_t mock_count(Mock *mock);                      /* of the requests so far */
MockRequest mock_request(Mock *mock, size_t index); /* waits for it */
