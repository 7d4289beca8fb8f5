/* Claims, where they are mounted, and the log files on them. */
#include "api/pod/config.h"
#include "api/pod/layout.h"

static const char *storage_volume_name(ComponentId id, const StorageVolume *volume)
{
    return text_format("%s-%s", components[id].name, text_or(volume->name, ""));
}

ClaimTemplates wanted_claims(const TidbCluster *cluster, ComponentId id)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    const char *storage_class = spec->storage_class, *attributes = text_or(spec->attributes_class, NULL);
    ClaimTemplates claims = {0};

    EACH (claim, spec->storage_claims)
        PUSH(claims, (ClaimTemplate){text_format("data%td", claim - spec->storage_claims.items), claim->storage_class,
                                     text_or(claim->attributes_class, NULL),
                                     .size = resource_amount(claim->resources.requests, "storage")});
    if (components[id].holds_data && id != TIFLASH)
        PUSH(claims, (ClaimTemplate){components[id].name, storage_class, attributes,
                                     .size = resource_amount(spec->resources.requests, "storage")});
    EACH (volume, spec->storage_volumes)
        PUSH(claims, (ClaimTemplate){storage_volume_name(id, volume), text_or(volume->storage_class, storage_class),
                                     text_or(volume->attributes_class, attributes), .size = volume->size});
    return claims;
}

Pairs claim_mounts(const ComponentSpec *spec, ComponentId id)
{
    Pairs mounts = {0};

    for (size_t i = 0; i < spec->storage_claims.count; i++)
        PUSH(mounts, (Pair){text_format("data%zu", i), text_format("/data%zu", i)});
    if (components[id].holds_data && id != TIFLASH)
        PUSH(mounts, (Pair){components[id].name, text_format("/var/lib/%s", components[id].name)});
    EACH (volume, spec->storage_volumes)
        if (!text_empty(volume->mount_path))
            PUSH(mounts, (Pair){storage_volume_name(id, volume), volume->mount_path});
    return mounts;
}

/* TiFlash's config says where its logs go. One that is on no volume cannot be seen from a sidecar. */
static LogFiles tiflash_log_files(const ComponentSpec *spec)
{
    Pairs mounts = claim_mounts(spec, TIFLASH);
    LogFiles files = {0};

    JSON_EACH (mount, spec->additional_mounts)
        PUSH(mounts, (Pair){json_text(json_get(mount.value, "name")), json_text(json_get(mount.value, "mountPath"))});
    for (const TiflashLog *log = tiflash_logs; log->sidecar; log++) {
        LogFile file = {log->sidecar, .path = text_or(config_text(spec, TIFLASH, log->key), log->usual_path)};

        EACH (mount, mounts)
            if (mount->value && text_after(file.path, text_format("%s/", mount->value)))
                file = (LogFile){file.name, mount->key, mount->value, .path = file.path};
        if (file.volume)
            PUSH(files, file);
    }
    return files;
}

/* Finds where the main container mounts the volume that the user chose for a log. */
static void place_in_chosen_volume(const ComponentSpec *spec, ComponentId id, const char *chosen, LogFile *file)
{
    *file = (LogFile){.name = file->name, .volume = chosen};
    JSON_EACH (mount, spec->additional_mounts)
        if (json_is(json_get(mount.value, "name"), chosen))
            file->directory = json_text(json_get(mount.value, "mountPath"));
    EACH (volume, spec->storage_volumes) {
        if (text_equal(volume->name, chosen)) {
            file->volume = storage_volume_name(id, volume);
            file->directory = text_or(volume->mount_path, NULL);
        }
    }
}

LogFiles log_files(const ComponentSpec *spec, ComponentId id)
{
    const struct {
        ComponentId id;
        const LogFileSpec *choice;
        bool by_default;
        const char *file;
        LogFile usual;
    } logs[] = {
        {TIKV, &spec->rocksdb_log, false, "rocksdb.info", {"rocksdblog", "tikv", .directory = "/var/lib/tikv"}},
        {TIKV, &spec->raft_log, false, "raftdb.info", {"raftlog", "tikv", .directory = "/var/lib/tikv"}},
        {TIDB, &spec->slow_log, true, "slowlog", {"slowlog", "slowlog", "/var/log/tidb", .own_volume = true}},
    };
    LogFiles files = id == TIFLASH ? tiflash_log_files(spec) : (LogFiles){0};

    for (size_t i = 0; i < COUNT(logs); i++) {
        if (logs[i].id != id || !bool_or(logs[i].choice->separate, logs[i].by_default))
            continue;
        LogFile *file = PUSH(files, logs[i].usual);
        const char *name = logs[i].file;
        if (!text_empty(logs[i].choice->volume)) {
            place_in_chosen_volume(spec, id, logs[i].choice->volume, file);
            name = id == TIDB ? logs[i].choice->volume : name;
        } else if (!text_empty(spec->data_sub_dir)) {
            name = text_format("%s/%s", spec->data_sub_dir, name);
        }
        file->path = text_format("%s/%s", text_or(file->directory, ""), name);
    }
    return files;
}

Mounts own_mounts(const TidbCluster *cluster, ComponentId id, LogFiles logs)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    Pairs claims = claim_mounts(spec, id);
    SecretMounts secrets = secret_mounts(cluster, id);
    Mounts all = {0};

    PUSH(all, (Mount){"annotations", "/etc/podinfo", true});
    PUSH(all, (Mount){"config", layouts[id].config_directory, true});
    if (layouts[id].script == SCRIPT_IN_OWN_VOLUME)
        PUSH(all, (Mount){"startup-script", "/usr/local/bin", true});
    if (!text_empty(spec->bootstrap_sql))
        PUSH(all, (Mount){"tidb-bootstrap-sql", BOOTSTRAP_SQL_DIRECTORY, true});
    if (spec->create_password) {
        PUSH(all, (Mount){"root-password", PASSWORD_DIRECTORY, true});
        PUSH(all, (Mount){"root-password-sql", PASSWORD_SQL_DIRECTORY, false});
    }
    if (spec->startup_probe.present)
        PUSH(all, (Mount){"startup-probe", STARTUP_PROBE_DIRECTORY, false});
    EACH (claim, claims)
        PUSH(all, (Mount){claim->key, claim->value, false});
    EACH (secret, secrets)
        PUSH(all, (Mount){secret->volume, secret->directory, true});
    EACH (log, logs)
        if (log->own_volume)
            PUSH(all, (Mount){log->volume, log->directory, false});
    return all;
}
