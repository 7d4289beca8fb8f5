#include "tests/node/spoil.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/text.h"

#define HEAD "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close\r\n"

static bool send_text(int socket, const char *text, size_t size)
{
    while (size > 0 && poll(&(struct pollfd){.fd = socket, .events = POLLOUT}, 1, (int)MINUTE) == 1) {
        ssize_t sent = send(socket, text, size, MSG_NOSIGNAL | MSG_DONTWAIT);

        if (sent < 0 && errno != EAGAIN)
            return false;
        text += MOST(sent, 0);
        size -= (size_t)MOST(sent, 0);
    }
    return size == 0;
}

static void send_part(int socket, const char *body, size_t length, size_t part)
{
    const char *head = text_format(HEAD "Content-Length: %zu\r\n\r\n", length);

    if (send_text(socket, head, strlen(head)))
        send_text(socket, body, part);
}

static void send_gigabyte(int socket)
{
    static const char head[] = HEAD "\r\n[";
    char block[64 * KIB];
    bool heard = send_text(socket, head, strlen(head));

    for (size_t i = 0; i < sizeof block; i++)
        block[i] = "0,"[i % 2];
    for (size_t sent = 0; heard && sent < 1024 * MIB; sent += sizeof block)
        heard = send_text(socket, block, sizeof block);
}

void spoil_reply(int socket, Spoiling how, const char *body)
{
    static const char garbage[] = "\xff\xfe\x00{\"\x1b[2J%s%n\r\n</\x80\x00";

    if (how == SPOIL_SILENCE)
        poll(&(struct pollfd){.fd = socket, .events = POLLRDHUP}, 1, -1);
    else if (how == SPOIL_GARBAGE)
        send_part(socket, garbage, sizeof garbage, sizeof garbage);
    else if (how == SPOIL_HALF_REPLY)
        send_part(socket, body, MOST(strlen(body), 1), strlen(body) / 2);
    else if (how == SPOIL_GIGABYTE)
        send_gigabyte(socket);
}
