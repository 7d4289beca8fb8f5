#include "backup/job/secret_arguments.h"

#include "api/backup/credentials.h"
#include "backup/job/job.h"

/* Kubernetes does not look into a variable's value, so what literal_words() doubled is single again. */
static const char *as_given(const char *word)
{
    Buf given = {0};

    for (const char *at = word; *at; at++) {
        at += at[0] == '$' && at[1] == '$';
        buf_add_bytes(&given, at, 1);
    }
    return buf_text(&given);
}

static void withhold_from(cJSON *container, const char *secret, cJSON *data)
{
    cJSON *arguments = TREE_AT(container, "args");
    const char *before = NULL;

    for (cJSON *item = arguments ? arguments->child : NULL; item; item = item->next) {
        const char *word = tree_text(item);

        if (word && argument_holds_credential(word, before)) {
            const char *name = text_format("TIDEGATE_ARGUMENT_%d", cJSON_GetArraySize(data));

            tree_set(data, name, STR(as_given(word)));
            if (!TREE_AT(container, "env"))
                tree_set(container, "env", cJSON_CreateArray());
            tree_append(TREE_AT(container, "env"),
                        OBJ({"name", STR(name)},
                            {"valueFrom", OBJ({"secretKeyRef", OBJ({"name", STR(secret)}, {"key", STR(name)})})}));
            item->valuestring = text_format("$(%s)", name);
        }
        before = word;
    }
}

cJSON *withhold_secret_arguments(cJSON *job, const char *secret)
{
    cJSON *lists[] = {TREE_AT(job_pod_spec(job), "initContainers"), TREE_AT(job_pod_spec(job), "containers")};
    cJSON *data = cJSON_CreateObject(), *container;

    for (size_t i = 0; i < COUNT(lists); i++)
        cJSON_ArrayForEach (container, lists[i])
            withhold_from(container, secret, data);
    return tree_unless_empty(data);
}
