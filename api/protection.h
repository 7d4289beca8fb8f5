/* An owner's annotations: that an object not be deleted, and that rules be lifted for it. */
#pragma once

#include "kube/objects.h"

#define ANNOTATION_PROTECTION "tidegate.io/deletion-protection"
#define ANNOTATION_ALLOW "tidegate.io/allow"

/* Any value but "false" protects: whoever wrote "yes" or "True" did not mean the opposite. */
static inline bool is_protected(const Meta *meta)
{
    const char *value = pairs_get(meta->annotations, ANNOTATION_PROTECTION);

    return value && !text_equal(value, "false");
}

typedef struct Allowance {
    Texts ids;
    Millis until;
} Allowance;

/* "<rule-id>[,<rule-id>] until <RFC 3339 time>". False when the object has none, or one that cannot be read. */
bool allowance_of(const Meta *meta, Allowance *out);

/*
 * The annotations that an object lacks for Argo CD to leave it alone. With label tracking it prunes whatever has an
 * application's instance label, no owner and no manifest.
 */
Pairs against_pruning(Pairs annotations);
