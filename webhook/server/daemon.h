/* What the two servers share: the listening socket, libmicrohttpd's start, and replies. */
#pragma once

#include <microhttpd.h>

#include "base/error.h"

typedef struct DaemonOptions {
    const char *listen;
    unsigned flags; /* besides epoll on threads of its own */
    MHD_AcceptPolicyCallback accepts;
    MHD_AccessHandlerCallback handler;
    void *context;
    const struct MHD_OptionItem *options; /* ends with MHD_OPTION_END */
} DaemonOptions;

struct MHD_Daemon *daemon_start(const DaemonOptions *options, int *port, Error *err); /* NULL on failure */

#define PLAIN_TEXT "text/plain; charset=utf-8"

typedef struct Reply {
    unsigned status;
    const char *content_type, *body; /* the body is copied */
    const char *allow;               /* the methods, with a 405 */
    bool close;
} Reply;

enum MHD_Result daemon_reply(struct MHD_Connection *connection, Reply reply);
