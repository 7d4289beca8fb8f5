/* Settings that are written into selectors, PD's membership or the data at a cluster's first start. */
#include "api/immutable.h"

#include "api/claims.h"
#include "api/conditions.h"
#include "api/pod/layout.h"
#include "api/tls_switch.h"
#include "rules/facts/component_edit.h"
#include "rules/facts/past.h"
#include "tidb/servers.h"

#define KEPT_BY_RECONCILER "tidegate's reconciler goes on with the old value, and reports the cluster as Blocked."

static const char *const harms[IMMUTABLE_SETTING_COUNT] = {
    [IMMUTABLE_INSTANCE] = "It is part of the selectors, which Kubernetes does not let change.",
    [IMMUTABLE_DOMAIN] = "It is part of the addresses that PD has stored for its members.",
    [IMMUTABLE_PD_DIRECTORY] = "Each member would start on an empty directory.",
    [IMMUTABLE_TIKV_DIRECTORY] = "Each store would start on an empty directory, under an address that is taken.",
    [IMMUTABLE_IPV6] = "Restarted servers would listen where the others do not look for them.",
    [IMMUTABLE_TLS] = "PD has stored its members' addresses with their scheme, so they would lose each other.",
};

/* One setting that an edit changes. */
typedef struct Recreation {
    const Change *change;
    ImmutableSetting setting;
    const char *was, *now;
    Group owner; /* the component that it concerns first */
} Recreation;

static const char *quoted(const char *value)
{
    if (text_equal(value, "true") || text_equal(value, "false"))
        return value;
    return text_empty(value) ? "none" : text_format("\"%s\"", text_shorten(value, 128));
}

/* A claim in use that was written under this value; or, with `same` false, under another. */
static const Claim *claim_created_with(const Facts *facts, ImmutableSetting setting, const char *value, bool same)
{
    Objects claims = load_objects(facts->claims);

    EACH (claim, claims) {
        const char *noted = claim_marked(*claim) || !claim_cluster_id(*claim) ? NULL : immutable_noted(*claim, setting);

        if (noted && text_equal(noted, value) == same)
            return *claim;
    }
    return NULL;
}

static bool objects_have_value(const Recreation *r)
{
    const Group *owner = &r->owner;

    EACH (set, r->change->facts.sets)
        if (r->setting == IMMUTABLE_INSTANCE &&
            text_equal(pairs_get(((const Meta *)*set)->labels, LABEL_INSTANCE), r->now))
            return true;
    if (r->setting != IMMUTABLE_TLS)
        return false;
    bool wanted = r->change->after.cluster->spec.tls;
    Objects pods = group_pods(owner);
    EACH (pod, pods)
        if (pod_mounts_certificate(&((const Pod *)*pod)->spec, owner->id) == wanted)
            return true;
    return owner->set && pod_mounts_certificate(&owner->set->pod, owner->id) == wanted;
}

static bool members_have_value(const Recreation *r)
{
    const TidbCluster *after = r->change->after.cluster;

    EACH (member, r->change->before.cluster->status.component[PD].members) {
        if (r->setting == IMMUTABLE_TLS && text_after(member->client_url, after->spec.tls ? "https://" : "http://"))
            return true;
        if (r->setting == IMMUTABLE_DOMAIN && address_ordinal(after, PD, member->client_url) >= 0)
            return true;
    }
    return false;
}

/* The stored value got there past the webhook, and the edit puts back what really runs. */
static bool is_repair(const Recreation *r)
{
    const Condition *blocked = condition_find(r->change->before.cluster->status.conditions, "Blocked");

    return claim_created_with(&r->change->facts, r->setting, r->now, true) || objects_have_value(r) ||
           (blocked && text_contains(blocked->message, immutable_complaint(r->setting, r->now))) ||
           (members_have_value(r) && group_unsettled(&r->owner));
}

/* These are only in the start script, so beside TiDB Operator a rollout that fails at once is the one sign of such a
 * change. */
static bool may_be_repair(const Recreation *r)
{
    bool in_script =
        r->setting == IMMUTABLE_PD_DIRECTORY || r->setting == IMMUTABLE_TIKV_DIRECTORY || r->setting == IMMUTABLE_IPV6;
    Rollout rollout = group_rollout(&r->owner);

    return in_script && !r->change->facts.reconciled && rollout.unproven && group_unhealthy(&r->owner) > 0 &&
           !claim_created_with(&r->change->facts, r->setting, r->now, false);
}

static bool has_single_pd(const TidbCluster *before, const TidbCluster *after)
{
    const ComponentStatus *pd = &before->status.component[PD];

    return before->spec.component[PD].replicas == 1 && after->spec.component[PD].replicas <= 1 &&
           pd->members.count <= 1 && pd->peer_members.count == 0;
}

/* The changes that TiDB Operator's manual has a procedure for. NULL for any other. */
static const char *procedure(const Recreation *r)
{
    const TidbCluster *before = r->change->before.cluster, *after = r->change->after.cluster;

    if (r->setting == IMMUTABLE_TLS && after->spec.tls && has_single_pd(before, after))
        return "With a single PD it can be done: afterwards, change that member's peer URL to https with etcdctl.";
    if (r->setting == IMMUTABLE_DOMAIN && text_empty(r->was))
        return "A first domain can be set: afterwards, add it to each member's peer URL with etcdctl.";
    return NULL;
}

/* The reconciler can stop a whole database only if that is one TidbCluster. */
static bool switches_tls(const Change *change)
{
    const TidbCluster *before = change->before.cluster;
    bool shared = before && cluster_joins(before);

    if (!before || !change->facts.reconciled || before->spec.tls == change->after.cluster->spec.tls)
        return false;
    EACH_COMPONENT (id)
        shared |= before->status.component[id].peer_members.count + before->status.component[id].peer_stores.count > 0;
    return !shared && !change->facts.joined;
}

static void tls_switched(const Change *change, Report *out)
{
    if (!switches_tls(change) || cluster_life(change) == LIFE_NOT_STARTED)
        return;
    const TidbCluster *before = change->before.cluster;
    bool on = !before->spec.tls;

    /* While a switch is under way, the edit takes it back. */
    if (condition_true(before->status.conditions, CONDITION_SWITCHING_TLS) ||
        is_repair(
            &(Recreation){change, IMMUTABLE_TLS, on ? "false" : "true", on ? "true" : "false", group_of(change, PD)}))
        return;
    Finding *finding = report(out, immutable_paths[IMMUTABLE_TLS],
                              "turning TLS %s needs an outage of about %s: every server is stopped and started again.",
                              on ? "on" : "off", duration_format(tls_outage(before)));
    if (cluster_life(change) == LIFE_UNKNOWN)
        only_warn(finding, UNLESS_NEVER_STARTED);
}

static void judge_recreation(const Recreation *r, Life life, Report *out)
{
    const Change *change = r->change;
    bool of_directory = r->setting == IMMUTABLE_PD_DIRECTORY || r->setting == IMMUTABLE_TIKV_DIRECTORY;

    if ((r->setting == IMMUTABLE_TLS && switches_tls(change)) || is_repair(r) ||
        (of_directory && !change->after.cluster->spec.component[r->owner.id].present))
        return;
    /* Only selectors exist before the first start. */
    if (life == LIFE_NOT_STARTED && (r->setting != IMMUTABLE_INSTANCE || !group_has_pods(&r->owner)))
        return;
    Finding *finding = report(out, immutable_paths[r->setting], "cannot change from %s to %s. %s", quoted(r->was),
                              quoted(r->now), harms[r->setting]);
    const char *kept = change->facts.reconciled ? KEPT_BY_RECONCILER : NULL;

    finding->futile = true;
    if (life == LIFE_NOT_STARTED) {
        only_warn(finding, "The cluster has not started, so nothing is lost.");
        finding->fix = "Delete the TidbCluster and create it again.";
    } else if (life == LIFE_UNKNOWN) {
        only_warn(finding, UNLESS_NEVER_STARTED);
    } else if (procedure(r)) {
        only_warn(finding, text_or(kept, procedure(r)));
    } else if (of_directory && !group_has_run(&r->owner)) {
        only_warn(finding, text_or(kept, "None is known to hold data yet, so this is only a warning."));
    } else if (may_be_repair(r)) {
        only_warn(finding, "The rollout is failing, so this is taken for its repair.");
    }
}

static void judge_against_claims(const Change *change, const ImmutableSettings *immutable, Report *out)
{
    for (ImmutableSetting setting = 0; setting <= IMMUTABLE_TLS; setting++) {
        const char *value = immutable_value(immutable, setting);
        const Claim *claim = claim_created_with(&change->facts, setting, value, false);

        if (claim && !claim_created_with(&change->facts, setting, value, true))
            report(out, immutable_paths[setting],
                   "cannot be %s, as the existing claim %s holds data written with %s. %s", quoted(value),
                   claim->meta.name, quoted(immutable_noted(claim, setting)), harms[setting])
                ->fix = "Use that value to resume on the data. For a new cluster, choose another name.";
    }
}

static void immutable_settings(const Change *change, Report *out)
{
    const TidbCluster *before = change->before.cluster;
    ImmutableSettings asked = immutable_settings_of(change->after.cluster);

    if (!before) {
        judge_against_claims(change, &asked, out);
        return;
    }
    ImmutableSettings original = immutable_settings_of(before);
    for (ImmutableSetting setting = 0; setting <= IMMUTABLE_TLS; setting++) {
        const char *was = immutable_value(&original, setting), *now = immutable_value(&asked, setting);
        bool of_stores = setting == IMMUTABLE_TIKV_DIRECTORY ||
                         (setting != IMMUTABLE_PD_DIRECTORY && !before->spec.component[PD].present);

        if (!text_equal(was, now))
            judge_recreation(&(Recreation){change, setting, was, now, group_of(change, of_stores ? TIKV : PD)},
                             cluster_life(change), out);
    }
}

static void join_changed(const Change *change, Report *out)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;

    if (!before)
        return;
    ImmutableSettings original = immutable_settings_of(before), asked = immutable_settings_of(after);
    const Condition *blocked = condition_find(before->status.conditions, "Blocked");

    for (ImmutableSetting setting = IMMUTABLE_ACROSS_K8S; setting < IMMUTABLE_SETTING_COUNT; setting++) {
        const char *was = immutable_value(&original, setting), *now = immutable_value(&asked, setting);

        if (text_equal(was, now) || cluster_life(change) != LIFE_STARTED ||
            (blocked && text_contains(blocked->message, immutable_complaint(setting, now))))
            continue;
        Finding *finding = report(out, immutable_paths[setting], "changes from %s to %s in a cluster that has started.",
                                  quoted(was), quoted(now));
        if (!cluster_joins(before) || cluster_joins(after) || after->spec.component[PD].replicas > 0)
            finding->level = LEVEL_WARN;
        else
            finding->fix = "Its servers would have no PD. Keep it, or first give this cluster PD members of its own.";
        return;
    }
}

static bool pods_mount(const Group *group, const char *config_map)
{
    Objects pods = group_pods(group);

    EACH (pod, pods)
        EACH (volume, ((const Pod *)*pod)->spec.volumes)
            if (text_equal(volume->config_map, config_map))
                return true;
    return false;
}

static void bootstrap_sql_changed(const Change *change, Report *out)
{
    const ComponentSpec *was = change->before.cluster ? &change->before.cluster->spec.component[TIDB] : NULL;
    const char *now = change->after.cluster->spec.component[TIDB].bootstrap_sql;

    if (!was || !was->present || text_empty(now) || text_equal(was->bootstrap_sql, now))
        return;
    Group tidb = group_of(change, TIDB);
    if (!group_has_run(&tidb) || pods_mount(&tidb, now))
        return;
    Finding *finding =
        report(out, "spec.tidb.bootstrapSQLConfigMapName", "cannot change from %s to %s once TiDB has started.",
               quoted(was->bootstrap_sql), quoted(now));
    if (group_rollout(&tidb).unproven && group_unhealthy(&tidb) > 0)
        only_warn(finding, "The rollout is failing, so this is taken for its repair.");
}

static const Rule rules[] = {
    {
        .id = "fixed-at-birth",
        .level = LEVEL_DENY,
        .summary = "preferIPv6, clusterDomain, a dataSubDir or the instance label differs from what the cluster first "
                   "started with. So does tlsCluster, in a shared database or beside TiDB Operator.",
        .fix = "Keep the value, or restore a backup into a new cluster that has the other.",
        .check = {[ON_CLUSTER] = immutable_settings},
    },
    {
        .id = RULE_TLS_SWITCHED,
        .level = LEVEL_DENY,
        .summary =
            "tlsCluster is turned on or off in a cluster that tidegate runs and no other shares. That takes an outage.",
        .fix =
            "Lift this rule to agree to that. The reconciler checks the Secrets first, and keeps to the maintenance window.",
        .check = {[ON_CLUSTER] = tls_switched},
    },
    {
        .id = "join-changed",
        .level = LEVEL_DENY,
        .summary =
            "cluster, pdAddresses or acrossK8s changes after the first start. It is refused only if no PD is left.",
        .fix = "Its data belongs to the database that it started in, so the new value must lead to the same PD.",
        .check = {[ON_CLUSTER] = join_changed},
        .binding = true,
    },
    {
        .id = "bootstrap-sql-changed",
        .level = LEVEL_DENY,
        .summary = "bootstrapSQLConfigMapName is added or changed after TiDB's first start.",
        .fix = "That SQL runs only when the database is created. Run the statements yourself.",
        .check = {[ON_CLUSTER] = bootstrap_sql_changed},
    },
};

const RuleTable immutable_rules = {rules, COUNT(rules)};
