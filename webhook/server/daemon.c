#include "webhook/server/daemon.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"

/* -1 with errno set on failure. */
static int listen_at(const struct addrinfo *address)
{
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const int on = 1, off = 0;

    if (descriptor < 0)
        return -1;
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (address->ai_family == AF_INET6)
        setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(descriptor, address->ai_addr, address->ai_addrlen) == 0 && listen(descriptor, SOMAXCONN) == 0)
        return descriptor;
    int cause = errno;
    close(descriptor);
    errno = cause;
    return -1;
}

static bool listen_on(const char *host, const char *port, int *out, Error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses;
    int code = getaddrinfo(host, port, &hints, &addresses);

    if (code != 0)
        return failed(err, "%s", gai_strerror(code));
    *out = -1;
    for (const struct addrinfo *address = addresses; address && *out < 0; address = address->ai_next)
        *out = listen_at(address);
    if (*out < 0)
        error_set(err, "%m");
    freeaddrinfo(addresses);
    return *out >= 0;
}

static bool open_listener(const char *address, int *out, Error *err)
{
    const char *colon = strrchr(address, ':');
    uint64_t port;

    if (!colon || !text_to_uint(colon + 1, UINT16_MAX, &port))
        return failed(err, "it must be host:port, [host]:port or :port");
    size_t size = (size_t)(colon - address), brackets = size >= 2 && *address == '[' && colon[-1] == ']';
    const char *host = text_slice(address + brackets, size - 2 * brackets);
    if (*host)
        return listen_on(host, colon + 1, out, err);
    /* One IPv6 socket serves both families, where the node has IPv6. */
    return listen_on("::", colon + 1, out, err) || listen_on("0.0.0.0", colon + 1, out, err);
}

static int port_of(int descriptor)
{
    struct sockaddr_in6 address = {0}; /* the port is at the same place in both families */
    socklen_t size = sizeof address;

    getsockname(descriptor, (struct sockaddr *)&address, &size);
    return ntohs(address.sin6_port);
}

/* Mostly clients that hang up, which is not worth an operator's attention. */
static PRINTF_LIKE(2, 0) void log_from_library(void *context, const char *format, va_list arguments)
{
    char line[256];

    (void)context;
    vsnprintf(line, sizeof line, format, arguments);
    log_debug("libmicrohttpd: %.*s", (int)strcspn(line, "\n"), line);
}

struct MHD_Daemon *daemon_start(const DaemonOptions *options, int *port, Error *err)
{
    ARENA_SCOPE();
    const char *address = text_or(options->listen, "");
    int listener;

    if (!open_listener(address, &listener, err)) {
        error_wrap(err, "cannot listen on \"%s\"", address);
        return NULL;
    }
    *port = port_of(listener);
    struct MHD_Daemon *daemon = MHD_start_daemon(
        options->flags | MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC | MHD_USE_ERROR_LOG, 0, options->accepts,
        options->context, options->handler, options->context, MHD_OPTION_EXTERNAL_LOGGER, log_from_library, NULL,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_ARRAY, options->options, MHD_OPTION_END);
    if (!daemon)
        error_set(err, "cannot start a server on \"%s\"; the debug log has libmicrohttpd's reason", address);
    return daemon;
}

enum MHD_Result daemon_reply(struct MHD_Connection *connection, Reply reply)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(reply.body), (void *)reply.body, MHD_RESPMEM_MUST_COPY);

    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.content_type);
    if (reply.allow)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, reply.allow);
    if (reply.close)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    enum MHD_Result queued = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return queued;
}
