#include "api/ownership.h"

Holding ownership_of(const Ownership *ownership, const Meta *cluster)
{
    static const Holding by_upstream[] = {
        [UPSTREAM_ABSENT] = HELD, [UPSTREAM_UNKNOWN] = UPSTREAM_NOT_RULED_OUT, [UPSTREAM_LIVE] = LEFT_TO_UPSTREAM};

    if (text_equal(pairs_get(cluster->annotations, ANNOTATION_RELEASE), RELEASE_DONE))
        return RELEASED;
    if (!ownership)
        return HELD;
    if (ownership->selector.present)
        return selector_matches(&ownership->selector, cluster->labels) ? HELD : NOT_SELECTED;
    return by_upstream[atomic_load(&ownership->upstream)];
}

bool ownership_expected(const Ownership *ownership, const Meta *cluster)
{
    Holding holding = ownership_of(ownership, cluster);

    return holding == HELD || (holding == UPSTREAM_NOT_RULED_OUT && ownership->upstream_seems_gone);
}

const char *advanced_set_of(const Meta *pod)
{
    const Owner *owner = meta_controller(pod);

    return owner && text_after(owner->api_version, "apps.pingcap.com/") ? owner->name : NULL;
}
