/* Taking a URL apart, with libcurl. */
#pragma once

#include <curl/curl.h>

#include "base/text.h"

static inline void url_free(CURLU **url)
{
    curl_url_cleanup(*url);
}

/* NULL if the URL has no such part. */
static inline const char *url_part(CURLU *url, CURLUPart part, unsigned flags)
{
    char *text = NULL;

    curl_url_get(url, part, &text, flags);
    const char *copy = text_copy(text);
    curl_free(text);
    return copy;
}
