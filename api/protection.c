#include "api/protection.h"

Pairs against_pruning(Pairs annotations)
{
    static const Pair options[] = {{"argocd.argoproj.io/sync-options", "Prune=false"},
                                   {"argocd.argoproj.io/sync-options", "Delete=false"},
                                   {"argocd.argoproj.io/compare-options", "IgnoreExtraneous"}};
    Pairs lacking = {0};

    for (const Pair *option = options; option < options + COUNT(options); option++) {
        const char *given = text_or(pairs_get(lacking, option->key), pairs_get(annotations, option->key));

        if (!text_contains(given, option->value))
            pairs_set(&lacking, option->key,
                      text_empty(given) ? option->value : text_format("%s,%s", given, option->value));
    }
    return lacking;
}

bool allowance_of(const Meta *meta, Allowance *out)
{
    static const char separator[] = " until ";
    const char *text = meta ? pairs_get(meta->annotations, ANNOTATION_ALLOW) : NULL;
    const char *until = text ? strstr(text, separator) : NULL;

    if (!until || strlen(text) > 4 * KIB)
        return false;
    Texts time = text_split(until + strlen(separator), ' ');
    out->ids = text_split(text_slice(text, (size_t)(until - text)), ',');
    return out->ids.count > 0 && time.count == 1 && time_parse(time.items[0], &out->until);
}
