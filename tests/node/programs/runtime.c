/*
 * stand-in-runtime EMPTY_FOLDER OPTION... -- COMMAND...
 * Runs the command as process 1 of a container whose root holds only what the options mount, and exits as it does.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/node/channel.h"

enum { CANNOT_START = 128 };

typedef struct Setup {
    const char *user, *group, *folder;
    bool read_only_root;
} Setup;

static void require(bool worked, const char *doing, const char *what)
{
    if (worked)
        return;
    fprintf(stderr, "stand-in-runtime: cannot %s %s: %s\n", doing, what, strerror(errno));
    _exit(CANNOT_START);
}

/* A user namespace may not drop the flags that a mount came with. */
static void make_read_only(const char *path)
{
    struct statvfs now;

    require(statvfs(path, &now) == 0, "examine", path);
    unsigned long kept = now.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
    require(mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, NULL) == 0, "protect", path);
}

/* The current folder is the new root. Returns the target's path from there. */
static const char *mount_into_root(const char *source, char *target)
{
    struct stat status;

    target += strspn(target, "/");
    for (char *slash = target; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(target, 0755);
    }
    require(stat(source, &status) == 0, "find", source);
    if (S_ISDIR(status.st_mode))
        mkdir(target, 0755);
    else
        mknod(target, S_IFREG | 0644, 0);
    require(mount(source, target, NULL, MS_BIND | MS_REC, NULL) == 0, "mount", target);
    return target;
}

static void mount_writable(Setup *setup, char **values)
{
    (void)setup;
    mount_into_root(values[0], values[1]);
}

static void mount_read_only(Setup *setup, char **values)
{
    (void)setup;
    make_read_only(mount_into_root(values[0], values[1]));
}

static void set_hostname(Setup *setup, char **values)
{
    (void)setup;
    require(sethostname(values[0], strlen(values[0])) == 0, "take the name", values[0]);
}

static void join_network(Setup *setup, char **values)
{
    (void)setup;
    require(setns(open(values[0], O_RDONLY | O_CLOEXEC), CLONE_NEWNET) == 0, "join", values[0]);
}

static void set_user(Setup *setup, char **values)
{
    setup->user = values[0];
    setup->group = values[1];
}

static void set_folder(Setup *setup, char **values)
{
    setup->folder = values[0];
}

static void set_read_only_root(Setup *setup, char **values)
{
    (void)values;
    setup->read_only_root = true;
}

static const struct {
    const char *name;
    int values;
    void (*apply)(Setup *setup, char **values);
} options[] = {
    {"--writable", 2, mount_writable}, {"--read-only", 2, mount_read_only},
    {"--hostname", 1, set_hostname},   {"--network", 1, join_network},
    {"--user", 2, set_user},           {"--read-only-root", 0, set_read_only_root},
    {"--work-in", 1, set_folder},
};

/* Returns the command. */
static char **apply_options(Setup *setup, char **words)
{
    while (strcmp(*words, "--") != 0) {
        size_t i = 0;

        while (i < COUNT(options) && strcmp(options[i].name, *words) != 0)
            i++;
        require(i < COUNT(options), "understand", *words);
        options[i].apply(setup, words + 1);
        words += 1 + options[i].values;
    }
    return words + 1;
}

static void write_setting(const char *path, const char *first, const char *rest)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);

    require(file >= 0 && dprintf(file, "%s%s", first, rest) > 0, "write", path);
    close(file);
}

/* The sandbox has one user. In a user namespace of its own it gets another number, and any but 0 loses all rights. */
static void become(const Setup *setup)
{
    require(unshare(CLONE_NEWUSER) == 0, "become", setup->user);
    write_setting("/proc/self/setgroups", "deny", "");
    write_setting("/proc/self/uid_map", setup->user, " 0 1");
    write_setting("/proc/self/gid_map", setup->group, " 0 1");
}

/* Not the host's /dev, since the termination log is mounted there. */
static void make_devices(void)
{
    char devices[][16] = {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"};
    static const char *const links[][2] = {
        {"/proc/self/fd", "dev/fd"}, {"fd/0", "dev/stdin"}, {"fd/1", "dev/stdout"}, {"fd/2", "dev/stderr"}};

    for (size_t i = 0; i < COUNT(devices); i++)
        mount_into_root(devices[i], devices[i]);
    for (size_t i = 0; i < COUNT(links); i++)
        require(symlink(links[i][0], links[i][1]) == 0, "link", links[i][1]);
}

/* What systemd gives a service, and a runtime that sets no limit of its own hands on. */
static void limit_open_files(void)
{
    struct rlimit files;

    require(getrlimit(RLIMIT_NOFILE, &files) == 0, "read", "the limit of open files");
    files.rlim_cur = LEAST(files.rlim_max, 1024);
    require(setrlimit(RLIMIT_NOFILE, &files) == 0, "set", "the limit of open files");
}

static _Noreturn void run_container(const char *root, char **words)
{
    Setup setup = {.user = "0", .group = "0", .folder = "/"};
    sigset_t none;

    require(unshare(CLONE_NEWNS | CLONE_NEWUTS) == 0, "make", "namespaces");
    require(mount("root", root, "tmpfs", 0, "mode=755") == 0 && chdir(root) == 0, "mount", root);
    require(mkdir("proc", 0755) == 0 && mount("proc", "proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0,
            "mount", "/proc");
    mkdir("tmp", 0777);
    make_devices();
    char **command = apply_options(&setup, words);

    require(syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 && chdir("/") == 0, "enter", root);
    mkdir(setup.folder, 0755);
    require(chdir(setup.folder) == 0, "enter", setup.folder);
    if (setup.read_only_root)
        make_read_only("/");
    become(&setup);
    limit_open_files();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(command[0], command);
    require(false, "run", command[0]);
    abort();
}

static const char *read_about(pid_t process, const char *name, char *text, size_t size)
{
    snprintf(text, size, "/proc/%d/%s", process, name);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? 0 : read(file, text, size - 1);

    if (file >= 0)
        close(file);
    text[MOST(got, 0)] = '\0';
    return text;
}

static bool has_sigterm(const char *status, const char *label)
{
    const char *line = strstr(status, label);

    return !line || (strtoull(line + strlen(label), NULL, 16) >> (SIGTERM - 1) & 1) != 0;
}

/* Process 1 loses a SIGTERM that comes before it is ready for one, which on a busy machine may take a while. */
static bool heeds_sigterm(pid_t process)
{
    char text[8 * KIB];
    const char *status = read_about(process, "status", text, sizeof text);

    if (has_sigterm(status, "SigBlk:") || has_sigterm(status, "SigCgt:"))
        return true;

    /* The signals that sigwait() waits for do not show as blocked. Where that cannot be seen, it is assumed. */
    const char *call = read_about(process, "syscall", text, sizeof text);
    return !*call || strtol(call, NULL, 10) == SYS_rt_sigtimedwait;
}

int main(int argc, char **argv)
{
    sigset_t signals;
    int status = 0;

    if (argc < 4) {
        fputs("usage: stand-in-runtime EMPTY_FOLDER OPTION... -- COMMAND...\n", stderr);
        return CANNOT_START;
    }
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, RUNTIME_KILL_SIGNAL);
    sigaddset(&signals, RUNTIME_FREEZE_SIGNAL);
    sigaddset(&signals, SIGCONT);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    int starting[2];
    require(unshare(CLONE_NEWPID) == 0 && pipe2(starting, O_CLOEXEC) == 0, "make", "namespaces");
    pid_t container = fork();
    require(container >= 0, "start", "a process");
    if (container == 0)
        run_container(argv[1], argv + 2);
    close(starting[1]);
    require(read(starting[0], &status, 1) == 0, "wait for", "the command");

    bool owed_sigterm = false;
    while (waitpid(container, &status, WNOHANG) == 0) {
        int caught = sigtimedwait(&signals, NULL, owed_sigterm ? &(struct timespec){.tv_nsec = 50000000} : NULL);

        if (caught == RUNTIME_KILL_SIGNAL)
            kill(container, SIGKILL);
        if (caught == RUNTIME_FREEZE_SIGNAL || caught == SIGCONT)
            kill(container, caught == SIGCONT ? SIGCONT : SIGSTOP);
        owed_sigterm |= caught == SIGTERM;
        if (owed_sigterm && heeds_sigterm(container))
            owed_sigterm = kill(container, SIGTERM) != 0;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
