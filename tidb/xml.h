/* As much XML as Amazon's replies need: the text of elements that have no attributes and do not nest in themselves. */
#pragma once

#include "base/text.h"

/* The text of the next <name> at or after `*at`, which then moves past it. NULL when there is none. */
const char *xml_next(const char **at, const char *name);

static inline const char *xml_find(const char *xml, const char *name)
{
    return xml_next(&xml, name);
}

const char *xml_escape(const char *text);
