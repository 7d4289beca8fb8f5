/* A person's edit of a StatefulSet that an operator keeps: what Kubernetes would do with it, and what the operator. */
#include "base/json/tree.h"
#include "rules/workload/partition.h"

/* A StatefulSet whose cluster is gone or going is nobody's. */
static bool is_kept(const Change *change, ComponentId *id)
{
    const Facts *facts = &change->facts;

    return change->before.set && component_of(change->before.meta, id) && !change->before.meta->deleted_at &&
           !facts->cluster_absent && !(facts->cluster && facts->cluster->meta.deleted_at);
}

static void set_rolls_unguarded(const Change *change, Report *out)
{
    const StatefulSet *before = change->before.set, *after = change->after.set;
    ComponentId id;

    if (!is_kept(change, &id) || !components[id].holds_data || set_reach(after) >= int_or(after->replicas, 1))
        return;
    bool new_template = !json_same(before->template, after->template);
    if (!new_template && (set_reach(after) >= set_reach(before) || before->status.updated >= before->status.replicas))
        return;
    Finding *finding =
        report(out, new_template ? "spec.template" : "spec.updateStrategy",
               "Kubernetes would restart the %s Pods from %lld up, without moving their leaders or asking PD.",
               components[id].title, (long long)set_reach(after));

    /* Beside TiDB Operator this is the known way to free a stalled rollout. */
    if (!change->facts.reconciled)
        finding->level = LEVEL_WARN;
}

static void set_renumbered(const Change *change, Report *out)
{
    const StatefulSet *before = change->before.set, *after = change->after.set;
    ComponentId id;

    if (is_kept(change, &id) && after->first_ordinal != 0 && after->first_ordinal != before->first_ordinal)
        report(
            out, "spec.ordinals.start",
            "cannot change from %lld to %lld: Kubernetes would delete the lowest Pods, which the operator counts on.",
            (long long)before->first_ordinal, (long long)after->first_ordinal);
}

static void check_retention(const char *when, const char *was, const char *now, Report *out)
{
    if (text_equal(now, "Delete") && !text_equal(was, "Delete"))
        report(out, text_format("spec.persistentVolumeClaimRetentionPolicy.%s", when),
               "cannot change from Retain to Delete: the operator deletes or empties this StatefulSet to suspend it, "
               "and Kubernetes would then delete its volumes.");
}

static void set_deletes_claims(const Change *change, Report *out)
{
    const StatefulSet *before = change->before.set, *after = change->after.set;
    ComponentId id;

    if (!is_kept(change, &id) || !components[id].holds_data)
        return;
    check_retention("whenDeleted", before->claims_when_deleted, after->claims_when_deleted, out);
    check_retention("whenScaled", before->claims_when_scaled, after->claims_when_scaled, out);
}

static void set_disowned(const Change *change, Report *out)
{
    static const char *const keys[] = {LABEL_NAME, LABEL_MANAGED_BY, LABEL_INSTANCE, LABEL_COMPONENT};
    ComponentId id;

    if (!is_kept(change, &id))
        return;
    for (size_t i = 0; i < COUNT(keys); i++) {
        const char *was = pairs_get(change->before.meta->labels, keys[i]);
        const char *now = pairs_get(change->after.meta->labels, keys[i]);

        /* Going back to what its Pods carry is the repair. */
        if (was && !text_equal(was, now) &&
            !json_is(JSON_AT(change->after.set->template, "metadata", "labels", keys[i]), text_or(now, "")))
            report(out, text_format("metadata.labels[%s]", keys[i]),
                   "cannot change from %s to %s: this label tells whose StatefulSet it is.", text_shorten(was, 80),
                   text_shorten(text_or(now, "nothing"), 80));
    }
    if (change->facts.drops_upstream_applied && !change->facts.reconciled)
        report(out, "metadata.annotations[" ANNOTATION_UPSTREAM_APPLIED "]",
               "cannot be removed: TiDB Operator compares with it, and stops rolling out without it.");
}

static void set_edit_undone(const Change *change, Report *out)
{
    const StatefulSet *before = change->before.set, *after = change->after.set;
    const TidbCluster *cluster = change->facts.cluster;
    ComponentId id;

    if (!cluster || cluster->spec.paused || !is_kept(change, &id))
        return;
    const char *name = text_shorten(cluster->meta.name, 80), *section = components[id].name;
    long long was = int_or(before->replicas, 1), now = int_or(after->replicas, 1);

    if (was != now && now != cluster->spec.component[id].replicas)
        report(out, "spec.replicas", "changes from %lld to %lld, but spec.%s.replicas of TidbCluster %s is %lld.", was,
               now, section, name, (long long)cluster->spec.component[id].replicas);
    if (!json_same(before->template, after->template))
        report(out, "spec.template", "changes, but is made from spec.%s of TidbCluster %s.", section, name);
}

static const Rule rules[] = {
    {
        .id = "set-rolls-unguarded",
        .level = LEVEL_DENY,
        .summary = "An edit of a StatefulSet lets Kubernetes restart PD, TiKV or TiFlash with no regard for leaders. "
                   "Beside TiDB Operator, that is a warning.",
        .fix = "Edit the TidbCluster instead, and let its operator restart them.",
        .check = {[ON_SET] = set_rolls_unguarded},
    },
    {
        .id = "set-renumbered",
        .level = LEVEL_DENY,
        .summary = "A StatefulSet's ordinals no longer start at 0.",
        .fix = "Leave it at 0. To replace one member, annotate its Pod with tidb.pingcap.com/replace-volume=true.",
        .check = {[ON_SET] = set_renumbered},
    },
    {
        .id = "set-deletes-claims",
        .level = LEVEL_DENY,
        .summary = "A StatefulSet that holds data is told to delete its claims.",
        .fix = "Keep Retain. spec.enablePVReclaim on the TidbCluster deletes the claims that a scale-in leaves.",
        .check = {[ON_SET] = set_deletes_claims},
    },
    {
        .id = "set-disowned",
        .level = LEVEL_DENY,
        .summary = "A StatefulSet loses a label or an annotation that its operator needs.",
        .fix = "Keep it as it is.",
        .check = {[ON_SET] = set_disowned},
    },
    {
        .id = "set-edit-undone",
        .level = LEVEL_WARN,
        .summary = "A StatefulSet's replicas or template are edited directly.",
        .fix = "The operator will undo this. Edit the TidbCluster instead.",
        .check = {[ON_SET] = set_edit_undone},
    },
};

const RuleTable set_edit_rules = {rules, COUNT(rules)};
