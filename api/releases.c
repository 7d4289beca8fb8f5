#include "api/releases.h"

// clang-format off
#define V(major, minor) {true, major, minor, 0}
// clang-format on
#define OF(id) (1U << (id))
#define OF_THE_DATABASE (OF(PD) | OF(TIKV) | OF(TIDB) | OF(TIFLASH) | OF(TICDC))

const Version oldest_supported = V(6, 1), newest_supported = V(8, 5);

/* No operator ran a release before 2. */
bool is_tidb_release(ComponentId id, Version version)
{
    return id != TIPROXY && version.known && version.major >= 2;
}

static const struct {
    const char *harm;
    Version barrier; /* the one release that it cannot go back across; unknown if that holds for all */
} rollbacks[COMPONENT_COUNT] = {
    [PD] = {.harm = "an older release cannot open its data"},
    [TIKV] = {.harm = "an older release cannot open its data"},
    [TIFLASH] = {.harm = "an older release cannot open its data"},
    [TIDB] = {.harm = "its first start upgraded the system tables, which all TiDB servers share"},
    [TICDC] = {"a release before v6.2 cannot find its changefeeds in PD", V(6, 2)},
};

bool keeps_state(ComponentId id)
{
    return rollbacks[id].harm != NULL;
}

const char *rollback_harm(ComponentId id, Version run, Version wanted)
{
    Version barrier = rollbacks[id].barrier.known ? rollbacks[id].barrier : run;

    return run.known && version_compare_minor(wanted, barrier) < 0 && version_compare_minor(run, barrier) >= 0
               ? rollbacks[id].harm
               : NULL;
}

/* From v8.4 on, PingCAP lists the releases to come from: those with long-term support since v6.1, and all since v8.1.
 */
static bool path_is_unlisted(Version from, Version to)
{
    static const Version listed[] = {V(6, 1), V(6, 5), V(7, 1), V(7, 5)};

    for (size_t i = 0; i < COUNT(listed); i++)
        if (version_compare_minor(from, listed[i]) == 0)
            return false;
    return version_compare_minor(to, newest_supported) <= 0;
}

static bool skips_a_major(Version from, Version to)
{
    return LEAST(to.major, newest_supported.major) - from.major > 1;
}

// clang-format off
const UpgradeHazard upgrade_hazards[] = {
    {
        OF_THE_DATABASE, V(4, 0), V(5, 0), .breaks = true,
        .reason = "a release before v4.0 cannot be upgraded past v4.0 in one step",
        .way_out = "Upgrade to v4.0 first, and wait for that to finish.",
    },
    {
        OF(TIFLASH), V(5, 3), V(5, 3), .breaks = true, .only_online = true,
        .reason = "TiFlash cannot be upgraded to v5.3 or later while an earlier one runs",
        .way_out = "Set spec.tiflash.suspendAction.suspendStatefulSet and wait for its Pods to go. Then upgrade, and "
                   "resume TiFlash when the rest is done.",
    },
    {
        OF_THE_DATABASE, V(8, 1), V(8, 4), .applies = path_is_unlisted,
        .reason = "PingCAP lists upgrades to v8.4 and v8.5 only from v6.1, v6.5, v7.1, v7.5, and v8.1 or later",
        .way_out = "Upgrade to one of those first.",
    },
    {
        OF(TIFLASH), .applies = skips_a_major,
        .reason = "PingCAP advises against skipping a major release with TiFlash",
        .way_out = "Upgrade one major release at a time.",
    },
    {
        OF(TIFLASH), V(6, 3), V(6, 3),
        .reason = "from v6.3 on TiFlash needs a CPU with AVX2, or ARMv8",
        .way_out = "Check its nodes first: it cannot go back once it has started.",
    },
    {
        OF(TIDB), V(6, 2), V(6, 2),
        .reason = "v6.2 moves TiDB's queue of DDL jobs, and can get stuck on that",
        .way_out = "Load no plugins until the upgrade is over, and restart a TiDB Pod that is stuck.",
    },
    {
        OF(TIDB), .below = V(7, 1),
        .reason = "before v7.1 TiDB cannot pause DDL, and a statement that runs during an upgrade has undefined results",
        .way_out = "See that ADMIN SHOW DDL lists no job, and start none until the upgrade is over.",
    },
    {
        OF(TICDC), .below = V(6, 3), .only_online = true,
        .reason = "before v6.3 TiCDC has no rolling upgrade",
        .way_out = "Expect its changefeeds to lag until every capture is upgraded.",
    },
    {0},
};
// clang-format on

/* An unknown bound is none. */
bool hazard_lies_between(const UpgradeHazard *hazard, ComponentId id, Version from, Version to)
{
    return hazard->components & OF(id) && is_tidb_release(id, from) && version_compare_minor(from, to) < 0 &&
           (!hazard->below.known || version_compare_minor(from, hazard->below) < 0) &&
           version_compare_minor(to, hazard->reaching) >= 0 && (!hazard->applies || hazard->applies(from, to));
}

bool hazard_may_be_new(const UpgradeHazard *hazard, ComponentId id, Version was, Version to)
{
    bool passed = was.known && hazard->below.known && !hazard->applies &&
                  version_compare_minor(was, hazard->below) >= 0 && version_compare_minor(was, hazard->reaching) >= 0;

    return hazard->components & OF(id) && version_compare_minor(to, hazard->reaching) >= 0 && !passed;
}
