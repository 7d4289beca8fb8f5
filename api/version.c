#include "api/version.h"

#include <string.h>

enum { PART_DIGITS = 6 };

static bool take_part(const char **at, int *out)
{
    const char *start = *at, *digit = start;
    int number = 0;

    for (; *digit >= '0' && *digit <= '9'; digit++) {
        if (digit - start == PART_DIGITS)
            return false;
        number = number * 10 + (*digit - '0');
    }
    *out = number;
    *at = digit;
    return digit > start;
}

Version version_parse(const char *tag)
{
    const char *at = text_or(tag, "");
    Version version = {.known = true};

    at += *at == 'v';
    if (!take_part(&at, &version.major) || *at++ != '.' || !take_part(&at, &version.minor))
        return (Version){0};
    if (*at == '.') {
        at++;
        if (!take_part(&at, &version.patch))
            return (Version){0};
    }
    /* A date, as in 2024.10.1, is not a release. */
    return version.major < 1000 && (!*at || strchr("-+_", *at)) ? version : (Version){0};
}

char *version_format(Version version)
{
    return text_format("v%d.%d.%d", version.major, version.minor, version.patch);
}

int version_compare_minor(Version a, Version b)
{
    if (!a.known || !b.known)
        return 0;
    return a.major != b.major ? a.major - b.major : a.minor - b.minor;
}

int version_compare(Version a, Version b)
{
    int order = version_compare_minor(a, b);

    return order != 0 || !a.known || !b.known ? order : a.patch - b.patch;
}

const char *image_tag(const char *image)
{
    const char *start = text_or(image, ""), *end = strchrnul(start, '@');

    /* A colon before the last slash belongs to the registry's port. */
    for (const char *at = end; at > start && at[-1] != '/'; at--)
        if (at[-1] == ':')
            return text_slice(at, (size_t)(end - at));
    return "";
}
