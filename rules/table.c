/* Every rule. Findings are reported in this order. */
#include "rules/checks.h"

const Rule rules[] = {
    {
        .id = "wrong-type",
        .level = LEVEL_DENY,
        .summary = "A field holds a value of the wrong type, or past its limit.",
        .fix = "Correct the value.",
        .check = {[ON_CLUSTER] = wrong_type, [ON_RESTORE] = wrong_type},
        .of_state = true,
        .reminds = true,
    },
    {
        .id = "unknown-field",
        .level = LEVEL_WARN,
        .summary = "The spec has a field that the API does not, most often a misspelt one.",
        .fix = "Check its spelling and its indentation, or remove it.",
        .check = {[ON_CLUSTER] = unknown_field, [ON_RESTORE] = unknown_field},
        .of_state = true,
        .reminds = true,
    },
    {
        .id = "config-not-toml",
        .level = LEVEL_DENY,
        .summary = "A component's config is not TOML 1.0.",
        .fix = "The server could not start with it. Correct the text.",
        .check = {[ON_CLUSTER] = config_not_toml},
        .of_state = true,
        .reminds = true,
    },
    {
        .id = "unsupported-field",
        .level = LEVEL_DENY,
        .summary = "The spec sets a field that tidegate's reconciler does not act on.",
        .fix = "Remove the field, or run this cluster with TiDB Operator.",
        .check = {[ON_CLUSTER] = unsupported_field},
        .of_state = true,
        .reminds = true,
    },
    {
        .id = "additional-volume-resized",
        .level = LEVEL_DENY,
        .summary = "The size inside an additionalVolumes entry changes.",
        .fix = "Nothing resizes such a volume: every Pod would restart on an empty one. "
               "Keep the size, or add a volume under a new name.",
        .check = {[ON_CLUSTER] = cluster_volume_resized, [ON_SET] = set_volume_resized},
    },
    {
        .id = "scale-in-during-upgrade",
        .level = LEVEL_DENY,
        .summary = "TiKV or TiFlash is scaled in during its upgrade, or by the edit that starts one.",
        .fix = "A departing store would be restarted and stall both. Wait for the upgrade, then apply this again.",
        .check = {[ON_CLUSTER] = cluster_scaled_in_while_upgrading, [ON_SET] = set_scaled_in_while_upgrading},
    },
    {
        .id = "upgrade-during-scale-in",
        .level = LEVEL_DENY,
        .summary = "The version of TiKV or TiFlash changes while its stores are leaving.",
        .fix = "A departing store would be restarted and stall both. Wait for the scale-in, then apply this again.",
        .check = {[ON_CLUSTER] = cluster_upgraded_while_scaling_in, [ON_SET] = set_upgraded_while_scaling_in},
    },
    {
        .id = "restore-not-verified",
        .level = LEVEL_WARN,
        .summary = "The backupmeta of a volume-snapshot Restore could not be read.",
        .fix = "A faulty backup would show only once the restore runs.",
        .check = {[ON_RESTORE] = backup_not_verified},
    },
    {
        .id = "restore-backup-unusable",
        .level = LEVEL_DENY,
        .summary = "The backupmeta is missing, or is not that of a volume-snapshot backup.",
        .fix = "Point the bucket and prefix at a complete volume-snapshot backup.",
        .check = {[ON_RESTORE] = backup_unusable},
    },
    {
        .id = "restore-volume-unmatched",
        .level = LEVEL_DENY,
        .summary = "A store's volume in the backupmeta does not lead to one snapshot, one PV and one claim.",
        .fix = "The restore would create the disks and then retry for ever. "
               "Restore another backup, or a corrected copy of backupmeta under a new prefix.",
        .check = {[ON_RESTORE] = backup_volume_unmatched},
    },
    {
        .id = "restore-leftover-volumes",
        .level = LEVEL_DENY,
        .summary = "The backupmeta lists PVs that no store uses, as a scale-in leaves behind.",
        .fix = "TiDB Operator before v1.4.4 would retry for ever; later ones skip them, and no data is missing. "
               "Restore a copy of backupmeta without these PVs and their claims, under a new prefix.",
        .check = {[ON_RESTORE] = backup_leftover_volumes},
    },
    {
        .id = "restore-unpaired-volumes",
        .level = LEVEL_DENY,
        .summary = "The backupmeta lists unequal numbers of PVs and claims.",
        .fix = "Every version of TiDB Operator would retry for ever. "
               "Restore a copy of backupmeta with only the PVs and claims in use, under a new prefix.",
        .check = {[ON_RESTORE] = backup_unpaired_volumes},
    },
    {
        .id = "restore-target-mismatch",
        .level = LEVEL_DENY,
        .summary = "The target TidbCluster is not shaped like the one that was backed up.",
        .fix = "Each snapshot needs its own store and volume. Give the target the shape of the backup.",
        .check = {[ON_RESTORE] = backup_unlike_target},
    },
    {
        .id = "eviction-breaks-quorum",
        .level = LEVEL_DENY,
        .summary = "A PD or TiKV Pod is evicted while others are down, so that a quorum would be lost.",
        .fix = "The drain goes on by itself once they serve again.",
        .check = {[ON_EVICTION] = eviction_breaks_quorum},
    },
    {
        .id = "eviction-changes-version",
        .level = LEVEL_DENY,
        .summary = "An evicted Pod would be upgraded outside a canary, or go back to an older image.",
        .fix = "Finish or revert the rollout first.",
        .check = {[ON_EVICTION] = eviction_changes_version},
    },
    {
        .id = "eviction-awaits-turn",
        .level = LEVEL_DENY,
        .summary = "A PD or TiKV Pod is evicted before the reconciler has moved its leaders and given it the turn.",
        .fix = "Keep trying, as kubectl drain does. If nothing moves, check that tidegate's reconciler runs.",
        .check = {[ON_EVICTION] = eviction_awaits_turn},
    },
    {
        .id = "allow-malformed",
        .level = LEVEL_WARN,
        .summary = "The annotation tidegate.io/allow cannot be read, or names no rule.",
        .fix = "Write it as \"<rule-id>[,<rule-id>] until <RFC 3339 time>\".",
        .check = {[ON_CLUSTER] = allow_malformed, [ON_SET] = allow_malformed, [ON_RESTORE] = allow_malformed},
        .of_state = true,
    },
};

const size_t rule_count = COUNT(rules);

const Rule *rule_named(const char *id)
{
    for (const Rule *rule = rules; rule < rules + rule_count; rule++)
        if (text_equal(rule->id, id))
            return rule;
    return NULL;
}
