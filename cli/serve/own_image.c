#include "cli/serve/own_image.h"

const char *own_image(Outside *outside, const char *namespace, const char *pod, const char *otherwise)
{
    if (text_empty(pod))
        return otherwise;
    ApiReply reply = api_get(outside, &pod_kind, namespace, pod);
    JSON_EACH (container, JSON_AT(reply.body, "spec", "containers"))
        JSON_EACH (argument, json_get(container.value, "args"))
            if (json_is(argument.value, "serve"))
                return text_or(json_text(json_get(container.value, "image")), otherwise);
    return otherwise;
}
