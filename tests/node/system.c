#include "tests/node/system.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "tests/node/channel.h"

void give_up(const char *doing, const char *what)
{
    log_error("cannot %s %s: %s", doing, what, strerror(errno));
    _exit(1);
}

void make_folders(const char *path)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        if (mkdir(text_slice(path, (size_t)(end - path)), 0777) != 0 && errno != EEXIST)
            give_up("make", path);
    }
}

static void write_with(const char *path, int flags, const char *bytes, size_t size, unsigned mode)
{
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, mode);

    if (file < 0 || write(file, bytes, size) != (ssize_t)size)
        give_up("write", path);
    close(file);
}

void write_file(const char *path, const char *bytes, size_t size, unsigned mode)
{
    make_folders(text_slice(path, (size_t)(strrchr(path, '/') - path)));
    write_with(path, O_TRUNC, bytes, size, mode);
}

void append_line(const char *path, const char *line)
{
    write_with(path, O_APPEND, text_format("%s\n", line), strlen(line) + 1, 0644);
}

static int remove_below_top(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type;
    if (place->level > 0)
        remove(path);
    return 0;
}

void empty_folder(const char *path)
{
    nftw(path, remove_below_top, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void remove_folder(const char *path)
{
    empty_folder(path);
    rmdir(path);
}

static gid_t sharing_group; /* nftw() hands no context on */
static mode_t sharing_mode;

static int share_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)place;
    if (type != FTW_SL && lchown(path, (uid_t)-1, sharing_group) == 0)
        chmod(path, status->st_mode | sharing_mode | (type == FTW_D ? S_ISGID | 0110 : 0));
    return 0;
}

void share_folder(const char *path, gid_t group, bool writable)
{
    sharing_group = group;
    sharing_mode = writable ? 0660 : 0440;
    nftw(path, share_one, 16, FTW_PHYS | FTW_MOUNT);
}

static char **terminated_array(Texts texts)
{
    char **array = NEW_ARRAY(char *, texts.count + 1);

    for (size_t i = 0; i < texts.count; i++)
        array[i] = text_copy(texts.items[i]);
    return array;
}

pid_t start_program(Texts arguments, const Texts *environment, const char *log, int channel)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    pid_t pid = 0;

    posix_spawn_file_actions_init(&files);
    if (channel >= 0)
        posix_spawn_file_actions_adddup2(&files, channel, CHANNEL_FD);
    if (log) {
        posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_APPEND, 0666);
        posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    }

    /* The signals that the node blocks or ignores must not stay so in a container. */
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    char **argv = terminated_array(arguments);
    errno =
        posix_spawnp(&pid, argv[0], &files, &attributes, argv, environment ? terminated_array(*environment) : environ);
    if (errno != 0)
        give_up("start", argv[0]);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return pid;
}

void copy_folder(const char *from, const char *to)
{
    Texts command = text_split("cp -aT", ' ');
    int status = 0;

    PUSH(command, from);
    PUSH(command, to);
    if (waitpid(start_program(command, NULL, NULL, -1), &status, 0) < 0 || status != 0)
        give_up("copy", from);
}

struct sockaddr_in socket_address(const char *ip, int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};

    inet_pton(AF_INET, ip, &address.sin_addr);
    return address;
}

int bound_socket(int type, const char *ip, int port)
{
    struct sockaddr_in address = socket_address(ip, port);
    int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0), on = 1;

    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && (type != SOCK_STREAM || listen(fd, 512) == 0))
        return fd;
    close(fd);
    return -1;
}

int connect_to(const char *ip, int port)
{
    struct sockaddr_in address = socket_address(ip, port);
    struct timeval patience = {.tv_sec = 3};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}
