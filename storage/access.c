#include "storage/access.h"

#include "base/encode.h"
#include "kube/syntax.h"

enum { KEY_LIMIT = 1024 };

bool storage_secret_path(const S3Location *location, const char *namespace, const char **path, Error *err)
{
    if (!is_dns_subdomain(location->secret_name) || !is_dns_subdomain(namespace))
        return failed(err, "secretName is not the name of a Secret in the same namespace");
    *path = kind_path(&secret_kind, namespace, location->secret_name);
    return true;
}

static bool read_key(const Secret *secret, const char *name, const char **out, Error *err)
{
    Buf key = {0};

    if (!base64_decode(text_or(pairs_get(secret->data, name), ""), &key) || key.size == 0)
        return failed(err, "the Secret has no %s", name);
    if (key.size > KEY_LIMIT)
        return failed(err, "the Secret's %s is longer than %d bytes", name, KEY_LIMIT);
    for (size_t i = 0; i < key.size; i++)
        if ((unsigned char)key.data[i] < ' ')
            return failed(err, "the Secret's %s holds a line break or another control character", name);
    *out = key.data;
    return true;
}

static bool use_secret(const char *namespace, const ApiReply *reply, S3Access *access, Error *err)
{
    const char *name = text_format("Secret %s/%s", namespace, access->location.secret_name);

    if (reply->outcome == API_NOT_FOUND)
        return failed(err, "%s does not exist yet", name);
    if (reply->outcome == API_FORBIDDEN)
        return failed(err, "tidegate may not read %s", name);
    if (reply->outcome != API_OK)
        return failed(err, "reading %s failed: %s", name, reply->problem);
    const Secret *secret = kind_decode(&secret_kind, reply->body);
    return read_key(secret, "access_key", &access->keys.access_key, err) &&
           read_key(secret, "secret_key", &access->keys.secret_key, err);
}

static bool use_own_keys(Identity *identity, bool names_endpoint, S3Access *access, Error *err)
{
    S3Location *location = &access->location;

    if (s3_same_endpoint(location->endpoint, identity_environment(identity)->s3_endpoint)) {
        /* With the bucket in the host's name, the requester would choose the host after all. */
        location->provider = NULL;
        location->path_style = (MaybeBool){true, true};
    } else if (!s3_at_amazon(location)) {
        return names_endpoint || failed(err, "there is no secretName, and its region is not one of Amazon's");
    }
    if (!identity_keys(identity, &access->keys, err))
        return failed_in(err, "there is no secretName, and tidegate's own role is not at hand");
    /* The Job would use its own IAM role, which tidegate cannot borrow. */
    return access->keys.access_key || names_endpoint ||
           failed(err, "there is no secretName, and tidegate has no role of its own");
}

bool storage_access(const StorageOptions *options, const S3Location *location, const char *namespace,
                    const ApiReply *secret, S3Access *out, Error *err)
{
    const AwsEnvironment *environment = identity_environment(options->identity);
    S3Access access = {*location, .allowed_hosts = options->hosts};

    access.location.endpoint = text_or(location->endpoint, environment->s3_endpoint);
    access.location.region = text_or(location->region, environment->region);
    if (secret ? !use_secret(namespace, secret, &access, err)
               : !use_own_keys(options->identity, !text_empty(location->endpoint), &access, err))
        return false;
    *out = access;
    return true;
}
