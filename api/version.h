/* Versions, as image tags give them. */
#pragma once

#include "base/text.h"

typedef struct Version {
    bool known; /* false for a tag that is not a version, such as "nightly" */
    int major, minor, patch;
} Version;

/* Takes 8.5, v8.5.1 and v8.5.1-hotfix. */
Version version_parse(const char *tag);
char *version_format(Version version);

/* Both compare as 0 when either version is unknown. */
int version_compare(Version a, Version b);
int version_compare_minor(Version a, Version b); /* the patch does not count */

/* The tag of an image reference, without a digest; "" when it has none. */
const char *image_tag(const char *image);
