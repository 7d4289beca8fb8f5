#include "api/backup/meta_place.h"

#include <curl/curl.h>
#include <strings.h>

#include "api/backup/br_options.h"

static const char *unescaped(const char *text, size_t size)
{
    char *bytes = curl_easy_unescape(NULL, text_slice(text, size), 0, NULL);
    const char *copy = text_copy(text_or(bytes, ""));

    curl_free(bytes);
    return copy;
}

/* A URL's query wins over the flags. br takes its names in either case, and with "_" for "-". */
static const char *parameter(const char *url, const char *name, const char *otherwise)
{
    Texts parts = text_split(text_after(strchr(url, '?'), "?"), '&');

    EACH (part, parts) {
        char *key = text_slice(*part, strcspn(*part, "="));
        const char *value = text_after(strchr(*part, '='), "=");

        for (char *at = key; (at = strchr(at, '_'));)
            *at = '-';
        if (value && strcasecmp(key, name) == 0)
            return unescaped(value, strcspn(value, "#"));
    }
    return otherwise;
}

static MetaPlace at_url(const char *url, S3Location s3)
{
    const char *mark = strstr(url, "://"), *rest = mark ? mark + strlen("://") : url;
    const char *path = unescaped(rest, strcspn(rest, "?#")), *style = parameter(url, "force-path-style", NULL);

    if (!mark || text_after(url, "local://") || text_after(url, "file://"))
        return (MetaPlace){.folder = *path == '/' ? path : NULL};
    if (!text_after(url, "s3://"))
        return (MetaPlace){0};
    s3.present = true;
    s3.bucket = path;
    s3.prefix = NULL;
    s3.endpoint = parameter(url, "endpoint", s3.endpoint);
    s3.region = parameter(url, "region", s3.region);
    s3.provider = parameter(url, "provider", s3.provider);
    s3.path_style = (MaybeBool){style != NULL, style && *style && strchr("1tT", *style)};
    return (MetaPlace){.s3 = s3};
}

MetaPlace meta_place(const Task *task)
{
    Texts options = task->br.options;
    const char *url = option_value(options, "--storage", "-s", NULL);
    Place place = place_of(&task->storage, NULL);
    S3Location s3 = task->storage.s3;

    s3.endpoint = option_value(options, "--s3.endpoint", NULL, s3.endpoint);
    s3.region = option_value(options, "--s3.region", NULL, s3.region);
    s3.provider = option_value(options, "--s3.provider", NULL, s3.provider);
    if (url)
        return at_url(url, s3);
    return s3.present ? (MetaPlace){.s3 = s3} : (MetaPlace){.folder = text_after(place_url(place), "local://")};
}
