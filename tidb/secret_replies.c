#include "tidb/secret_replies.h"

#include "base/encode.h"

const char *secret_entry(const Secret *secret, const char *key)
{
    Buf value = {0};

    return base64_decode(text_or(pairs_get(secret->data, key), ""), &value) ? text_or(buf_text(&value), NULL) : NULL;
}

const char *secret_reading_problem(ApiReply reply, const char *name)
{
    if (reply.outcome == API_NOT_FOUND)
        return text_format("the Secret %s does not exist. Create it", name);
    if (reply.outcome == API_FORBIDDEN)
        return text_format("it may not read the Secret %s. Bind the ClusterRole tidegate-secrets in this namespace",
                           name);
    return text_format("the API server did not give the Secret %s", name);
}

const char *client_certificate_from(ApiReply reply, const char *name, HttpTls *out)
{
    if (reply.outcome != API_OK)
        return secret_reading_problem(reply, name);
    const Secret *secret = kind_decode(&secret_kind, reply.body);

    *out = (HttpTls){.ca = secret_entry(secret, "ca.crt"),
                     .certificate = secret_entry(secret, "tls.crt"),
                     .key = secret_entry(secret, "tls.key")};
    if (!out->ca || !out->certificate || !out->key)
        return text_format("the Secret %s needs the keys ca.crt, tls.crt and tls.key", name);
    return NULL;
}
