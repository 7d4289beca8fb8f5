/* The limits on time, at their real lengths. They take next to no CPU, so they run beside all other trials. */
#include <poll.h>

#include "kube/client/credentials.h"
#include "tests/limits/trials.h"
#include "tests/support/served.h"

#define EXEC_VERSION "client.authentication.k8s.io/v1"

bool plugin_answers(size_t size, size_t seconds, Error *err)
{
    static const char answer[] =
        "{\"apiVersion\":\"" EXEC_VERSION "\",\"kind\":\"ExecCredential\",\"status\":{\"token\":\"t\"}}";
    const char *output = scratch_file("output", "%s%s", answer, repeated(" ", size - strlen(answer)));
    const Access access = {
        "https://a.test",
        .plugin = {.present = true,
                   .command = scratch_file("plugin", "#!/bin/sh\ncat '%s'\nexec sleep %zu\n", output, seconds),
                   .api_version = EXEC_VERSION}};

    return credentials_read(&access, NULL, &(Credentials){0}, err);
}

static bool as_run_of_a_plugin(const char *text, Error *err)
{
    return plugin_answers(KIB, number_in(text), err);
}

static bool as_retries(const char *text, Error *err)
{
    Mock *api = mock_start();
    Outside *outside = client_outside(mock_client(api, ""));
    HttpCall call = {.url = "/", .timeout = HOUR};

    for (size_t i = 0; i < number_in(text); i++)
        mock_reply(api, .status = 429, .header = {"Retry-After", "1"});
    mock_reply(api, .body = "{}");
    outside->call_api(outside, &call);
    return http_ok(&call) || failed(err, "given up after %zu", mock_count(api) - 1);
}

/* The close is waited for, and must not have come early. A busy machine can only make it late. */
static bool closes_after(int socket, Millis began, const char *seconds, Error *err)
{
    const Millis limit = (Millis)number_in(seconds) * SECOND;

    assert_int_equal(poll(&(struct pollfd){socket, POLLRDHUP}, 1, (int)(limit + 20 * SECOND)), 1);
    Millis lasted = clock_steady() - began;

    /* The servers count in whole seconds. */
    return lasted >= limit - SECOND || failed(err, "it is closed after %s", duration_format(lasted));
}

static bool as_idle_connection(const char *text, Error *err)
{
    void *state = NULL;
    curl_socket_t idle;

    served_begin(&state);
    Millis began = clock_steady();

    curl_easy_getinfo(connect_by_hand(), CURLINFO_ACTIVESOCKET, &idle);
    bool in_time = closes_after(idle, began, text, err);

    served_end(&state);
    return in_time;
}

static bool as_silent_handshake(const char *text, Error *err)
{
    void *state = NULL;

    served_begin(&state);
    Millis began = clock_steady();
    bool in_time = closes_after(connect_to_loopback(served.port), began, text, err);

    served_end(&state);
    return in_time;
}

static bool as_idle_plain_connection(const char *text, Error *err)
{
    Probes *probes = probes_start(&(ProbeOptions){"127.0.0.1:0"}, NULL);
    Millis began = clock_steady();
    bool in_time = closes_after(connect_to_loopback(probes_port(probes)), began, text, err);

    probes_stop(probes);
    return in_time;
}

// clang-format off
const Trial wait_trials[] = {
    {"wait: a credential plugin", as_run_of_a_plugin, "$", 115, .past = 125, .complaint = "did not end within 2m"},
    {"wait: Retry-After", as_retries, "$", 10, .complaint = "given up after 10"},
    {"wait: an idle connection", as_idle_connection, "$", 120},
    {"wait: a handshake", as_silent_handshake, "$", 3},
    {"wait: an idle connection to the plain port", as_idle_plain_connection, "$", 10},
    {0},
};
// clang-format on
