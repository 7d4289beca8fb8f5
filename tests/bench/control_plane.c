/*
 * A real kube-apiserver, with no controllers. Objects are put straight into its etcd, as a restore would put them,
 * since the API would give each a new UID and generation, and so the copy of a cluster would not be at rest.
 */
#include <signal.h>
#include <sys/wait.h>

#include "base/encode.h"
#include "tests/bench/bench.h"

#define ETCD "http://127.0.0.1:12379"
#define PEER "http://127.0.0.1:12380"
#define AUDIT_LOG "logs/real-api-writes.log"

enum { PORT = 6444 };

static pid_t etcd, apiserver;

static const char *key_of(const Kind *kind, Json metadata)
{
    const char *folder = kind == &service_kind                           ? "services/specs"
                         : kind == &node_kind                            ? "minions"
                         : text_after(kind->api_version, "pingcap.com/") ? text_format("pingcap.com/%s", kind->plural)
                                                                         : kind->plural;
    const char *name = json_text(json_get(metadata, "name"));

    if (!kind->namespaced)
        return text_format("/registry/%s/%s", folder, name);
    return text_format("/registry/%s/%s/%s", folder, json_text(json_get(metadata, "namespace")), name);
}

static void add(const Kind *kind, const char *object)
{
    ARENA_SCOPE();
    Json json = {object, strlen(object)};
    const char *key = key_of(kind, json_get(json, "metadata"));
    const char *value =
        tree_print(tree_merge(tree_from(json), OBJ({"apiVersion", STR(kind->api_version)}, {"kind", STR(kind->name)})));
    HttpCall call = {.method = "POST",
                     .url = ETCD "/v3/kv/put",
                     .body = tree_print(OBJ({"key", STR(base64_encode(key, strlen(key)))},
                                            {"value", STR(base64_encode(value, strlen(value)))})),
                     .timeout = MINUTE};

    http_do(&call);
    if (!http_ok(&call))
        abandon("etcd does not take %s: %s%s", key, call.error.message, call.reply);
}

static long writes(void)
{
    ARENA_SCOPE();

    return (long)text_split(contents_of(AUDIT_LOG), '\n').count;
}

const Api real_api = {"real", "real.kubeconfig", add, writes};

static bool kubectl_succeeds(const char *arguments)
{
    int status;

    waitpid(launch("kubectl", "bin/kubectl",
                   text_format("--kubeconfig=admin.kubeconfig --cache-dir=kubectl-cache %s", arguments)),
            &status, 0);
    return status == 0;
}

void control_plane_start(void)
{
    write_kubeconfig(real_api.kubeconfig, PORT, "tidegate");
    write_kubeconfig("admin.kubeconfig", PORT, "admin");
    write_text("tokens.csv", "tidegate,tidegate,1\nadmin,admin,2\n");
    write_text("audit.yaml", "apiVersion: audit.k8s.io/v1\n"
                             "kind: Policy\n"
                             "omitStages: [RequestReceived]\n"
                             "rules:\n"
                             "- {level: None, resources: [{group: coordination.k8s.io}]}\n"
                             "- {level: None, verbs: [get, list, watch]}\n"
                             "- {level: Metadata, users: [tidegate]}\n");
    etcd =
        launch("etcd", "bin/etcd",
               "--data-dir=etcd --unsafe-no-fsync --listen-client-urls=" ETCD " --advertise-client-urls=" ETCD
               " --listen-peer-urls=" PEER " --initial-advertise-peer-urls=" PEER " --initial-cluster=default=" PEER);
    apiserver = launch(
        "kube-apiserver", "bin/kube-apiserver",
        text_format("--etcd-servers=" ETCD " --bind-address=127.0.0.1 --secure-port=%d --advertise-address=10.0.0.1 "
                    "--endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/16 --tls-cert-file=tls.crt "
                    "--tls-private-key-file=tls.key --token-auth-file=tokens.csv --authorization-mode=AlwaysAllow "
                    "--service-account-issuer=bench --service-account-key-file=tls.crt "
                    "--service-account-signing-key-file=tls.key --audit-policy-file=audit.yaml "
                    "--audit-log-path=" AUDIT_LOG,
                    PORT));
    while (!kubectl_succeeds("get --raw=/readyz")) {
        if (waitpid(etcd, NULL, WNOHANG) || waitpid(apiserver, NULL, WNOHANG))
            abandon("etcd or kube-apiserver has exited");
        latch_wait(NULL, SECOND);
    }
    write_text("crds.yaml", contents_of(SOURCE_DIR "/manifests/crds.yaml"));
    if (!kubectl_succeeds("create -f crds.yaml") || !kubectl_succeeds("wait --for=condition=Established -f crds.yaml"))
        abandon("the CustomResourceDefinitions cannot be installed");
}

void control_plane_stop(void)
{
    const pid_t both[] = {apiserver, etcd};

    for (size_t i = 0; i < COUNT(both); i++) {
        kill(both[i], SIGKILL);
        waitpid(both[i], NULL, 0);
    }
}
