/* Config under which a store would lose its data, or could not read it. */
#include "api/pod/config.h"
#include "api/pod/data_settings.h"
#include "base/json/tree.h"
#include "rules/facts/component_edit.h"
#include "rules/facts/edits.h"
#include "rules/facts/past.h"
#include "rules/facts/volume_edit.h"

static Finding *report_hazard(Report *out, ComponentId id, DataHazard hazard)
{
    const char *field = config_field(id, &hazard.key);
    Finding *finding = report(out, field, "%s %s", hazard.key, hazard.problem);

    finding->fix = text_or(hazard.fix, finding->fix);
    return finding;
}

/* A store that is replaced for other volumes never starts on the new config, so its directories may move. */
static DataHazards hazards_for(const Change *change, ComponentId id, const Claim *data, DataHazards hazards)
{
    const TidbCluster *after = change->after.cluster;
    bool replaced = data && pairs_get(data->meta.annotations, ANNOTATION_VOLUMES)
                        ? change->facts.reconciled && after->spec.replace_claims &&
                              claim_has_other_volumes(data, wanted_claims(after, id))
                        : edit_replaces_members(change, id);

    for (size_t i = hazards.count; replaced && i-- > 0;)
        if (hazards.items[i].of_directory)
            REMOVE(hazards, &hazards.items[i]);
    return hazards;
}

/* Returns whether any claim has a note. The old spec does not count then: it may be the fault. */
static bool judge_by_notes(const Change *change, const Group *group, Pairs wanted, Report *out)
{
    Objects claims = group_claims(group);
    bool noted = false;

    EACH (claim, claims) {
        Pairs had = noted_data_settings(*claim);
        DataHazards hazards = hazards_for(change, group->id, *claim, data_hazards(group->id, had, wanted));

        noted |= had.count > 0;
        EACH (hazard, hazards)
            report_hazard(out, group->id, *hazard)->futile = true;
        if (hazards.count > 0)
            break;
    }
    return noted;
}

/* With no note, only a rollout that fails at its first Pod hints that the stored spec is not what the stores have. */
static void soften_if_unsure(const Group *group, Finding *finding)
{
    if (!group_has_run(group))
        only_warn(finding, UNLESS_NEVER_STARTED);
    else if (group_rollout(group).unproven && group_unhealthy(group) > 0)
        only_warn(finding, "The rollout is failing, so this is taken for its repair.");
}

/* TiKV does not start without Titan while Titan holds files. It is on by default in a cluster created on v7.6 or later.
 */
static void check_titan(const Group *group, const ComponentSpec *was, const ComponentSpec *now, Report *out)
{
    const char *key = "rocksdb.titan.enabled", *before = text_or(config_text(was, TIKV, key), "unset");

    if (text_equal(before, "false") || !text_equal(config_text(now, TIKV, key), "false"))
        return;
    Finding *finding = report_hazard(
        out, TIKV,
        (DataHazard){
            key,
            text_format("cannot change from %s to false. A store with Titan's files refuses to start.",
                        text_shorten(before, 256)),
            .fix =
                "First set rocksdb.defaultcf.titan.blob-run-mode to \"fallback\", and wait until no blob file is left."});
    soften_if_unsure(group, finding);
    if (finding->level == LEVEL_DENY &&
        (!text_equal(before, "true") ||
         text_equal(config_text(was, TIKV, "rocksdb.defaultcf.titan.blob-run-mode"), "fallback")))
        only_warn(finding, "They may have none, so this is only a warning.");
}

static void check_component(const Change *change, ComponentId id, Report *out)
{
    const ComponentSpec *was = stored_component(change, id), *now = &change->after.cluster->spec.component[id];

    /* An upgrade matters only where it moves the default of Raft Engine's directory. */
    if (!now->present ||
        (was && json_identical(was->config, now->config) &&
         (!text_contains(json_source(now->config), "raftdb-path") || text_equal(was->full_image, now->full_image))) ||
        !parsed_config(now, id))
        return;
    Version version = image_release(wanted_image(change->after.cluster, id));
    Version before = was ? image_release(wanted_image(change->before.cluster, id)) : version;
    Group group = group_of(change, id);
    /* A change of dataSubDir or of storageClaims has a rule of its own. */
    Pairs wanted = data_settings(was ? was : now, id, parsed_config(now, id), version);
    bool noted = judge_by_notes(change, &group, wanted, out);

    if (!was || !parsed_config(was, id) || (!group_has_run(&group) && cluster_life(change) != LIFE_UNKNOWN))
        return;
    DataHazards hazards =
        noted ? (DataHazards){0}
              : hazards_for(
                    change, id, NULL,
                    data_hazards(id, lasting_settings(was, id, data_settings(was, id, parsed_config(was, id), before)),
                                 wanted));
    EACH (hazard, hazards)
        soften_if_unsure(&group, report_hazard(out, id, *hazard));
    if (id == TIKV)
        check_titan(&group, was, now, out);
}

static void data_format_changed(const Change *change, Report *out)
{
    check_component(change, TIKV, out);
    check_component(change, TIFLASH, out);
}

/* Most edits leave a section's config and its mounts alone, and need no parsing. */
static bool is_edited(const Change *change, ComponentId id)
{
    const ComponentSpec *was = stored_component(change, id), *now = &change->after.cluster->spec.component[id];

    return json_present(now->config) && !(was && json_identical(was->source, now->source));
}

static void data_not_kept(const Change *change, Report *out)
{
    const TidbCluster *cluster = change->after.cluster;

    EACH_COMPONENT (id) {
        const ComponentSpec *spec = &cluster->spec.component[id];
        const Toml *config = components[id].has_stores && is_edited(change, id) ? parsed_config(spec, id) : NULL;
        DataHazards hazards = config ? directories_on_no_volume(spec, id, config) : (DataHazards){0};

        EACH (hazard, hazards)
            report_hazard(out, id, *hazard)->futile = true;
    }
    const ComponentSpec *tidb = stored_component(change, TIDB);
    if ((is_edited(change, TIKV) || !tidb || tidb->replicas == 0) && ttl_meets_tidb(cluster))
        report_hazard(out, TIKV,
                      (DataHazard){"storage.enable-ttl",
                                   "is for RawKV alone, and corrupts TiDB's data under API version 1.",
                                   .fix = "Remove it, or create the cluster with storage.api-version = 2."});
}

static const Rule rules[] = {
    {
        .id = "data-format-changed",
        .level = LEVEL_DENY,
        .summary =
            "A config moves the data of TiKV or TiFlash, changes its format, or drops the master key that it is encrypted with.",
        .fix = "Keep the value, or move the data to new stores or a new cluster that has the other.",
        .check = {[ON_CLUSTER] = data_format_changed},
    },
    {
        .id = "data-not-kept",
        .level = LEVEL_DENY,
        .summary = "A directory of TiKV or TiFlash lies on no lasting volume, or enable-ttl is set beside TiDB.",
        .fix = "Correct the config.",
        .check = {[ON_CLUSTER] = data_not_kept},
        .of_state = true,
    },
};

const RuleTable data_format_rules = {rules, COUNT(rules)};
