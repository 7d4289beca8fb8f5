#include "api/immutable.h"

#include "base/json/tree.h"

const char *const immutable_paths[IMMUTABLE_SETTING_COUNT] = {
    [IMMUTABLE_INSTANCE] = ("metadata.labels[" LABEL_INSTANCE "]"),
    [IMMUTABLE_DOMAIN] = "spec.clusterDomain",
    [IMMUTABLE_PD_DIRECTORY] = "spec.pd.dataSubDir",
    [IMMUTABLE_TIKV_DIRECTORY] = "spec.tikv.dataSubDir",
    [IMMUTABLE_IPV6] = "spec.preferIPv6",
    [IMMUTABLE_TLS] = "spec.tlsCluster.enabled",
    [IMMUTABLE_ACROSS_K8S] = "spec.acrossK8s",
    [IMMUTABLE_JOINS_NAME] = "spec.cluster.name",
    [IMMUTABLE_JOINS_NAMESPACE] = "spec.cluster.namespace",
    [IMMUTABLE_JOINS_DOMAIN] = "spec.cluster.clusterDomain",
    [IMMUTABLE_PD_ADDRESSES] = "spec.pdAddresses",
};

ImmutableSettings immutable_settings_of(const TidbCluster *cluster)
{
    const ClusterSpec *spec = &cluster->spec;
    const ClusterReference *joins = &spec->joins;
    ImmutableSettings immutable = {cluster_instance(cluster),
                                   text_or(spec->cluster_domain, NULL),
                                   text_or(spec->component[PD].data_sub_dir, NULL),
                                   text_or(spec->component[TIKV].data_sub_dir, NULL),
                                   spec->prefer_ipv6,
                                   spec->tls,
                                   spec->across_k8s,
                                   .pd_addresses = spec->pd_addresses};

    if (!text_empty(joins->name))
        immutable.joins = (ClusterReference){joins->name, text_or(joins->namespace, cluster->meta.namespace),
                                             text_or(joins->domain, NULL)};
    return immutable;
}

static const char *yes_or_no(bool value)
{
    return value ? "true" : "false";
}

const char *immutable_value(const ImmutableSettings *immutable, ImmutableSetting setting)
{
    switch (setting) {
    case IMMUTABLE_INSTANCE:
        return text_or(immutable->instance, "");
    case IMMUTABLE_DOMAIN:
        return text_or(immutable->cluster_domain, "");
    case IMMUTABLE_PD_DIRECTORY:
        return plain_path(immutable->pd_data_sub_dir);
    case IMMUTABLE_TIKV_DIRECTORY:
        return plain_path(immutable->tikv_data_sub_dir);
    case IMMUTABLE_IPV6:
        return yes_or_no(immutable->prefer_ipv6);
    case IMMUTABLE_TLS:
        return yes_or_no(immutable->tls);
    case IMMUTABLE_ACROSS_K8S:
        return yes_or_no(immutable->across_k8s);
    case IMMUTABLE_JOINS_NAME:
        return text_or(immutable->joins.name, "");
    case IMMUTABLE_JOINS_NAMESPACE:
        return text_or(immutable->joins.namespace, "");
    case IMMUTABLE_JOINS_DOMAIN:
        return text_or(immutable->joins.domain, "");
    default:
        return immutable->pd_addresses.count > 0 ? texts_join(immutable->pd_addresses, ",") : "";
    }
}

const char *immutable_complaint(ImmutableSetting setting, const char *original)
{
    return text_format("%s cannot change from \"%s\" to ", immutable_paths[setting], original);
}

/* A member that serves vouches for its own directory, and not for another component's. */
const char *immutable_note(const ImmutableSettings *immutable, ComponentId id)
{
    cJSON *note = cJSON_CreateObject();

    for (ImmutableSetting setting = IMMUTABLE_DOMAIN; setting <= IMMUTABLE_TLS; setting++)
        if ((setting != IMMUTABLE_PD_DIRECTORY || id == PD) && (setting != IMMUTABLE_TIKV_DIRECTORY || id == TIKV))
            tree_set(note, immutable_paths[setting], STR(immutable_value(immutable, setting)));
    return tree_print(note);
}

const char *immutable_noted(const Claim *claim, ImmutableSetting setting)
{
    const char *text = pairs_get(claim->meta.annotations, ANNOTATION_CREATED_WITH);
    Json note;

    if (setting == IMMUTABLE_INSTANCE)
        return pairs_get(claim->meta.labels, LABEL_INSTANCE);
    return text && json_check(text, strlen(text), &note, NULL) ? json_text(json_get(note, immutable_paths[setting]))
                                                               : NULL;
}

const char *plain_path(const char *path)
{
    if (text_empty(path))
        return "";
    Texts parts = text_split(path, '/'), kept = {0};

    EACH (part, parts)
        if (!text_equal(*part, "."))
            PUSH(kept, *part);
    return text_format("%s%s", *path == '/' ? "/" : "", texts_join(kept, "/"));
}
