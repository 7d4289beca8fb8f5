#include "reconcile/observe/lifecycle.h"

// clang-format off
const ComponentLifecycle lifecycles[COMPONENT_COUNT] = {
    [PD] = {
        .suspends_after = BIT(TIDB) | BIT(TIFLASH) | BIT(TICDC) | BIT(TIKV),
        .unready_reason = "PDUnhealthy",
        .request = ANNOTATION_TRANSFER_LEADER, .request_expiry = "tidb.pingcap.com/pd-evict-leader-expiration-time",
        .reports_image = true, .reports_synced = true,
    },
    [TIKV] = {
        .needs = NEEDS_PD,
        .changes_after = BIT(PD) | BIT(TIFLASH),
        .suspends_after = BIT(TIDB) | BIT(TIFLASH) | BIT(TICDC),
        .unready_reason = "TiKVStoreNotUp",
        .request = ANNOTATION_EVICT_LEADER, .request_expiry = "tidb.pingcap.com/tikv-evict-leader-expiration-time",
        .reports_image = true, .reports_synced = true,
    },
    [TIDB] = {
        .needs = NEEDS_A_STORE,
        .changes_after = BIT(PD) | BIT(TIFLASH) | BIT(TIKV),
        .unready_reason = "TiDBUnhealthy",
        .request = ANNOTATION_GRACEFUL_SHUTDOWN,
        .reports_image = true,
    },
    [TIFLASH] = {
        .needs = NEEDS_PD,
        .changes_after = BIT(PD),
        .suspends_after = BIT(TIDB),
        .unready_reason = "TiFlashStoreNotUp",
        .reports_image = true, .reports_synced = true,
    },
    [TICDC] = {
        .needs = NEEDS_A_STORE,
        .changes_after = BIT(PD) | BIT(TIFLASH) | BIT(TIKV) | BIT(TIDB),
        .suspends_after = BIT(TIDB) | BIT(TIFLASH),
        .unready_reason = "TiCDCCaptureNotReady",
        .reports_synced = true,
    },
    [TIPROXY] = {
        .needs = NEEDS_PD,
        .suspends_after = BIT(TIDB) | BIT(TIFLASH) | BIT(TICDC) | BIT(TIKV) | BIT(PD),
        .unready_reason = "TiProxyUnhealthy",
        .reports_synced = true,
    },
};
// clang-format on

const ComponentId planning_order[COMPONENT_COUNT] = {PD, TIPROXY, TIFLASH, TIKV, TIDB, TICDC};
