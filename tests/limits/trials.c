/* What the trials of several tables need. */
#include "tests/limits/trials.h"

#include <netinet/in.h>

#include "base/log.h"

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
}

int listen_on_loopback(int *port)
{
    struct sockaddr_in address = loopback(0);
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, SOMAXCONN), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    *port = ntohs(address.sin_port);
    return listener;
}

int connect_to_loopback(int port)
{
    struct sockaddr_in address = loopback(port);
    int caller = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(connect(caller, (struct sockaddr *)&address, sizeof address), 0);
    return caller;
}

const char *kubeconfig_for(const char *server)
{
    return scratch_file("config",
                        "{current-context: a, contexts: [{name: a, context: {cluster: a, namespace: db}}],"
                        " clusters: [{name: a, cluster: {server: '%s'}}]}",
                        server);
}

void set_owners_latch(HttpBatch *batch)
{
    latch_set(batch->owner);
}

void watch_the_log(void)
{
    log_capture();
    log_configure(LOG_LEVEL_WARN, LOG_FORMAT_TEXT);
}

bool nothing_is_logged(Error *err)
{
    return text_empty(log_captured()) || failed(err, "%s", log_captured());
}
