/* The releases of TiDB that tidegate supports, and what PingCAP says of moving between them. docs/releases.md has the
 * sources. */
#pragma once

#include "api/component.h"
#include "api/version.h"

/* The patch does not count in either. */
extern const Version oldest_supported, newest_supported;

/* False for TiProxy, which numbers its releases by itself, and for a tag that numbers someone's own builds. */
bool is_tidb_release(ComponentId id, Version version);

/* Whether anything that a release of it leaves behind can matter to another. */
bool keeps_state(ComponentId id);

/* Why a component that has run one release breaks on the other, as a clause. NULL if it does not. */
const char *rollback_harm(ComponentId id, Version run, Version wanted);

/* Something to know before an upgrade. */
typedef struct UpgradeHazard {
    unsigned components;                       /* a bit for each that it concerns */
    Version below, reaching;                   /* it lies on the way from below the first to the second or later */
    bool (*applies)(Version from, Version to); /* a further condition, or NULL */
    bool breaks;                               /* PingCAP says that it cannot be done */
    bool only_online;                          /* it spares a component that is stopped */
    const char *reason;                        /* a clause */
    const char *way_out;
} UpgradeHazard;

extern const UpgradeHazard upgrade_hazards[]; /* ends with one that has no reason */

bool hazard_lies_between(const UpgradeHazard *hazard, ComponentId id, Version from, Version to);

/* False if, whichever release runs, asking for `to` in place of `was` cannot bring it onto the way. */
bool hazard_may_be_new(const UpgradeHazard *hazard, ComponentId id, Version was, Version to);
