#include "api/ownership.h"

Holding custody_of(const Custody *custody, const Meta *cluster)
{
    static const Holding by_stock[] = {
        [STOCK_ABSENT] = HELD, [STOCK_UNKNOWN] = STOCK_NOT_RULED_OUT, [STOCK_LIVE] = LEFT_TO_STOCK};

    if (text_equal(pairs_get(cluster->annotations, ANNOTATION_RELEASE), RELEASE_DONE))
        return RELEASED;
    if (!custody)
        return HELD;
    if (custody->selector.present)
        return selector_matches(&custody->selector, cluster->labels) ? HELD : NOT_SELECTED;
    return by_stock[atomic_load(&custody->stock)];
}

const char *advanced_set_of(const Meta *pod)
{
    const Owner *owner = meta_controller(pod);

    return owner && text_after(owner->api_version, "apps.pingcap.com/") ? owner->name : NULL;
}
