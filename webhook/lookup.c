#include "webhook/lookup.h"

#include <string.h>

#include "kube/api.h"

static HttpCall *end_with(Lookup *lookup, BackupFile file)
{
    lookup->stage = LOOKUP_ENDED;
    lookup->file = file;
    return NULL;
}

static HttpCall *give_up(Lookup *lookup, const char *why)
{
    return end_with(lookup, (BackupFile){BACKUP_UNREADABLE, .problem = text_copy(why)});
}

static HttpCall *next_call(Lookup *lookup, LookupStage stage, HttpCall *call)
{
    call->timeout = lookup->deadline - clock_steady();
    if (call->timeout <= 0)
        return give_up(lookup, "the review ran out of time");
    lookup->stage = stage;
    return call;
}

/* Keeps a name such as ".." from meaning another path. */
static bool valid_name(const char *name)
{
    return !text_empty(name) && *name != '.' && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-")] &&
           strlen(name) <= 253;
}

static HttpCall *begin(Lookup *lookup)
{
    const Storage *storage = &lookup->restore->task.storage;
    const S3Location *s3 = &storage->s3;
    Error err;

    if (!storage_member(storage))
        return give_up(lookup, "the Restore names no storage");
    if (!s3->present)
        return give_up(lookup, "tidegate reads only S3");
    /* The Job would use its own IAM role, which the webhook cannot borrow. */
    if (text_empty(s3->secret_name) && text_empty(s3->endpoint))
        return give_up(lookup, "there is no secretName, so tidegate has no credentials for it");
    lookup->file_call.reply_limit = BACKUPMETA_SIZE_LIMIT;
    if (!s3_prepare_get(s3, BACKUPMETA_FILE, lookup->options->storage_hosts, &lookup->file_call, &err))
        return give_up(lookup, err.message);
    if (text_empty(s3->secret_name))
        return next_call(lookup, LOOKUP_FILE, &lookup->file_call);

    if (!valid_name(s3->secret_name) || !valid_name(lookup->namespace))
        return give_up(lookup, "secretName is not the name of a Secret in the Restore's namespace");
    if (!lookup->options->client)
        return give_up(lookup, "tidegate has no connection to the API server");
    lookup->secret_call.url = kind_path(&secret_kind, lookup->namespace, s3->secret_name);
    lookup->secret_call.reply_limit = 3 * MIB;
    client_address(lookup->options->client, &lookup->secret_call);
    return next_call(lookup, LOOKUP_SECRET, &lookup->secret_call);
}

static HttpCall *take_secret(Lookup *lookup)
{
    const S3Location *s3 = &lookup->restore->task.storage.s3;
    const char *secret = text_format("Secret %s/%s", lookup->namespace, s3->secret_name);
    ApiReply reply = api_reply(&lookup->secret_call);
    Error err;

    if (reply.outcome == API_NOT_FOUND)
        return give_up(lookup, text_format("%s does not exist yet", secret));
    if (reply.outcome == API_FORBIDDEN)
        return give_up(lookup, text_format("tidegate may not read %s", secret));
    if (reply.outcome != API_OK)
        return give_up(lookup, text_format("reading %s failed: %s", secret, reply.problem));
    if (!s3_sign(s3, kind_decode(&secret_kind, reply.body), &lookup->file_call, &err))
        return give_up(lookup, err.message);
    return next_call(lookup, LOOKUP_FILE, &lookup->file_call);
}

static HttpCall *take_file(Lookup *lookup)
{
    const HttpCall *call = &lookup->file_call;
    const char *why = NULL;
    S3Outcome outcome = s3_outcome(call, &why);

    if (outcome == S3_FOUND)
        return end_with(lookup, backupmeta_read(call->reply, call->reply_size));
    return end_with(lookup, (BackupFile){outcome == S3_ABSENT ? BACKUP_UNUSABLE : BACKUP_UNREADABLE, .problem = why});
}

HttpCall *lookup_advance(Lookup *lookup)
{
    switch (lookup->stage) {
    case LOOKUP_NEW:
        return begin(lookup);
    case LOOKUP_SECRET:
        return take_secret(lookup);
    case LOOKUP_FILE:
        return take_file(lookup);
    default:
        return NULL;
    }
}
