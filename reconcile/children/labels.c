#include "reconcile/children/labels.h"

#include "api/pod/data_settings.h"
#include "api/protection.h"
#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

/* The pairs that `live` lacks, or NULL. */
static cJSON *missing(Pairs live, Pairs wanted)
{
    cJSON *changes = NULL;

    EACH (pair, wanted) {
        if (!pair->value || text_equal(pairs_get(live, pair->key), pair->value))
            continue;
        changes = changes ? changes : cJSON_CreateObject();
        tree_set(changes, pair->key, STR(pair->value));
    }
    return changes;
}

static void add_metadata(ComponentPlan *w, const Kind *kind, const Meta *meta, Pairs labels, Pairs annotations)
{
    cJSON *new_labels = missing(meta->labels, labels), *new_annotations = missing(meta->annotations, annotations);

    if (new_labels || new_annotations)
        patch_object(w, kind, meta, OBJ({"metadata", OBJ({"labels", new_labels}, {"annotations", new_annotations})}),
                     NULL, NULL);
}

/* The new highest version, if this member's container has started on one above `noted`. */
static const char *newly_started(const ComponentPlan *w, const Member *member, const char *noted)
{
    Version version = pod_version(w, member), before = version_parse(noted);

    return member->started && version.known && (!before.known || version_compare(version, before) > 0)
               ? version_format(version)
               : NULL;
}

/* Volumes are cached by these labels, so one that we do not see has yet to get them. */
static void label_volume(ComponentPlan *w, const Member *member, const Claim *claim, Pairs identity)
{
    const Volume *volume = object_named(w->s->inventory.volumes, claim->volume);
    /* Nothing can refuse the deletion of a namespace, and its claims go with it. */
    const char *policy =
        is_protected(&w->s->cluster->meta) ? "Retain" : text_or(w->s->cluster->spec.pv_reclaim_policy, "Retain");
    Pairs annotations = against_pruning(volume ? volume->meta.annotations : (Pairs){0});
    Pairs labels = pairs_merge(selector_labels(w->s->cluster, w->id), identity);

    pairs_set(&labels, "app.kubernetes.io/namespace", claim->meta.namespace);
    cJSON *new_labels = missing(volume ? volume->meta.labels : (Pairs){0}, labels);
    if (volume && !new_labels && annotations.count == 0 && text_equal(volume->reclaim_policy, policy))
        return;
    pairs_set(&annotations, LABEL_POD_NAME, member->name);
    patch_object(w, &volume_kind, volume ? &volume->meta : &(Meta){.name = claim->volume},
                 OBJ({"metadata", OBJ({"labels", new_labels}, {"annotations", tree_from_pairs(annotations)})},
                     {"spec", OBJ({"persistentVolumeReclaimPolicy", STR(policy)})}),
                 NULL, NULL);
}

static bool a_store_is_down(const ComponentPlan *w)
{
    EACH_MEMBER (member, w)
        if (member->pod && member->store && !member->up)
            return true;
    return false;
}

/* A kubelet brings a changed ConfigMap to a running Pod only after a while, so its next container may read either. */
static StartedWith started_with(const ComponentPlan *w, const Member *member)
{
    Millis since = w->ledger->config_since;
    bool mounts_it = false;

    EACH (volume, member->pod->spec.volumes)
        mounts_it |= text_equal(volume->config_map, w->ledger->current.config_map);
    /* Where the config's age is unknown, it may be the very one that has brought a store down. */
    if (!mounts_it || !member->up || (!since && a_store_is_down(w)))
        return STARTED_WITH_OTHERS;
    if (member->pod->meta.created_at + SECOND > since)
        return STARTED_WITH_THESE;
    return member->container && member->container->running_since + SECOND > since ? STARTED_WITH_EITHER
                                                                                  : STARTED_WITH_OTHERS;
}

/* NULL if the claim's note is to stay. Reading the config is spared unless that could change it. */
static const char *data_note(const ComponentPlan *w, const Member *member)
{
    static const char *const changeable[] = {"encryption", "titan", "api-version", "dir", "path"};
    const char *text = w->ledger->current.config,
               *noted = pairs_get(member->data->meta.annotations, ANNOTATION_DATA_SETTINGS);
    bool may_change = !noted || text_contains(noted, "master-key") || text_contains(noted, "api-version\":\"2");
    StartedWith started = started_with(w, member);
    Toml *config;

    for (size_t i = 0; i < COUNT(changeable); i++)
        may_change = may_change || text_contains(text, changeable[i]);
    if (!text || !may_change || (!noted && started != STARTED_WITH_THESE) || !config_tree(w->id, text, &config))
        return NULL;
    return data_settings_note(
        member->data,
        lasting_settings(w->spec, w->id, data_settings(w->spec, w->id, config, version_parse(member->store->version))),
        member->store->version, started);
}

static void label_claim(ComponentPlan *w, const Member *member, const Claim *claim, Pairs identity)
{
    Pairs labels = pairs_merge(selector_labels(w->s->cluster, w->id), identity),
          annotations = against_pruning(claim->meta.annotations);

    pairs_set(&labels, LABEL_POD_NAME, member->name);
    pairs_set(&annotations, LABEL_POD_NAME, member->name);
    if (claim == member->data) {
        ImmutableSettings immutable = immutable_settings_of(w->s->cluster);

        if (identity.count > 0 && w->s->cluster->faults.count == 0)
            pairs_set(&annotations, ANNOTATION_CREATED_WITH, immutable_note(&immutable, w->id));
        if (identity.count > 0 && member->store && w->spec->present && w->s->cluster->faults.count == 0)
            pairs_set(&annotations, ANNOTATION_DATA_SETTINGS, data_note(w, member));
        pairs_set(&annotations, ANNOTATION_CLUSTER_ID, pairs_get(identity, LABEL_CLUSTER_ID));
        pairs_set(&annotations, ANNOTATION_STARTED_VERSION,
                  newly_started(w, member, pairs_get(claim->meta.annotations, ANNOTATION_STARTED_VERSION)));
    }
    add_metadata(w, &claim_kind, &claim->meta, labels, annotations);
}

void plan_labels(ComponentPlan *w)
{
    EACH_MEMBER (member, w) {
        /* Only a member that serves shows that its volume holds this identity. */
        Pairs identity = member->serving && w->s->database.pd_pod ? identity_labels(w, member) : (Pairs){0};

        if (!components[w->id].holds_data)
            w->ledger->started_version =
                text_or(newly_started(w, member, w->ledger->started_version), w->ledger->started_version);
        if (member->pod && !member->pod->meta.deleted_at && !request_on(member, ANNOTATION_PD_START))
            add_metadata(w, &pod_kind, &member->pod->meta, identity, (Pairs){0});
        EACH (claim, member->claims) {
            if (claim_marked(*claim))
                add_metadata(w, &claim_kind, &(*claim)->meta, selector_labels(w->s->cluster, w->id),
                             against_pruning((*claim)->meta.annotations));
            if ((*claim)->meta.deleted_at || claim_marked(*claim))
                continue;
            label_claim(w, member, *claim, identity);
            if (text_equal((*claim)->phase, "Bound") && (*claim)->volume && w->s->cluster->faults.count == 0)
                label_volume(w, member, *claim, identity);
        }
    }
}
