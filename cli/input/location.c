#include "cli/input/location.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define STANDARD_INPUT "<stdin>"

bool location_in_bucket(const LocationOptions *options, const char *text, S3Location *out)
{
    AwsEnvironment environment = aws_environment();

    if (!text_after(text, "s3://"))
        return false;
    signal(SIGPIPE, SIG_IGN);
    *out = options->s3;
    out->present = true;
    out->bucket = text_after(text, "s3://");
    out->endpoint = text_or(out->endpoint, environment.s3_endpoint);
    out->region = text_or(out->region, environment.region);
    out->path_style = (MaybeBool){true, !options->virtual_hosts};
    return true;
}

static bool open_bucket(Location *location, Error *err)
{
    AwsEnvironment environment = aws_environment();
    S3Location *s3 = &location->bucket.location;
    Millis expires;

    if (strchr(s3->bucket, '?'))
        return failed(err, "an s3:// URL takes no query here: use --endpoint, --region and the AWS variables");
    if (text_ends_with(s3->bucket, "/" BACKUPMETA_FILE))
        s3->bucket = text_slice(s3->bucket, strlen(s3->bucket) - strlen(BACKUPMETA_FILE));
    location->name = s3_name(s3, BACKUPMETA_FILE);
    if (!s3_get(&location->bucket, BACKUPMETA_FILE, &(HttpCall){0}, err))
        return failed_in(err, "s3://%s", text_shorten(s3->bucket, 200));
    if (!aws_keys(&environment, location->timeout, &location->bucket.keys, &expires, err))
        return false;
    return location->bucket.keys.access_key || s3->endpoint ||
           failed(err, "there are no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_ROLE_ARN and "
                       "AWS_WEB_IDENTITY_TOKEN_FILE. For a profile: aws configure export-credentials --format env");
}

bool location_open(const LocationOptions *options, const char *text, Location *out, Error *err)
{
    const char *path = text_or(text_after(text, "local://"), text_or(text_after(text, "file://"), text));
    struct stat status;

    *out = (Location){path, .timeout = options->timeout};
    if (location_in_bucket(options, text, &out->bucket.location))
        return open_bucket(out, err);
    if (text_empty(path) || text_contains(path, "://"))
        return failed(err, "a location is a file, a folder or an s3:// URL; from other storage, download backupmeta");
    if (text_equal(path, "-")) {
        out->name = STANDARD_INPUT;
        return true;
    }
    out->in_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (out->in_folder || text_ends_with(path, "/"))
        out->name = text_format("%s%s" BACKUPMETA_FILE, path, text_ends_with(path, "/") ? "" : "/");
    return true;
}

static BackupFile not_read(BackupState state, const char *why)
{
    return (BackupFile){state, .problem = text_copy(why)};
}

static S3Outcome download(const Location *location, Buf *text, const char **why)
{
    HttpCall call = {.timeout = location->timeout, .reply_limit = BACKUPMETA_SIZE_LIMIT};
    Error err;

    if (!s3_get(&location->bucket, BACKUPMETA_FILE, &call, &err)) {
        *why = text_copy(err.message);
        return S3_FAILED;
    }
    http_do(&call);
    buf_add_bytes(text, call.reply, call.reply_size);
    return s3_outcome(&call, why);
}

BackupFile location_read(const Location *location, Buf *text, bool *absent)
{
    const char *why = NULL;
    Error err;

    *absent = false;
    if (location->bucket.location.present) {
        S3Outcome outcome = download(location, text, &why);

        *absent = outcome == S3_ABSENT;
        if (outcome != S3_OK)
            return not_read(*absent ? BACKUP_UNUSABLE : BACKUP_UNREADABLE, why);
    } else if (location->in_folder && access(location->name, F_OK) != 0 && errno == ENOENT) {
        *absent = true;
        return not_read(BACKUP_UNUSABLE, "the folder has no such file");
    } else if (!(text_equal(location->name, STANDARD_INPUT)
                     ? stream_read(stdin, STANDARD_INPUT, BACKUPMETA_SIZE_LIMIT, text, &err)
                     : file_read(location->name, BACKUPMETA_SIZE_LIMIT, text, &err))) {
        return not_read(BACKUP_UNREADABLE, err.message);
    }
    return backupmeta_read(buf_text(text), text->size);
}

/* It looks first, since some servers ignore a PUT's condition. */
static S3Outcome upload(const Location *location, const char *text, Error *err)
{
    HttpCall call = {.timeout = location->timeout};
    const char *why = NULL;
    S3Outcome outcome = download(location, &(Buf){0}, &why);

    if (outcome == S3_OK)
        return S3_TAKEN;
    if (outcome != S3_ABSENT) {
        error_set(err, "cannot tell whether it exists: %s", why);
        return S3_FAILED;
    }
    if (!s3_put(&location->bucket, BACKUPMETA_FILE, text, &call, err))
        return S3_FAILED;
    http_do(&call);
    outcome = s3_outcome(&call, &why);
    error_set(err, "%s", text_or(why, ""));
    return outcome;
}

/* A failure shows when the file is opened. */
static void make_parents(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(text_slice(path, (size_t)(slash - path)), 0777);
}

static S3Outcome write_file(const char *path, const char *text, Error *err)
{
    make_parents(path);
    FILE *file = fopen(path, "wbxe");
    if (!file) {
        bool taken = errno == EEXIST;

        error_set(err, "%m");
        return taken ? S3_TAKEN : S3_FAILED;
    }
    bool written = (fputs(text, file) >= 0 && fflush(file) == 0 && fsync(fileno(file)) == 0) || failed(err, "%m");
    written = (fclose(file) == 0 || failed(err, "%m")) && written;
    if (!written)
        unlink(path);
    return written ? S3_OK : S3_FAILED;
}

S3Outcome location_create(const Location *location, const char *text, Error *err)
{
    return location->bucket.location.present ? upload(location, text, err) : write_file(location->name, text, err);
}
