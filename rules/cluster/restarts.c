/* What an edit will restart, and what it will not. It uses the same digests as the reconciler. */
#include "rules/cluster/restarts.h"

#include <inttypes.h>

#include "api/children.h"
#include "api/pace.h"
#include "api/pod/config.h"
#include "api/pod/layout.h"
#include "api/tls_switch.h"
#include "rules/facts/configs.h"
#include "rules/facts/edits.h"
#include "rules/facts/past.h"
#include "rules/facts/volume_edit.h"

enum { KEY_SHOWN = 64 };

typedef enum Effect { NOTHING, NEW_FILES, NEW_TEMPLATE } Effect;

static bool annotations_differ(Pairs a, Pairs b)
{
    EACH (pair, a)
        if (text_contains(pair->key, "pingcap.com/") && !pairs_get(b, pair->key))
            return true;
    return false;
}

/* False only where the digest is certain to stay, which spares most edits the work. */
static bool may_reach(const Change *change, EditedMembers edits, ComponentId id)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;
    ComponentId edited;

    EACH (edit, edits) {
        if (!component_named(edit->key, &edited)) {
            if (!text_equal(edit->key, "paused"))
                return true;
        } else if ((edited == PD && cluster_joins(after)) ||
                   (!edit_only_scales(edit->was, edit->now) && (edited == id || edited == TIDB || edited == TIPROXY))) {
            return true;
        }
    }
    return annotations_differ(before->meta.annotations, after->meta.annotations) ||
           annotations_differ(after->meta.annotations, before->meta.annotations);
}

/* TiDB Operator keeps these in the ConfigMap, so there they count as config. */
static const TidbCluster *with_old_script(const TidbCluster *before, const TidbCluster *after, ComponentId id)
{
    TidbCluster *mixed = NEW(TidbCluster);
    const ComponentSpec *old = &before->spec.component[id];
    ComponentSpec *spec = &mixed->spec.component[id];

    *mixed = *after;
    mixed->spec.dynamic_configuration =
        id == TIKV ? before->spec.dynamic_configuration : after->spec.dynamic_configuration;
    spec->start_timeout = old->start_timeout;
    spec->init_wait = old->init_wait;
    spec->arguments = old->arguments;
    spec->plugins = old->plugins;
    spec->dashboard_internal_proxy = old->dashboard_internal_proxy;
    return mixed;
}

/* The digest of the inputs, without those that the operator overrides. */
static const char *inputs_that_count(const TidbCluster *cluster, ComponentId id)
{
    TidbCluster *plain = NEW(TidbCluster);
    ComponentSpec *spec = &plain->spec.component[id];
    cJSON *variables = cJSON_CreateArray();

    *plain = *cluster;
    JSON_EACH (variable, spec->env)
        if (!is_own_variable(id, json_text(json_get(variable.value, "name"))))
            tree_append(variables, RAW(variable.value));
    spec->env = tree_json(variables);
    spec->pod.labels = pairs_merge(spec->pod.labels, selector_labels(cluster, id));
    spec->readiness_probe.type = id == TIDB ? spec->readiness_probe.type : NULL;
    return template_inputs(plain, id);
}

/* The reconciler restarts nothing for keys that it sends, or that PD would not read again. */
static bool config_needs_restart(const Change *change, ComponentId id)
{
    KeyChanges changes;

    return config_differs(&change->before.cluster->spec.component[id], &change->after.cluster->spec.component[id],
                          id) &&
           (!change->facts.reconciled || !edited_keys(change, id, &changes) || changes_have(changes, AT_RESTART));
}

static const char *script_version(const TidbCluster *cluster)
{
    return text_or(json_text(cluster->spec.script_version), "v1");
}

static Effect effect_on(const Change *change, EditedMembers edits, ComponentId id)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;
    const ComponentSpec *spec = &after->spec.component[id];
    const StatefulSet *set = facts_set(&change->facts, id);
    bool upstream = !change->facts.reconciled, resumed = before->spec.paused && !after->spec.paused;

    /* What was edited during a pause is still to come, and an edit that was never carried out can be taken back. */
    const char *written = set && !upstream ? text_or(pairs_get(set->meta.annotations, ANNOTATION_INPUTS), NULL) : NULL;
    const char *running = before->status.component[id].image;
    if (resumed && !text_empty(running) && !same_release(running, wanted_image(after, id)))
        return NEW_TEMPLATE;
    if (!(resumed && written) && !may_reach(change, edits, id))
        return NOTHING;
    const char *image = component_image(after, id);
    if (!text_equal(image, component_image(before, id)) &&
        !text_equal(image, set ? pod_spec_image(&set->pod, components[id].name) : NULL))
        return NEW_TEMPLATE;

    const char *was = template_inputs(before, id), *now = template_inputs(after, id);
    bool new_inputs = (resumed && written) || (!text_equal(was, now) && !text_equal(inputs_that_count(before, id),
                                                                                    inputs_that_count(after, id)));
    bool new_script = upstream && id <= TIDB && !text_equal(script_version(before), script_version(after));
    if (new_inputs && upstream && text_equal(was, template_inputs(with_old_script(before, after, id), id)))
        new_script = true;
    else if (new_inputs && !text_equal(now, written))
        return NEW_TEMPLATE;
    if (!new_script && !config_needs_restart(change, id))
        return NOTHING;
    return text_equal(spec->pod.config_update_strategy, "RollingUpdate") ? NEW_TEMPLATE : NEW_FILES;
}

bool edit_changes_template(const Change *change, ComponentId id)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;

    return stored_component(change, id) && after->faults.count == 0 &&
           MOST(before->spec.source.size, after->spec.source.size) <= SPEC_TREE_LIMIT &&
           effect_on(change, spec_edits(change), id) == NEW_TEMPLATE;
}

/* Those that run now and will stay. Failover's extras count. */
static int64_t pod_count(const Change *change, ComponentId id)
{
    const ComponentStatus *status = &change->before.cluster->status.component[id];
    int64_t wanted = change->after.cluster->spec.component[id].replicas;
    const StatefulSet *set = facts_set(&change->facts, id);
    int64_t running = status->set.present ? status->set.replicas : set ? set->status.replicas : 0;

    /* With no status at all, as between two files, the spec is all that there is to go by. */
    if (!status->set.present && !set && change->before.cluster->status.source.size <= strlen("{}") &&
        !change->facts.claims_known)
        running = change->before.cluster->spec.component[id].replicas;
    return LEAST(running, wanted ? wanted + (int64_t)status->failures.count : 0);
}

static int64_t held_by_canary(const Change *change, ComponentId id)
{
    uint64_t floor = 0;

    if (change->facts.reconciled && (id == TIKV || id == TIDB))
        text_to_uint(pairs_get(change->after.meta->annotations,
                               id == TIKV ? "tidb.pingcap.com/tikv-partition" : "tidb.pingcap.com/tidb-partition"),
                     INT32_MAX, &floor);
    return (int64_t)floor;
}

/* Then some Pods may already be as the edit wants them. */
static bool rollout_unfinished(const TidbCluster *cluster, ComponentId id)
{
    const ComponentStatus *status = &cluster->status.component[id];

    return status->set.updated < status->set.replicas || (!cluster->spec.paused && !text_empty(status->image) &&
                                                          !same_release(status->image, wanted_image(cluster, id)));
}

typedef enum Fate { RESTARTED, STOPPED, WHEN_RESUMED, WHEN_DELETED, PAST_THE_CANARY, AT_NEXT_START, FATE_COUNT } Fate;

typedef struct ForecastSteps {
    int64_t pods[FATE_COUNT][COMPONENT_COUNT];
    bool at_most;
    const char *field;
} ForecastSteps;

static void foresee(ForecastSteps *out, const Change *change, EditedMembers edits, ComponentId id)
{
    const ClusterSpec *after = &change->after.cluster->spec;
    const PodSettings *pod = &after->component[id].pod;
    const ComponentSpec *old = stored_component(change, id);
    int64_t count = pod_count(change, id);

    if (!old || old->pod.suspended || count <= 0)
        return;
    if (pod->suspended) {
        out->pods[STOPPED][id] = count;
        return;
    }
    Effect effect = effect_on(change, edits, id);
    if (effect == NOTHING || edit_replaces_members(change, id))
        return;
    if (after->paused) {
        out->pods[WHEN_RESUMED][id] = count;
    } else if (effect == NEW_FILES) {
        out->pods[AT_NEXT_START][id] = id == TIPROXY ? 0 : count; /* TiProxy reloads its file */
    } else if (text_equal(pod->set_update_strategy, "OnDelete")) {
        out->pods[WHEN_DELETED][id] = count;
    } else {
        out->pods[PAST_THE_CANARY][id] = LEAST(count, held_by_canary(change, id));
        out->pods[RESTARTED][id] = count - out->pods[PAST_THE_CANARY][id];
        out->at_most |= rollout_unfinished(change->before.cluster, id);
    }
}

/* The narrowest field that holds the whole edit, down to a component's own. */
static const char *edited_field(EditedMembers edits)
{
    ComponentId id;

    if (edits.count != 1)
        return edits.count ? "spec" : "metadata.annotations";
    const Edited *edit = edits.items;
    EditedMembers inner = component_named(edit->key, &id) ? edited_members(edit->was, edit->now) : (EditedMembers){0};
    const char *field = CONCAT("spec.", text_shorten(edit->key, KEY_SHOWN));
    return inner.count == 1 ? CONCAT(field, ".", text_shorten(inner.items[0].key, KEY_SHOWN)) : field;
}

/* "3 PD, 33 TiKV and 2 TiDB Pods", or NULL for none. */
static const char *pods_text(const int64_t pods[COMPONENT_COUNT], int64_t *total)
{
    Texts parts = {0};

    *total = 0;
    EACH_COMPONENT (id) {
        *total += pods[id];
        if (pods[id])
            PUSH(parts, text_format("%" PRId64 " %s", pods[id], components[id].title));
    }
    if (parts.count == 0)
        return NULL;
    const char *last = parts.items[--parts.count];
    return CONCAT(texts_join(parts, ", "), parts.count ? " and " : "", last, *total > 1 ? " Pods" : " Pod");
}

static void report_delays(const ForecastSteps *later_steps, Report *out)
{
    static const Pair delays[FATE_COUNT] = {
        [WHEN_RESUMED] = {"while spec.paused is true", "Set it to false to go on."},
        [WHEN_DELETED] = {"until a restart, since statefulSetUpdateStrategy is OnDelete",
                          "Delete each Pod yourself, one at a time."},
        [PAST_THE_CANARY] = {"while the partition annotation holds the rollout", "Lower or remove it to go on."},
        [AT_NEXT_START] =
            {"until a restart, since configUpdateStrategy is InPlace",
             "To restart now, set it to RollingUpdate in the same edit, or change the component's annotations."},
    };
    int64_t total;

    for (Fate fate = WHEN_RESUMED; fate < FATE_COUNT; fate++) {
        const char *pods = pods_text(later_steps->pods[fate], &total);

        if (pods)
            report(out, later_steps->field, "will not take effect in %s %s.", pods, delays[fate].key)->fix =
                delays[fate].value;
    }
}

static const char *pace_text(const Change *change, const ForecastSteps *later_steps, int64_t total)
{
    Pace pace = change->facts.reconciled ? pace_of(change->after.meta) : (Pace){0};
    Millis opens_at =
        window_is_open(pace.window, change->facts.now) ? 0 : window_next_change(pace.window, change->facts.now);
    Buf text = {0};

    buf_add(&text, total > 1 ? ", one at a time" : "");
    if (pace.stores_at_once > 1 && later_steps->pods[RESTARTED][TIKV] > 1)
        buf_format(&text, " or in waves of up to %d stores", pace.stores_at_once);
    if (opens_at)
        buf_format(&text, ", once the maintenance window opens at %s", window_time(pace.window, opens_at));
    return buf_text(&text);
}

static void restarts_pods(const Change *change, Report *out)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;
    int64_t total;

    if (!before || after->faults.count > 0 || MOST(before->spec.source.size, after->spec.source.size) > SPEC_TREE_LIMIT)
        return;
    EditedMembers edits = spec_edits(change);
    /* The reconciler changes TLS by an outage, of which another rule speaks. */
    Change but_for_tls = *change;
    but_for_tls.after.cluster = change->facts.reconciled ? with_tls(after, before->spec.tls) : after;
    ForecastSteps later_steps = {.field = edited_field(edits)};
    EACH_COMPONENT (id)
        foresee(&later_steps, &but_for_tls, edits, id);

    const char *pods = pods_text(later_steps.pods[RESTARTED], &total);
    if (pods)
        report(out, later_steps.field, "restarts %s%s%s.", later_steps.at_most ? "up to " : "", pods,
               pace_text(change, &later_steps, total));
    if ((pods = pods_text(later_steps.pods[STOPPED], &total)))
        report(out, later_steps.field, "stops %s. Their volumes stay.", pods)->fix =
            "Set suspendStatefulSet to false to start them again.";
    report_delays(&later_steps, out);
}

static void config_changed(const Change *change, Report *out)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;
    KeyChanges changes;

    if (!before || !change->facts.reconciled || after->faults.count > 0 ||
        MOST(before->spec.source.size, after->spec.source.size) > SPEC_TREE_LIMIT)
        return;
    EACH_COMPONENT (id)
        if (edited_keys(change, id, &changes) && changes.count > 0 && pod_count(change, id) > 0)
            report(out, text_format("spec.%s.config", components[id].name), "takes effect %s.",
                   marked_keys(id, changes, edit_changes_template(change, id)));
}

static const Rule rules[] = {
    {
        .id = "config-changed",
        .level = LEVEL_WARN,
        .summary =
            "Says of each key that an admitted edit changes whether it takes effect online, by a restart, or is pending.",
        .fix = "The condition RolledOut turns True once the servers have it.",
        .check = {[ON_CLUSTER] = config_changed},
        .if_admitted = true,
    },
    {
        .id = "restarts-pods",
        .level = LEVEL_WARN,
        .summary = "An admitted edit restarts or stops Pods, or will not take effect until they restart.",
        .fix = "`tidegate plan` shows the order.",
        .check = {[ON_CLUSTER] = restarts_pods},
        .if_admitted = true,
    },
};

const RuleTable restarts_rules = {rules, COUNT(rules)};
