#include "api/immutable.h"

#include "base/json/tree.h"

const char *const birth_paths[BIRTH_SETTING_COUNT] = {
    [BORN_INSTANCE] = ("metadata.labels[" LABEL_INSTANCE "]"),
    [BORN_DOMAIN] = "spec.clusterDomain",
    [BORN_PD_DIRECTORY] = "spec.pd.dataSubDir",
    [BORN_TIKV_DIRECTORY] = "spec.tikv.dataSubDir",
    [BORN_IPV6] = "spec.preferIPv6",
    [BORN_TLS] = "spec.tlsCluster.enabled",
    [BORN_ACROSS_K8S] = "spec.acrossK8s",
    [BORN_JOINS_NAME] = "spec.cluster.name",
    [BORN_JOINS_NAMESPACE] = "spec.cluster.namespace",
    [BORN_JOINS_DOMAIN] = "spec.cluster.clusterDomain",
    [BORN_PD_ADDRESSES] = "spec.pdAddresses",
};

Birth birth_of(const TidbCluster *cluster)
{
    const ClusterSpec *spec = &cluster->spec;
    const ClusterReference *joins = &spec->joins;
    Birth birth = {cluster_instance(cluster),
                   text_or(spec->cluster_domain, NULL),
                   text_or(spec->component[PD].data_sub_dir, NULL),
                   text_or(spec->component[TIKV].data_sub_dir, NULL),
                   spec->prefer_ipv6,
                   spec->tls,
                   spec->across_k8s,
                   .pd_addresses = spec->pd_addresses};

    if (!text_empty(joins->name))
        birth.joins = (ClusterReference){joins->name, text_or(joins->namespace, cluster->meta.namespace),
                                         text_or(joins->domain, NULL)};
    return birth;
}

static const char *yes_or_no(bool value)
{
    return value ? "true" : "false";
}

const char *birth_value(const Birth *birth, BirthSetting setting)
{
    switch (setting) {
    case BORN_INSTANCE:
        return text_or(birth->instance, "");
    case BORN_DOMAIN:
        return text_or(birth->cluster_domain, "");
    case BORN_PD_DIRECTORY:
        return plain_path(birth->pd_data_sub_dir);
    case BORN_TIKV_DIRECTORY:
        return plain_path(birth->tikv_data_sub_dir);
    case BORN_IPV6:
        return yes_or_no(birth->prefer_ipv6);
    case BORN_TLS:
        return yes_or_no(birth->tls);
    case BORN_ACROSS_K8S:
        return yes_or_no(birth->across_k8s);
    case BORN_JOINS_NAME:
        return text_or(birth->joins.name, "");
    case BORN_JOINS_NAMESPACE:
        return text_or(birth->joins.namespace, "");
    case BORN_JOINS_DOMAIN:
        return text_or(birth->joins.domain, "");
    default:
        return birth->pd_addresses.count > 0 ? texts_join(birth->pd_addresses, ",") : "";
    }
}

const char *birth_complaint(BirthSetting setting, const char *born)
{
    return text_format("%s cannot change from \"%s\" to ", birth_paths[setting], born);
}

/* A member that serves vouches for its own directory, and not for another component's. */
const char *birth_note(const Birth *birth, ComponentId id)
{
    cJSON *note = cJSON_CreateObject();

    for (BirthSetting setting = BORN_DOMAIN; setting <= BORN_TLS; setting++)
        if ((setting != BORN_PD_DIRECTORY || id == PD) && (setting != BORN_TIKV_DIRECTORY || id == TIKV))
            tree_set(note, birth_paths[setting], STR(birth_value(birth, setting)));
    return tree_print(note);
}

const char *birth_noted(const Claim *claim, BirthSetting setting)
{
    const char *text = pairs_get(claim->meta.annotations, ANNOTATION_BORN_WITH);
    Json note;

    if (setting == BORN_INSTANCE)
        return pairs_get(claim->meta.labels, LABEL_INSTANCE);
    return text && json_check(text, strlen(text), &note, NULL) ? json_text(json_get(note, birth_paths[setting])) : NULL;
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
