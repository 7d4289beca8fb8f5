/* Operations that overlap: a scale-in and an upgrade of the same stores, by whichever route and in whichever order. */
#include "rules/cluster/restarts.h"
#include "rules/facts/component_edit.h"
#include "rules/facts/past.h"

enum { LEAVING_NAMED = 3 };

/* What the reconciler is doing or, when it can do nothing, what holds it up. */
static const char *planner_says(const Edit *edit)
{
    static const char *const types[] = {"Progressing", "Blocked"};
    const TidbCluster *cluster = edit->group.cluster;

    for (size_t i = 0; cluster && edit->change->facts.reconciled && i < COUNT(types); i++) {
        const Condition *condition = condition_find(cluster->status.conditions, types[i]);

        if (condition && text_equal(condition->status, "True") && !text_empty(condition->message))
            return text_format(" Status says: \"%s\".", text_shorten(condition->message, 512));
    }
    return "";
}

static const char *first_few(Texts phrases)
{
    size_t count = phrases.count;

    phrases.count = LEAST(count, LEAVING_NAMED);
    return text_format("%s%s", texts_join(phrases, ", "),
                       count > phrases.count ? text_format(", and %zu more", count - phrases.count) : "");
}

static const char *rollout_phrase(const Edit *edit, const Rollout *rollout)
{
    const char *doing = "is upgrading";

    if (rollout->same_image)
        doing = "is upgrading to a new Pod template";
    else if (rollout->wanted)
        doing = text_format("is upgrading to %s", image_version(rollout->wanted));
    if (rollout->total <= 0)
        return text_format("%s %s", edit->title, doing);
    return text_format("%s %s (%lld of %lld stores done)", edit->title, doing, (long long)rollout->done,
                       (long long)rollout->total);
}

static bool removes_stores(const Edit *edit)
{
    return edit->new_replicas < edit->old_replicas && group_loses_store(&edit->group, edit->new_size);
}

/* Going back to the image that the StatefulSet still has restarts nothing. */
static bool changes_image(const Edit *edit, const Rollout *rollout)
{
    bool taken_back = rollout->pending && same_release(edit->new_image, rollout->template) &&
                      !same_release(edit->new_image, edit->old_image);

    return !text_equal(edit->old_image, edit->new_image) && !taken_back;
}

static void scale_in_during_upgrade(const Edit *edit, Report *out)
{
    bool certain = removes_stores(edit);

    if (!certain && cluster_life(edit->change) != LIFE_UNKNOWN)
        return;
    Rollout rollout = group_rollout(&edit->group);
    bool upgrading = rollout.rolling || (rollout.pending && text_equal(edit->old_image, edit->new_image));
    const char *scaling = cannot_scale_in(edit);

    if (!changes_image(edit, &rollout)) {
        if (upgrading && certain)
            report(out, edit->replicas_field, "%s while %s.%s", scaling, rollout_phrase(edit, &rollout),
                   planner_says(edit));
        return;
    }
    Finding *finding = report(out, edit->replicas_field, "%s in the edit that changes %s %s.%s", scaling,
                              edit->image_field, image_change(edit), planner_says(edit));
    const char *order =
        rollout.rolling || rollout.pending
            ? text_format("Apply the change of %s first, wait for the upgrade, then scale in.", edit->image_field)
            : text_format("Apply the scale-in first, wait until its stores are gone, then change %s.",
                          edit->image_field);
    finding->fix = text_format("A departing store would be restarted and stall both. %s", order);
    if (!certain)
        only_warn(finding, UNLESS_NEVER_STARTED);
}

static void upgrade_during_scale_in(const Edit *edit, Report *out)
{
    if (text_equal(edit->old_image, edit->new_image) || removes_stores(edit))
        return;
    Texts leaving = group_leaving(&edit->group, edit->kept);
    if (leaving.count == 0)
        return;
    Rollout rollout = group_rollout(&edit->group);

    /* Replacing an image that has not reached the stores, or has never run well on one, makes nothing worse. */
    bool never_written = rollout.template && !same_release(edit->old_image, rollout.template);
    if (never_written || rollout.unproven)
        return;
    report(out, edit->image_field, "cannot change %s while %s is scaling in (%s).%s", image_change(edit), edit->title,
           first_few(leaving), planner_says(edit));
}

static void scaled_in_while_upgrading(const Change *change, Report *out)
{
    Edits edits = replica_edits(change, shrinks_stores);

    EACH (edit, edits)
        scale_in_during_upgrade(edit, out);
}

static bool has_old_stores(const Edit *edit)
{
    return components[edit->id].has_stores && edit->old_image;
}

static void upgraded_while_scaling_in(const Change *change, Report *out)
{
    Edits edits = image_edits(change, has_old_stores);

    EACH (edit, edits)
        upgrade_during_scale_in(edit, out);
}

static bool grows_data(const Edit *edit)
{
    return components[edit->id].holds_data && edit->old_image && edit->new_replicas > edit->old_replicas;
}

static void scaled_out_while_scaling_in(const Change *change, Report *out)
{
    Edits edits = replica_edits(change, grows_data);

    EACH (edit, edits) {
        const ComponentStatus *status = group_status(&edit->group);
        int64_t kept = group_size_for(&edit->group, edit->old_replicas);
        Texts leaving = edit->id == PD ? (Texts){0} : group_leaving(&edit->group, kept);

        if (edit->id == PD && status->synced && (int64_t)status->members.count > kept)
            PUSH(leaving, text_format("it has %zu members", status->members.count));
        if (leaving.count == 0)
            continue;
        Finding *finding = report(out, edit->replicas_field, "rises from %lld to %lld while %s is scaling in (%s).",
                                  edit->old_replicas, edit->new_replicas, edit->title, first_few(leaving));
        if (change->facts.reconciled || edit->id == PD)
            finding->fix = "A removal that has ended is not undone: that Pod starts again on an empty volume.";
    }
}

/* TiDB Operator answers each new template by raising the partition to the top again. */
static void edited_while_rolling(const Change *change, Report *out)
{
    if (!change->before.cluster || change->facts.reconciled)
        return;
    EACH_COMPONENT (id) {
        const StatefulSet *set = facts_set(&change->facts, id);
        const SetStatus *counts = set ? &set->status : &change->before.cluster->status.component[id].set;
        const ComponentSpec *spec = &change->after.cluster->spec.component[id];

        if (!spec->present || counts->updated <= 0 || counts->updated >= counts->replicas ||
            text_equal(counts->current_revision, counts->update_revision) ||
            text_equal(spec->pod.set_update_strategy, "OnDelete") || !edit_changes_template(change, id))
            continue;
        Group group = group_of(change, id);
        Finding *finding = report(
            out, text_format("spec.%s", components[id].name),
            "gets another Pod template while %lld of %lld Pods are upgraded. TiDB Operator starts again from the top, "
            "and an upgraded Pod that is lost meanwhile comes back on the template before the upgrade.",
            (long long)counts->updated, (long long)counts->replicas);
        if (group_rollout(&group).unproven)
            finding->fix = "None of those works yet. If one stays down on the template that failed, delete that Pod.";
    }
}

static const Rule rules[] = {
    {
        .id = "scale-in-during-upgrade",
        .level = LEVEL_DENY,
        .summary = "TiKV or TiFlash is scaled in during its upgrade, or by the edit that starts one.",
        .fix = "A departing store would be restarted and stall both. Wait for the upgrade, then apply this again.",
        .check = {[ON_CLUSTER] = scaled_in_while_upgrading, [ON_SET] = scaled_in_while_upgrading},
    },
    {
        .id = "upgrade-during-scale-in",
        .level = LEVEL_DENY,
        .summary = "The version of TiKV or TiFlash changes while its stores are leaving.",
        .fix = "A departing store would be restarted and stall both. Wait for the scale-in, then apply this again.",
        .check = {[ON_CLUSTER] = upgraded_while_scaling_in, [ON_SET] = upgraded_while_scaling_in},
    },
    {
        .id = "scale-out-during-scale-in",
        .level = LEVEL_WARN,
        .summary = "The replicas of PD, TiKV or TiFlash rise while members are leaving.",
        .fix =
            "TiDB Operator does not cancel a removal. To keep a store that is Offline, run `pd-ctl store cancel-delete`.",
        .check = {[ON_CLUSTER] = scaled_out_while_scaling_in},
    },
    {
        .id = "edit-during-upgrade",
        .level = LEVEL_WARN,
        .summary = "Beside TiDB Operator, a component's Pod template changes again in the middle of a rollout.",
        .fix = "Delete or evict none of its Pods until the rollout has ended.",
        .check = {[ON_CLUSTER] = edited_while_rolling},
    },
};

const RuleTable overlap_rules = {rules, COUNT(rules)};
