#include "reconcile/children/takeover.h"

#include "api/ownership.h"
#include "reconcile/steps/steps.h"

/* Those sets are of another API group, so we would see none and create a rival for the same claims. */
bool may_adopt(const Snapshot *s, Plan *plan)
{
    EACH_COMPONENT (id) {
        EACH (member, s->group[id].members) {
            const char *set = member->pod ? advanced_set_of(&member->pod->meta) : NULL;

            if (!set)
                continue;
            add_step(plan, STEP_BLOCKED, "AdvancedStatefulSet",
                     "%s belongs to the Advanced StatefulSet %s, which tidegate does not use, so the cluster is not "
                     "adopted. Leave it to TiDB Operator",
                     member->name, set);
            return false;
        }
    }
    return true;
}

/* A policy may point a set's images at a mirror. */
static const char *without_registry(const char *image)
{
    const char *slash = strrchr(text_or(image, ""), '/');

    return slash ? slash + 1 : image;
}

static bool has_pairs(Json live, Pairs wanted)
{
    EACH (pair, wanted)
        if (!json_is(json_get(live, pair->key), text_or(pair->value, "")))
            return false;
    return true;
}

static bool has_resources(Json live, ResourceList wanted)
{
    EACH (resource, wanted) {
        Json value = json_get(live, resource->name);
        Quantity amount = {0};

        if (json_present(value))
            quantity_read(value, &amount);
        if (!text_equal(resource->name, "storage") && quantity_compare(amount, resource->amount) != 0)
            return false;
    }
    return true;
}

/*
 * TiDB Operator keeps no record of the spec that it rendered. A wrong "no" restarts the component, so only what reaches
 * a Pod unchanged is compared.
 */
bool template_follows_spec(const ComponentPlan *w, const StatefulSet *set)
{
    const char *name = components[w->id].name;
    const ComponentSpec *spec = w->spec;

    JSON_EACH (container, JSON_AT(set->template, "spec", "containers")) {
        Json resources = json_get(container.value, "resources");

        if (json_is(json_get(container.value, "name"), name) && json_count(spec->additional_containers) == 0 &&
            !(has_resources(json_get(resources, "requests"), spec->resources.requests) &&
              has_resources(json_get(resources, "limits"), spec->resources.limits)))
            return false;
    }
    return text_equal(without_registry(pod_spec_image(&set->pod, name)),
                      without_registry(component_image(w->s->cluster, w->id))) &&
           has_pairs(JSON_AT(set->template, "spec", "nodeSelector"), spec->pod.node_selector) &&
           has_pairs(JSON_AT(set->template, "metadata", "annotations"), spec->pod.annotations);
}

static const Toml *entry_of(const Toml *table, const char *key)
{
    EACH (entry, table->entries)
        if (text_equal(entry->key, key))
            return entry->value;
    return NULL;
}

static double number_of(const Toml *value)
{
    return value->type == TOML_INTEGER ? (double)value->integer : value->real;
}

static bool is_number(const Toml *value)
{
    return value->type == TOML_INTEGER || value->type == TOML_FLOAT;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than TOML_DEPTH_LIMIT */
static bool config_covers(const Toml *whole, const Toml *part)
{
    if (part->type == TOML_TABLE) {
        EACH (entry, part->entries)
            if (!config_covers(whole ? entry_of(whole, entry->key) : NULL, entry->value))
                return false;
        return true;
    }
    /* A config in map form cannot tell 1 from 1.0. */
    if (whole && whole->type != part->type && is_number(whole) && is_number(part))
        return number_of(whole) == number_of(part);
    return whole && text_equal(toml_write_value(whole), toml_write_value(part));
}

/* TiDB Operator adds keys of its own to the file, so it only has to hold all that the spec says. */
bool config_follows_spec(const ComponentPlan *w, const char *text)
{
    Toml *file, *wanted;

    if (!config_tree(w->id, text, &file) || !spec_config(w->spec, w->id, &wanted, NULL))
        return false;
    if (config_covers(file, wanted))
        return true;
    /* Some of those keys overwrite the user's, as ours do. */
    const char *rendered = render_config(w->s->cluster, w->id, wanted);
    return config_tree(w->id, rendered, &wanted) && config_covers(file, wanted);
}

cJSON *keeping_upstream_script(cJSON *body, const ConfigMap *map, const Rendering *rendering)
{
    const char *script = pairs_get(map->data, SCRIPT_KEY);

    if (rendering->adopted && script && !text_equal(script, rendering->script) &&
        !pairs_get(map->data, UPSTREAM_SCRIPT_KEY))
        tree_set(tree_branch(body, "data"), UPSTREAM_SCRIPT_KEY, STR(script));
    return body;
}

static bool is_mounted(const ComponentPlan *w, const char *config_map)
{
    EACH_MEMBER (member, w)
        if (member->pod)
            EACH (volume, member->pod->spec.volumes)
                if (text_equal(volume->name, "startup-script") && text_equal(volume->config_map, config_map))
                    return true;
    return false;
}

/* A Pod that TiDB Operator had yet to upgrade mounts an older ConfigMap, and with an empty disk its script could found.
 */
void plan_scripts_of_outdated_pods(ComponentPlan *w)
{
    const Rendering *current = &w->ledger->current;

    EACH (object, w->s->inventory.config_maps) {
        const ConfigMap *map = *object;
        const char *script = pairs_get(map->data, SCRIPT_KEY), *name = map->meta.name;
        const Owner *owner = meta_controller(&map->meta);

        if (!script || !current->script || text_equal(script, current->script) ||
            pairs_get(map->data, UPSTREAM_SCRIPT_KEY) || pairs_get(map->meta.annotations, ANNOTATION_INPUTS) ||
            text_equal(name, current->config_map) || text_equal(name, w->ledger->previous.config_map) ||
            (owner ? !text_equal(owner->uid, w->s->cluster->meta.uid) : !json_present(w->spec->config)) ||
            !is_mounted(w, name))
            continue;
        replace_child(w, &config_map_kind, &map->meta,
                      OBJ({"data", OBJ({SCRIPT_KEY, STR(current->script)}, {UPSTREAM_SCRIPT_KEY, STR(script)})}));
    }
}

/* They stay until DDL runs again, since they are the only record of the pause if the ledger is lost. */
void plan_upstream_annotations(ComponentPlan *tidb)
{
    const Snapshot *s = tidb->s;
    cJSON *stale = cJSON_CreateObject();

    if (!s->ledger.format || s->ledger.ddl_paused || tidb->plan->ledger.ddl_paused || tidb->frozen)
        return;
    EACH (annotation, s->cluster->meta.annotations)
        if (text_after(annotation->key, "tidb.pingcap.com/smooth-upgrade-"))
            tree_set(stale, annotation->key, cJSON_CreateNull());
    if (stale->child)
        patch_object(tidb, &cluster_kind, &s->cluster->meta, OBJ({"metadata", OBJ({"annotations", stale})}),
                     "ResumedDDL", "removing TiDB Operator's record of its DDL pause, which has ended");
}
