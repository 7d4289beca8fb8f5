#include "tests/support/wire.h"

#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "tests/support/test.h"

#define PATIENCE MINUTE

static void release_curl(void *curl)
{
    curl_easy_cleanup(curl);
}

CURL *wire_open(const char *host, int port, long versions, const char *authority)
{
    CURL *curl = curl_easy_init();

    arena_defer(release_curl, curl);
    curl_easy_setopt(curl, CURLOPT_URL, text_format("https://%s:%d", host, port));
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)PATIENCE);
    curl_easy_setopt(curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, versions);
    curl_easy_setopt(curl, CURLOPT_SSL_CIPHER_LIST, "DEFAULT:@SECLEVEL=0");
    curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, authority ? 1L : 0L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, authority ? 2L : 0L);
    if (authority)
        curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB,
                         (&(struct curl_blob){(void *)authority, strlen(authority), CURL_BLOB_COPY}));
    return curl_easy_perform(curl) == CURLE_OK ? curl : NULL;
}

static void await_socket(CURL *wire, short events)
{
    struct pollfd socket = {.events = events};

    curl_easy_getinfo(wire, CURLINFO_ACTIVESOCKET, &socket.fd);
    assert_int_equal(poll(&socket, 1, PATIENCE), 1);
}

bool wire_try_send(CURL *wire, const char *text)
{
    for (size_t left = strlen(text), sent = 0; left > 0; text += sent, left -= sent) {
        CURLcode code = curl_easy_send(wire, text, left, &sent);

        if (code == CURLE_AGAIN)
            await_socket(wire, POLLOUT);
        else if (code != CURLE_OK)
            return false;
    }
    return true;
}

void wire_send(CURL *wire, const char *text)
{
    assert_true(wire_try_send(wire, text));
}

const char *wire_receive_until(CURL *wire, const char *part)
{
    Buf reply = {0};
    char piece[4096];

    for (size_t size; !text_contains(buf_text(&reply), part); buf_add_bytes(&reply, piece, size)) {
        CURLcode code = curl_easy_recv(wire, piece, sizeof piece, &size);

        if (code == CURLE_AGAIN)
            await_socket(wire, POLLIN);
        else if (code != CURLE_OK || size == 0)
            fail_msg("the connection ended without \"%s\": %s", part, buf_text(&reply));
    }
    return buf_text(&reply);
}

const char *review_head(size_t length)
{
    return text_format("POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: %zu\r\n\r\n", length);
}
