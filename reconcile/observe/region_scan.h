/* Which stores of one zone share a region. PD has no summary of that, so its list of regions is read through. */
#pragma once

#include "reconcile/observe/snapshot.h"

RegionScan region_scan_now(const Snapshot *snapshot, RegionScan before); /* with this poll's page */
RegionScan region_scan_copy(RegionScan scan);

const Clash *clash_between(Clashes clashes, uint64_t store, uint64_t other); /* NULL if they are not listed */
