/* Files, programs and sockets. What cannot fail in a working sandbox ends the node, with the cause. */
#pragma once

#include <netinet/in.h>

#include "base/text.h"

_Noreturn void give_up(const char *doing, const char *what); /* reads errno */

void make_folders(const char *path);
void write_file(const char *path, const char *bytes, size_t size, unsigned mode); /* makes its folder too */
void share_folder(const char *path, gid_t group, bool writable);                  /* what fsGroup does to a volume */
void copy_folder(const char *from, const char *to);
void empty_folder(const char *path);
void remove_folder(const char *path);
void append_line(const char *path, const char *line);

/*
 * Starts a program, with its output appended to `log` and `channel` as its CHANNEL_FD.
 * NULL and -1 leave the node's own environment and output, and no channel.
 */
pid_t start_program(Texts arguments, const Texts *environment, const char *log, int channel);

struct sockaddr_in socket_address(const char *ip, int port);
int bound_socket(int type, const char *ip, int port); /* a stream listens too; -1 if the address is taken */
int connect_to(const char *ip, int port);             /* -1 when it is refused */
