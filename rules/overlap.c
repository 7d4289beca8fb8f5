/* Operations that overlap: a scale-in and an upgrade of the same stores, by whichever door and in whichever order. */
#include "rules/checks.h"
#include "rules/progress.h"
#include "tidb/version.h"

enum { LEAVING_NAMED = 3 };

/* One component's part of an edit, whether of the TidbCluster or of its StatefulSet. */
typedef struct Edit {
    Group group;
    const char *title, *replicas_field, *image_field;
    const char *old_image, *new_image;
    long long old_replicas, new_replicas;
    int64_t new_size;         /* in Pods */
    int64_t kept;             /* how many Pods remain once the scale-in under way has ended */
    const char *planner_says; /* a sentence, or "" */
} Edit;

typedef void EditCheck(const Edit *edit, Report *out);

static const char *version_of(const char *image)
{
    return text_shorten(text_or(image_tag(image), image), 128);
}

/* "from v8.5.2 to v8.5.3", or the whole images where the tags do not tell them apart. */
static const char *image_change(const Edit *edit)
{
    const char *from = version_of(edit->old_image), *to = version_of(edit->new_image);

    if (text_equal(from, to))
        return text_format("from %s to %s", text_shorten(edit->old_image, 256), text_shorten(edit->new_image, 256));
    return text_format("from %s to %s", from, to);
}

static const char *rollout_phrase(const Edit *edit, const Rollout *rollout)
{
    const char *doing = "is upgrading";

    if (rollout->same_image)
        doing = "is upgrading to a new Pod template";
    else if (rollout->wanted)
        doing = text_format("is upgrading to %s", version_of(rollout->wanted));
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
    if (!removes_stores(edit))
        return;
    Rollout rollout = group_rollout(&edit->group);
    bool upgrading = rollout.rolling || (rollout.pending && text_equal(edit->old_image, edit->new_image));
    const char *scaling = text_format("cannot scale in from %lld to %lld", edit->old_replicas, edit->new_replicas);

    if (!changes_image(edit, &rollout)) {
        if (upgrading)
            report(out, edit->replicas_field, "%s while %s.%s", scaling, rollout_phrase(edit, &rollout),
                   edit->planner_says);
        return;
    }
    Finding *finding = report(out, edit->replicas_field, "%s in the edit that changes %s %s.%s", scaling,
                              edit->image_field, image_change(edit), edit->planner_says);
    const char *order =
        rollout.rolling || rollout.pending
            ? text_format("Apply the change of %s first, wait for the upgrade, then scale in.", edit->image_field)
            : text_format("Apply the scale-in first, wait until its stores are gone, then change %s.",
                          edit->image_field);
    finding->fix = text_format("A departing store would be restarted and stall both. %s", order);
}

static void upgrade_during_scale_in(const Edit *edit, Report *out)
{
    if (text_equal(edit->old_image, edit->new_image) || removes_stores(edit))
        return;
    Rollout rollout = group_rollout(&edit->group);
    Texts leaving = group_leaving(&edit->group, edit->kept);
    size_t count = leaving.count;

    /* Replacing an image that has not reached the stores, or has never run well on one, makes nothing worse. */
    bool never_written = rollout.template && !same_release(edit->old_image, rollout.template);
    if (count == 0 || never_written || rollout.unproven)
        return;
    leaving.count = LEAST(count, LEAVING_NAMED);
    report(out, edit->image_field, "cannot change %s while %s is scaling in (%s%s).%s", image_change(edit), edit->title,
           texts_join(leaving, ", "), count > leaving.count ? text_format(", and %zu more", count - leaving.count) : "",
           edit->planner_says);
}

/* What the reconciler is doing or, when it can do nothing, what holds it up. */
static const char *planner_says(const TidbCluster *cluster)
{
    static const char *const types[] = {"Progressing", "Blocked"};

    for (size_t i = 0; i < COUNT(types); i++) {
        const Condition *condition = condition_find(cluster->status.conditions, types[i]);

        if (condition && text_equal(condition->status, "True") && !text_empty(condition->message))
            return text_format(" Status says: \"%s\".", text_shorten(condition->message, 512));
    }
    return "";
}

static Edit begin_edit(const Facts *facts, ComponentId id, const TidbCluster *cluster, const StatefulSet *set)
{
    return (Edit){
        .group = {id, cluster, set, facts_pods(facts, id)},
        .title = components[id].title,
        .planner_says = cluster && facts->reconciled ? planner_says(cluster) : "",
    };
}

/* The field whose edit changed the component's image. */
static const char *image_field(const TidbCluster *before, const TidbCluster *after, ComponentId id)
{
    const ComponentSpec *was = &before->spec.component[id], *now = &after->spec.component[id];
    const char *name = components[id].name, *key = "additionalContainers";

    if (!text_equal(was->pod.version, now->pod.version)) {
        if (!json_present(JSON_AT(before->spec.source, name, "version")) &&
            !json_present(JSON_AT(after->spec.source, name, "version")))
            return "spec.version";
        key = "version";
    } else if (!text_equal(component_image(before, id), component_image(after, id))) {
        key = text_equal(was->base_image, now->base_image) ? "image" : "baseImage";
    }
    return text_format("spec.%s.%s", name, key);
}

/* State comes from the old object: a replace drops status, and anyone can write it. */
static void check_cluster(const Change *change, EditCheck *check, Report *out)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;

    if (!before)
        return;
    EACH_COMPONENT (id) {
        const ComponentSpec *was = &before->spec.component[id], *now = &after->spec.component[id];

        if (!components[id].has_stores || !was->present || !now->present)
            continue;
        Edit edit = begin_edit(&change->facts, id, before, facts_set(&change->facts, id));
        edit.replicas_field = text_format("spec.%s.replicas", components[id].name);
        edit.old_replicas = was->replicas;
        edit.new_replicas = now->replicas;
        edit.new_size = group_size_for(&edit.group, now->replicas);
        edit.kept = edit.new_size;
        edit.image_field = image_field(before, after, id);
        edit.old_image = wanted_image(before, id);
        /* An unreadable version counts as absent, which is no change of image. */
        edit.new_image = field_unreadable(edit.image_field, after->faults) ? edit.old_image : wanted_image(after, id);
        check(&edit, out);
    }
}

static void check_set(const Change *change, EditCheck *check, Report *out)
{
    const StatefulSet *before = change->before.set, *after = change->after.set;
    const TidbCluster *cluster = change->facts.cluster;
    ComponentId id;

    if (!before || !component_of(&before->meta, &id) || !components[id].has_stores)
        return;
    Edit edit = begin_edit(&change->facts, id, cluster, before);
    edit.replicas_field = "spec.replicas";
    edit.old_replicas = int_or(before->replicas, 1);
    edit.new_replicas = edit.new_size = int_or(after->replicas, 1);
    edit.kept = edit.new_size;
    /* An operator shrinks the StatefulSet last, when the store has gone. */
    if (cluster && cluster->spec.component[id].present)
        edit.kept = LEAST(edit.kept, group_size_for(&edit.group, cluster->spec.component[id].replicas));
    edit.image_field = text_format("spec.template.spec.containers[%s].image", components[id].name);
    edit.old_image = pod_spec_image(&before->pod, components[id].name);
    edit.new_image = pod_spec_image(&after->pod, components[id].name);
    check(&edit, out);
}

static void cluster_scaled_in_while_upgrading(const Change *change, Report *out)
{
    check_cluster(change, scale_in_during_upgrade, out);
}

static void set_scaled_in_while_upgrading(const Change *change, Report *out)
{
    check_set(change, scale_in_during_upgrade, out);
}

static void cluster_upgraded_while_scaling_in(const Change *change, Report *out)
{
    check_cluster(change, upgrade_during_scale_in, out);
}

static void set_upgraded_while_scaling_in(const Change *change, Report *out)
{
    check_set(change, upgrade_during_scale_in, out);
}

static const Rule rules[] = {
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
};

const RuleTable overlap_rules = {rules, COUNT(rules)};
