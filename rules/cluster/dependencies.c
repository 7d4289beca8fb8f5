/* Components that lack what they depend on, and images that were never published. */
#include "api/pod/config.h"
#include "api/releases.h"
#include "base/json/tree.h"
#include "rules/facts/component_edit.h"
#include "rules/facts/edits.h"

static const struct {
    ComponentId id, needs;
} needs[] = {{TIKV, PD}, {TIDB, TIKV}, {TIFLASH, TIKV}, {TICDC, TIKV}, {TIPROXY, TIDB}};

static bool config_edited(const Change *change, ComponentId id)
{
    const ComponentSpec *old = stored_component(change, id);

    return !old || !json_identical(old->config, change->after.cluster->spec.component[id].config) ||
           change->before.cluster->spec.pump.at;
}

/* The field that turns a switch of TiDB's to that value, or NULL. */
static const char *switched(const Change *change, const char *const keys[2], const char *flag, const char *value)
{
    const ComponentSpec *tidb = &change->after.cluster->spec.component[TIDB];

    EACH (argument, tidb->arguments) {
        const char *rest = text_after(*argument + strspn(*argument, "-"), flag);

        if (rest && text_equal(*rest ? text_after(rest, "=") : "true", value))
            return "spec.tidb.arguments";
    }
    for (size_t i = 0; i < 2 && keys[i] && json_present(tidb->config) && config_edited(change, TIDB); i++)
        if (text_equal(config_text(tidb, TIDB, keys[i]), value))
            return "spec.tidb.config";
    return NULL;
}

static void check_binlog(const Change *change, Report *out)
{
    const TidbCluster *cluster = change->after.cluster;
    /* Under the reconciler, unsupported-field refuses that field. */
    bool by_field = !change->facts.reconciled && json_true(cluster->spec.component[TIDB].binlog);
    const char *field = by_field ? "spec.tidb.binlogEnabled"
                                 : switched(change, (const char *[]){"binlog.enable", NULL}, "enable-binlog", "true");

    if (!field || json_present(cluster->spec.pump))
        return;
    Finding *finding = report(out, field, "turns the binlog on, and there is no Pump. TiDB would exit as it starts.");
    finding->fix = "Turn it off. TiCDC has replaced the binlog.";
    if (cluster_joins(cluster) || !by_field)
        only_warn(finding, "A Pump may run elsewhere, so this is only a warning.");
}

static void dependency_missing(const Change *change, Report *out)
{
    const TidbCluster *cluster = change->after.cluster;
    const ComponentSpec *all = cluster->spec.component;
    const char *const ddl_keys[] = {"instance.tidb_enable_ddl", "run-ddl"};

    check_binlog(change, out);
    if (cluster_joins(cluster))
        return;
    /* Taking a section away has rules of its own. */
    for (size_t i = 0; i < COUNT(needs); i++)
        if (all[needs[i].id].replicas > 0 && !all[needs[i].needs].present && !stored_component(change, needs[i].needs))
            report(out, text_format("spec.%s", components[needs[i].id].name),
                   "cannot work without %s, and this cluster has none and joins no other.",
                   components[needs[i].needs].title)
                ->level = LEVEL_WARN;
    if (!change->facts.reconciled && json_is(json_get(all[PD].source, "mode"), "ms") &&
        json_count(cluster->spec.microservices) == 0)
        report(out, "spec.pd.mode", "is ms, and spec.pdms has no service to give timestamps.")->level = LEVEL_WARN;
    const char *no_ddl = switched(change, ddl_keys, "run-ddl", "false");
    if (no_ddl) {
        Finding *finding = report(
            out, no_ddl, "leaves no TiDB of this cluster to run DDL, so every schema change would hang with no error.");

        finding->level = LEVEL_WARN;
        finding->fix = "Leave DDL on, unless the TiDB of a joined cluster runs it.";
    }
}

static void check_tag(const TidbCluster *cluster, ComponentId id, Texts *reported, Report *out)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    const char *tag = text_or(spec->pod.version, ""), *base = text_or(spec->base_image, components[id].base_image);
    bool inherited = spec->pod.version == cluster->spec.pod.version,
         official = text_equal(base, components[id].base_image);
    const char *field = inherited ? "spec.version" : text_format("spec.%s.version", components[id].name);
    Version version = version_parse(tag + (*tag == 'V'));

    if (!version.known || (id == TIPROXY ? version.major < 4 && *tag == 'v' : *tag == 'v') ||
        !text_equal(wanted_image(cluster, id), component_image(cluster, id)))
        return;
    if (id == TIPROXY && version.major >= 4 && (official || inherited)) {
        Finding *finding = report(out, "spec.tiproxy.version",
                                  "%s the database's version, %s, and TiProxy numbers its own releases from v1.",
                                  inherited ? "is missing, so TiProxy gets" : "is", quoted(tag));

        finding->fix = "Set spec.tiproxy.version to a release of TiProxy, such as v1.3.0.";
        if (!official)
            only_warn(finding, "Your own image may have that tag, so this is only a warning.");
    } else if (official && *tag != 'v' && (id == TIPROXY || is_tidb_release(id, version)) &&
               first_of_field(reported, field)) {
        report(out, field, "%s is not a tag of PingCAP's images, whose releases start with a v.", quoted(tag))->fix =
            text_format("Write v%s.", text_shorten(tag + (*tag == 'V'), 100));
    }
}

static void image_impossible(const Change *change, Report *out)
{
    Texts reported = {0};

    EACH_COMPONENT (id)
        if (change->after.cluster->spec.component[id].present)
            check_tag(change->after.cluster, id, &reported, out);
}

static const Rule rules[] = {
    {
        .id = "dependency-missing",
        .level = LEVEL_DENY,
        .summary =
            "TiDB is to write a binlog with no Pump. Any other missing component, or no TiDB for DDL, is a warning.",
        .fix = "Add it, or join a cluster that has it with spec.cluster.",
        .check = {[ON_CLUSTER] = dependency_missing},
        .of_state = true,
    },
    {
        .id = "image-impossible",
        .level = LEVEL_DENY,
        .summary = "TiProxy gets the database's version, or a release of PingCAP's lacks its v.",
        .fix = "Name a release that exists.",
        .check = {[ON_CLUSTER] = image_impossible},
        .of_state = true,
    },
};

const RuleTable dependency_rules = {rules, COUNT(rules)};
