/* The kubelet's route for the logs of containers, which the API server calls for pods/log. */
#include <stdlib.h>

#include "base/file.h"
#include "tests/node/channel.h"
#include "tests/node/node.h"
#include "tests/node/serving.h"

static const char *content_of(const char *path)
{
    Buf content = {0};

    return file_read(path, 64 * MIB, &content, NULL) ? buf_text(&content) : NULL;
}

static Response handle(void *folder, const Request *request)
{
    Texts parts = text_split(text_after(request->path, "/containerLogs/"), '/');
    const char *tail = MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, "tailLines");
    const char *log =
        parts.count == 3 ? content_of(text_format("%s/logs/%s.log", (char *)folder, texts_join(parts, "_"))) : NULL;

    if (!log)
        return (Response){404, "text/plain", "there is no such log\n"};
    const char *start = tail ? log + strlen(log) : log;
    for (long lines = tail ? strtol(tail, NULL, 10) : 0; start > log && (start[-1] != '\n' || lines-- > 0);)
        start--;
    return (Response){200, "text/plain", start};
}

void logs_serve(Listener *listener, const char *folder)
{
    *listener = (Listener){handle, (void *)folder,
                           .tls = {.certificate = content_of(text_format("%s/api.crt", folder)),
                                   .key = content_of(text_format("%s/api.key", folder))}};
    listener->tls.ca = listener->tls.certificate;
    listener_open(listener, "0.0.0.0", STREAMS_PORT, MHD_USE_EPOLL_INTERNAL_THREAD);
}
