/* The baseline: tidegate's server and TLS settings, with a handler that reads the body and answers a constant. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "webhook/server/daemon.h"
#include "webhook/server/tls.h"

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *data, size_t *size, void **state)
{
    static const char answer[] = "{\"apiVersion\":\"admission.k8s.io/v1\",\"kind\":\"AdmissionReview\","
                                 "\"response\":{\"uid\":\"00000000-0000-0000-0000-000000000000\",\"allowed\":true}}";

    (void)context, (void)path, (void)method, (void)version, (void)data;
    if (*state && *size == 0)
        return daemon_reply(connection, (Reply){MHD_HTTP_OK, "application/json", answer});
    *state = connection;
    *size = 0;
    return MHD_YES;
}

int main(int argc, char **argv)
{
    ARENA_SCOPE();
    Buf certificate = {0}, key = {0};
    Error err = {"usage: null-webhook ADDRESS THREADS CERTIFICATE_FILE KEY_FILE"};
    uint64_t threads;
    int port;

    if (argc == 5 && text_to_uint(argv[2], 64, &threads) && file_read(argv[3], MIB, &certificate, &err) &&
        file_read(argv[4], MIB, &key, &err)) {
        const struct MHD_OptionItem settings[] = {
            {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
            {MHD_OPTION_HTTPS_MEM_CERT, 0, certificate.data},
            {MHD_OPTION_HTTPS_MEM_KEY, 0, key.data},
            {threads > 1 ? MHD_OPTION_THREAD_POOL_SIZE : MHD_OPTION_END, (intptr_t)threads, NULL},
            {MHD_OPTION_END, 0, NULL},
        };

        if (daemon_start(
                &(DaemonOptions){.listen = argv[1], .flags = MHD_USE_TLS, .handler = handle, .options = settings},
                &port, &err))
            pause();
    }
    fprintf(stderr, "null-webhook: %s\n", err.message);
    return EXIT_FAILURE;
}
