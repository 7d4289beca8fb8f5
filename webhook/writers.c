#include "webhook/writers.h"

#include <string.h>

#include "webhook/webhook.h"

#define SERVICE_ACCOUNT "system:serviceaccount:"

/* By name, because people keep their own tools' accounts in kube-system too. */
static const char *const kubernetes_controllers[] = {
    "statefulset-controller",
    "generic-garbage-collector",
    "pod-garbage-collector",
    "namespace-controller",
    "node-controller",
    "horizontal-pod-autoscaler",
    "persistent-volume-binder",
    "pvc-protection-controller",
    "expand-controller",
    "ephemeral-volume-controller",
    "storage-version-migrator-controller",
};

bool writers_open(Writers *writers, const char *own_account, const char *upstream_pattern, Error *err)
{
    const char *pattern = text_or(upstream_pattern, WEBHOOK_DEFAULT_UPSTREAM_ACCOUNT);
    int code = regcomp(&writers->upstream_account, pattern, REG_EXTENDED | REG_NOSUB);
    char problem[128];

    writers->own_account = own_account;
    if (code == 0)
        return true;
    regerror(code, &writers->upstream_account, problem, sizeof problem);
    return failed(err, "the pattern for TiDB Operator's account, \"%s\", is not valid: %s", pattern, problem);
}

void writers_close(Writers *writers)
{
    regfree(&writers->upstream_account);
}

static bool is_kubernetes(const char *user)
{
    const char *controller = text_after(user, SERVICE_ACCOUNT "kube-system:");

    for (size_t i = 0; controller && i < COUNT(kubernetes_controllers); i++)
        if (text_equal(controller, kubernetes_controllers[i]))
            return true;
    return text_equal(user, "system:kube-controller-manager") || text_equal(user, "system:kube-scheduler") ||
           text_after(user, "system:node:") ||
           (text_after(user, SERVICE_ACCOUNT) && text_ends_with(user, ":advanced-statefulset-controller"));
}

Writer writer_of(const Writers *writers, const char *user)
{
    enum { USER_LIMIT = 512 };

    if (text_empty(user) || strlen(user) > USER_LIMIT)
        return BY_PERSON;
    if (text_equal(user, writers->own_account))
        return BY_TIDEGATE;
    if (is_kubernetes(user))
        return BY_KUBERNETES;
    return regexec(&writers->upstream_account, user, 0, NULL, 0) == 0 ? BY_UPSTREAM : BY_PERSON;
}
