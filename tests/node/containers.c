/* The life of a container: pulling, starting, ending, backing off. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "tests/model/model.h"
#include "tests/node/channel.h"
#include "tests/node/node.h"
#include "tests/node/system.h"

enum { KILLED = 128 + SIGKILL };

#define FIRST_BACK_OFF (10 * SECOND)
#define LONGEST_BACK_OFF (8 * FIRST_BACK_OFF)
#define FORGIVEN_AFTER (10 * MINUTE)

int container_speedup(const NodeContainer *container)
{
    return container->image && container->image->is_real ? 1 : KUBELET_SPEEDUP;
}

static void wait_as(NodePod *pod, NodeContainer *container, const char *reason, const char *message)
{
    pod->status_stale |= !text_equal(reason, container->waiting_reason);
    container->waiting_reason = reason;
    set_text(pod, &container->waiting_message, message);
}

/* The sandbox and the harness read this file, and fail if it exists. */
static void report_crash(Kubelet *kubelet, const NodePod *pod, const NodeContainer *container, const char *what)
{
    if (container->image && container->image->is_product)
        append_line(text_format("%s/crashes", kubelet->world.folder),
                    text_format("container %s of %s %s", container->name, pod->key, what));
}

static bool restarts(const NodePod *pod, const NodeContainer *container)
{
    Json policy = json_get(pod->spec, "restartPolicy");

    if (container->role == ROLE_SIDECAR)
        return true;
    if (container->life.exit_code != 0)
        return !json_is(policy, "Never");
    return container->role == ROLE_MAIN && json_is(policy, "Always");
}

/* The end of the file, but nothing before `start`. */
static const char *tail_of(const char *path, off_t start, size_t limit)
{
    char *text = arena_alloc(limit + 1);
    int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return "";
    off_t size = lseek(file, 0, SEEK_END);
    if (pread(file, text, limit, MOST(start, size - (off_t)limit)) < 0)
        give_up("read", path);
    close(file);
    return text;
}

static const char *termination_message(const Kubelet *kubelet, const NodePod *pod, const NodeContainer *container)
{
    const char *written = tail_of(termination_log_path(pod, container), 0, 4 * KIB);

    if (*written || container->life.exit_code == 0 ||
        !json_is(json_get(container->spec, "terminationMessagePolicy"), "FallbackToLogsOnError"))
        return written;
    return tail_of(container_log_path(kubelet, pod, container), container->life.log_start, 2 * KIB);
}

static void ended(Kubelet *kubelet, NodePod *pod, NodeContainer *container, int exit_code)
{
    log_info("%s: %s exited with %d", pod->key, container->name, exit_code);
    if (!container->killed && (exit_code > 128 || exit_code == SANITIZER_EXIT_CODE))
        report_crash(kubelet, pod, container, text_format("crashed, with status %d", exit_code));
    if (container->server) {
        server_sync(container->server, (ServerFaults){.replies = pod->lost ? SPOIL_SILENCE : UNSPOILED});
        server_end(container->server, exit_code == 0);
    }
    if (!pod->lost) {
        server_free(container->server);
        container->server = NULL;
    }
    if (container->pid)
        close(container->channel);
    container->pid = 0;
    container->running = container->killed = container->frozen = false;
    container->kill_at = 0;
    container->life.ended_at = kubelet->now;
    container->life.exit_code = exit_code;
    set_text(pod, &container->life.message, termination_message(kubelet, pod, container));
    container->finished = !restarts(pod, container);
    pod->status_stale = true;

    /* The first restart comes at once. */
    if (kubelet->now - container->life.started_at > FORGIVEN_AFTER / container_speedup(container))
        container->failures = 0;
    Millis back_off = container->failures ? FIRST_BACK_OFF << LEAST(container->failures - 1, 10) : 0;
    container->retry_at = kubelet->now + LEAST(back_off, LONGEST_BACK_OFF) / container_speedup(container);
    container->failures++;
    wait_as(pod, container, back_off ? "CrashLoopBackOff" : NULL,
            back_off ? text_format("back-off restarting failed container=%s pod=%s", container->name, pod->name)
                     : NULL);
}

/* Beside real servers the model has no cluster, so its servers are not to be had. */
static bool image_pulls(const Kubelet *kubelet, const NodeContainer *container)
{
    const Image *image = container->image;

    if (image && kubelet->world.releases &&
        (image_is_modelled(image) || (image->is_real && access(program_path(&kubelet->world, container), X_OK) != 0)))
        return false;
    return model_image_pulls(container->reference) && !fault_holds(kubelet, FAULT_UNPULLABLE, container->reference);
}

void container_try_start(Kubelet *kubelet, NodePod *pod, NodeContainer *container)
{
    Error err;

    if (kubelet->now < container->retry_at)
        return;
    if (!image_pulls(kubelet, container)) {
        if (text_contains(container->waiting_reason, "ImagePull"))
            wait_as(pod, container, "ImagePullBackOff",
                    text_format("Back-off pulling image \"%s\"", container->reference));
        else
            wait_as(pod, container, "ErrImagePull",
                    text_format("failed to pull image \"%s\": not found", container->reference));
        container->retry_at = kubelet->now + FIRST_BACK_OFF / container_speedup(container);
        return;
    }

    struct stat log = {0};
    stat(container_log_path(kubelet, pod, container), &log);

    bool dies = container->image && fault_holds(kubelet, FAULT_CRASH_LOOP, pod->key);
    if (container->image && !dies && !container_launch(kubelet, pod, container, &err)) {
        wait_as(pod, container, "CreateContainerConfigError", err.message);
        container->retry_at = kubelet->now + FIRST_BACK_OFF / container_speedup(container);
        return;
    }
    container->restarts += container->life.started_at != 0;
    container->last_life = container->life;
    container->life = (Life){.started_at = kubelet->now, .log_start = log.st_size};
    container->running = pod->status_stale = true;
    probes_reset(container);
    if (dies || (!container->image && container->role == ROLE_INIT))
        ended(kubelet, pod, container, dies ? 1 : 0);
}

static void tell_server(NodeContainer *container, const cJSON *exit)
{
    const char *message = tree_print(exit);

    send(container->channel, message, strlen(message), MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Peers find a server only by the name that the cluster's DNS gives its Pod. */
static bool is_own_name(const NodePod *pod, const char *host)
{
    const char *own = text_format("%s.%s.%s.", pod->name, pod_field(pod, "spec.subdomain"), pod->namespace);
    const char *rest = text_after(text_format("%s.", host), own);

    return rest && (!*rest || text_equal(rest, "svc.") || text_equal(rest, "svc." CLUSTER_DOMAIN "."));
}

static void hear_server(Kubelet *kubelet, NodePod *pod, NodeContainer *container)
{
    ssize_t size = recv(container->channel, NULL, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC);
    Json message;

    if (size <= 0)
        return;
    char *text = arena_alloc((size_t)size + 1);
    if (recv(container->channel, text, (size_t)size, 0) != size || !json_check(text, (size_t)size, &message, NULL))
        return;

    const char *host = json_text(json_get(message, "host")), *data = json_text(json_get(message, "dataDir"));
    if (!is_own_name(pod, host)) {
        tell_server(container,
                    OBJ({"code", INT(1)}, {"reason", STRF("%s is advertised, but is not this Pod's name", host)}));
        return;
    }
    container->server =
        server_start(kubelet->database, (ServerStart){.image = container->image,
                                                      .version = image_tag(container->reference),
                                                      .ip = pod->ip,
                                                      .data_folder = data ? host_path(pod, container, data) : NULL,
                                                      .message = message});
}

static void reap(Kubelet *kubelet, NodePod *pod, NodeContainer *container, int options)
{
    int status;

    if (waitpid(container->pid, &status, options) == container->pid)
        ended(kubelet, pod, container, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

void container_observe(Kubelet *kubelet, NodePod *pod, NodeContainer *container)
{
    if (container->pid)
        reap(kubelet, pod, container, WNOHANG);
    if (!container->pid)
        return;
    if (fault_holds(kubelet, FAULT_CRASH_LOOP, pod->key)) {
        container_kill(kubelet, pod, container);
        return;
    }
    if (container->frozen != fault_holds(kubelet, FAULT_FREEZE, pod->key)) {
        container->frozen = !container->frozen;
        kill(container->pid, container->frozen ? RUNTIME_FREEZE_SIGNAL : SIGCONT);
    }
    if (container->kill_at && kubelet->now >= container->kill_at) {
        report_crash(kubelet, pod, container, "did not exit within its grace period");
        container_kill(kubelet, pod, container);
        return;
    }
    if (!container->server && image_is_modelled(container->image))
        hear_server(kubelet, pod, container);
    if (container->server) {
        ServerFaults faults = {.replies = spoiling_of(kubelet, pod->key),
                               .cut_off = fault_holds(kubelet, FAULT_CUT_OFF, pod->key)};
        cJSON *exit = server_sync(container->server, faults);

        if (exit)
            tell_server(container, exit);
    }
}

void container_stop(Kubelet *kubelet, NodePod *pod, NodeContainer *container)
{
    if (!container->running || container->kill_at)
        return;

    /* The Pod's own grace period, even if the deletion asked for less. */
    int64_t seconds = json_int_or(json_get(pod->spec, "terminationGracePeriodSeconds"), 30);

    /* When the sandbox ends, only the product has anything to show by stopping well. */
    if (!container->pid || seconds == 0 || (kubelet->stopping && !container->image->is_product)) {
        container_kill(kubelet, pod, container);
        return;
    }
    if (container->image->is_product || container->image->is_real)
        container->kill_at = kubelet->now + seconds * SECOND;
    else
        container->kill_at = kubelet->now + seconds * SECOND / KUBELET_SPEEDUP + SECOND;
    if (container->server)
        server_drain(container->server);
    kill(container->pid, SIGTERM);
}

void container_kill(Kubelet *kubelet, NodePod *pod, NodeContainer *container)
{
    if (!container->running)
        return;
    container->killed = true;
    if (!container->pid) {
        ended(kubelet, pod, container, KILLED);
        return;
    }
    kill(container->pid, RUNTIME_KILL_SIGNAL);
    reap(kubelet, pod, container, 0);
}

void container_abandon(Kubelet *kubelet, NodePod *pod, NodeContainer *container)
{
    if (container->finished)
        return;
    if (!container->life.started_at)
        container->life = (Life){.started_at = kubelet->now, .ended_at = kubelet->now, .exit_code = KILLED};
    container->finished = pod->status_stale = true;
}
