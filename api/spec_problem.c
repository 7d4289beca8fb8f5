#include "api/spec_problem.h"

#include <string.h>

#include "api/pod/config.h"
#include "api/pod/layout.h"

static bool is_file_name(const char *text)
{
    return !text_empty(text) && !strchr(text, '/') && *text != '.';
}

static const char *tiflash_problem(const ComponentSpec *spec)
{
    if (spec->storage_claims.count == 0)
        return "spec.tiflash.storageClaims needs at least one entry";
    EACH (claim, spec->storage_claims)
        if (resource_amount(claim->resources.requests, "storage").whole <= 0)
            return text_format("spec.tiflash.storageClaims[%td].resources.requests.storage is missing",
                               claim - spec->storage_claims.items);
    return NULL;
}

/* The fields that only one component has. */
static const char *own_problem(const ComponentSpec *spec, ComponentId id)
{
    const StartupProbeSpec *probe = &spec->startup_probe;

    if (probe->present && (text_empty(probe->image) || !is_file_name(probe->binary)))
        return "spec.tidb.customizedStartupProbe needs an image, and a binaryName that is a file's name";
    if (spec->create_password && config_text(spec, id, "initialize-sql-file"))
        return "spec.tidb.config sets initialize-sql-file, which createPassword needs: use bootstrapSQLConfigMapName";
    EACH (secret, spec->sink_secrets)
        if (!is_file_name(*secret))
            return "every entry of spec.ticdc.tlsClientSecretNames must be a Secret's name";
    if (!text_empty(spec->cert_layout) && !text_equal(spec->cert_layout, "v1"))
        return "spec.tiproxy.certLayout must be v1, or absent";
    return NULL;
}

const char *spec_problem(const TidbCluster *cluster, ComponentId id)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    const char *name = components[id].name, *sub_dir = text_or(spec->data_sub_dir, "");
    LogFiles files = log_files(spec, id);
    const char *problem = id == TIFLASH ? tiflash_problem(spec) : own_problem(spec, id);
    Millis duration;

    if (strlen(set_name(cluster, id)) > 52)
        return text_format("metadata.name is too long: the StatefulSet %s may have 52 characters",
                           set_name(cluster, id));
    if (problem)
        return problem;
    if (components[id].holds_data && id != TIFLASH && resource_amount(spec->resources.requests, "storage").whole <= 0)
        return text_format("spec.%s.requests.storage is missing", name);
    EACH (volume, spec->storage_volumes)
        if (text_empty(volume->name) || volume->size.whole <= 0)
            return text_format("every entry of spec.%s.storageVolumes needs a name and a storageSize", name);
    if (*sub_dir == '/' || texts_have(text_split(sub_dir, '/'), ".."))
        return text_format("spec.%s.dataSubDir must be a relative path without \"..\"", name);
    if (spec->evict_leader_timeout && (!duration_parse(spec->evict_leader_timeout, &duration) || duration <= 0))
        return text_format("spec.%s.evictLeaderTimeout must be a positive duration, such as 10m", name);
    if (spec->leaders_back_timeout && !duration_parse(spec->leaders_back_timeout, &duration))
        return text_format("spec.%s.waitLeaderTransferBackTimeout must be a duration, such as 400s", name);
    EACH (file, files)
        if (!file->directory)
            return text_format("spec.%s mounts no volume %s for its %s", name, text_shorten(file->volume, 64),
                               file->name);
    return NULL;
}
