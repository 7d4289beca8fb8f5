#include "tests/sandbox/harness/tasks.h"

#include <fnmatch.h>

#include "base/encode.h"

static const char *bucket(void)
{
    return text_format("b-%s", digest(here));
}

void prepare_bucket(void)
{
    minio_put(bucket(), "first", "makes the bucket");
    kube("create secret generic s3 --from-literal=access_key=" MINIO_ACCESS_KEY
         " --from-literal=secret_key=" MINIO_SECRET_KEY);
}

const char *in_bucket(const char *folder)
{
    return text_format("'s3': {'provider': 'minio', 'endpoint': '" MINIO_ENDPOINT "', 'secretName': 's3',"
                       " 'bucket': '%s', 'prefix': '%s'}",
                       bucket(), folder);
}

void apply_task(const char *kind, const char *name, const char *members, ...)
{
    va_list arguments;

    va_start(arguments, members);
    const char *text = text_vformat(members, arguments);
    va_end(arguments);
    apply(here,
          json_source(json_literal("{'apiVersion': 'pingcap.com/v1alpha1', 'kind': '%s', 'metadata': {'name': '%s'},"
                                   " 'spec': {'br': {'cluster': 'db'}, %s}}",
                                   kind, name, text)));
}

void edit_task(const char *plural, const char *name, const char *members, ...)
{
    va_list arguments;

    va_start(arguments, members);
    const char *text = text_vformat(members, arguments);
    va_end(arguments);
    kube("patch %s %s --type=merge -p %s", plural, name,
         shell_quote(json_source(json_literal("{'spec': {%s}}", text))));
}

Json task_status(const char *plural, const char *name)
{
    return json_get(get_object(here, plural, name), "status");
}

bool task_says(const char *plural, const char *name, const char *type, const char *pattern)
{
    Json condition = condition_of(get_object(here, plural, name), type);
    const char *said = text_format("%s: %s", text_or(json_text(json_get(condition, "reason")), ""),
                                   text_or(json_text(json_get(condition, "message")), ""));

    return json_is(json_get(condition, "status"), "True") && fnmatch(text_format("*%s*", pattern), said, 0) == 0;
}

void await_complete(const char *plural, const char *name)
{
    AWAIT(task_says(plural, name, "Complete", "") || task_says(plural, name, "Failed", "") ||
          task_says(plural, name, "Invalid", ""));
    if (!task_says(plural, name, "Complete", ""))
        fail_msg("%s", json_source(task_status(plural, name)));
}

const char *pod_of_job(const char *job)
{
    const char *name = "", *newest = "";

    JSON_EACH (pod, list_objects(here, "pods", text_format("job-name=%s", job))) {
        const char *created = json_text(JSON_AT(pod.value, "metadata", "creationTimestamp"));

        if (strcmp(created, newest) >= 0) {
            newest = created;
            name = json_text(JSON_AT(pod.value, "metadata", "name"));
        }
    }
    return name;
}

size_t task_writes(void)
{
    AuditedWrites writes = writes_by(tidegate_user());
    size_t count = 0;

    EACH (write, writes)
        count +=
            text_equal(write->namespace, here) && texts_have(text_split("backups restores jobs", ' '), write->resource);
    return count;
}
