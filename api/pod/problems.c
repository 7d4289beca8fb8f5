#include "api/pod/problems.h"

#include "api/pod/config.h"
#include "api/pod/layout.h"
#include "kube/syntax.h"

typedef struct Search {
    const ComponentSpec *spec;
    ComponentId id;
    SpecProblems found;
} Search;

static SpecProblem *add(Search *search, const char *field, const char *problem)
{
    return PUSH(search->found,
                (SpecProblem){text_format("spec.%s.%s", components[search->id].name, field), problem, NULL});
}

static void add_value(Search *search, const char *field, const char *value, const char *form)
{
    add(search, field, text_format("\"%s\" is not %s", text_shorten(value, 80), form));
}

static void require_size(Search *search, const char *field, const Resources *resources)
{
    Quantity size = resource_amount(resources->requests, "storage");

    if (size.whole <= 0)
        add(search, field, text_format("is %s, so no volume can be claimed", text_or(size.text, "missing")));
}

static void find_no_storage(Search *search)
{
    const ComponentSpec *spec = search->spec;

    if (components[search->id].holds_data && search->id != TIFLASH)
        require_size(search, "requests.storage", &spec->resources);
    if (search->id == TIFLASH && spec->storage_claims.count == 0)
        add(search, "storageClaims", "has no entry, so TiFlash would have no volume")->fix =
            "Add one with resources.requests.storage.";
    EACH (claim, spec->storage_claims)
        require_size(search,
                     text_format("storageClaims[%td].resources.requests.storage", claim - spec->storage_claims.items),
                     &claim->resources);
}

static void find_missing_fields(Search *search)
{
    const ComponentSpec *spec = search->spec;

    if (spec->startup_probe.present && text_empty(spec->startup_probe.image))
        add(search, "customizedStartupProbe.image", "is missing");
    if (spec->startup_probe.present && text_empty(spec->startup_probe.binary))
        add(search, "customizedStartupProbe.binaryName", "is missing");
    EACH (volume, spec->storage_volumes) {
        ptrdiff_t index = volume - spec->storage_volumes.items;

        if (text_empty(volume->name))
            add(search, text_format("storageVolumes[%td].name", index), "is missing");
        if (text_empty(volume->size.text))
            add(search, text_format("storageVolumes[%td].storageSize", index), "is missing");
    }
}

static void find_invalid_values(Search *search)
{
    const ComponentSpec *spec = search->spec;
    const char *binary = spec->startup_probe.binary, *sub_dir = spec->data_sub_dir;
    Millis duration;

    if (!text_empty(binary) && (strchr(binary, '/') || *binary == '.'))
        add_value(search, "customizedStartupProbe.binaryName", binary, "a file's name");
    if (!text_empty(sub_dir) && !stays_inside(sub_dir))
        add_value(search, "dataSubDir", sub_dir, "a relative path without \"..\"");
    if (spec->evict_leader_timeout && (!duration_parse(spec->evict_leader_timeout, &duration) || duration <= 0))
        add_value(search, "evictLeaderTimeout", spec->evict_leader_timeout, "a positive duration, such as 10m");
    if (spec->leaders_back_timeout && !duration_parse(spec->leaders_back_timeout, &duration))
        add_value(search, "waitLeaderTransferBackTimeout", spec->leaders_back_timeout, "a duration, such as 400s");
    EACH (volume, spec->storage_volumes)
        if (!text_empty(volume->size.text) && volume->size.whole <= 0)
            add_value(search, text_format("storageVolumes[%td].storageSize", volume - spec->storage_volumes.items),
                      volume->size.text, "a size above zero, such as 10Gi");
    EACH (secret, spec->sink_secrets)
        if (!is_dns_subdomain(*secret))
            add_value(search, text_format("tlsClientSecretNames[%td]", secret - spec->sink_secrets.items), *secret,
                      "a Secret's name");
}

static void find_unknown_choices(Search *search)
{
    if (!text_empty(search->spec->cert_layout) && !text_equal(search->spec->cert_layout, "v1"))
        add_value(search, "certLayout", search->spec->cert_layout, "one of: v1");
}

static void find_unmounted_logs(Search *search)
{
    static Pair fields[] = {
        {"rocksdblog", "rocksDBLogVolumeName"}, {"raftlog", "raftLogVolumeName"}, {"slowlog", "slowLogVolumeName"}};
    const ComponentSpec *spec = search->spec;
    bool named = spec->rocksdb_log.volume || spec->raft_log.volume || spec->slow_log.volume;
    LogFiles files = named ? log_files(spec, search->id) : (LogFiles){0};

    EACH (file, files)
        if (!file->directory)
            add(search, pairs_get((Pairs){fields, COUNT(fields), 0}, file->name),
                text_format("the server mounts no volume \"%s\" to write that log to", text_shorten(file->volume, 80)))
                ->fix = "Name an entry of storageVolumes that has a mountPath, or one of additionalVolumeMounts.";
}

static void find_sql_file_taken(Search *search)
{
    if (search->spec->create_password && config_text(search->spec, search->id, "initialize-sql-file"))
        add(search, "config",
            "initialize-sql-file takes the place that initializer.createPassword needs, which bootstrapSQLConfigMapName does not")
            ->fix = "Use spec.tidb.bootstrapSQLConfigMapName instead.";
}

SpecProblems spec_problems(const TidbCluster *cluster, ComponentId id, ProblemSort sort)
{
    static void (*const finders[PROBLEM_SORTS])(Search *) = {
        [NO_STORAGE] = find_no_storage,        [MISSING_FIELD] = find_missing_fields,
        [INVALID_VALUE] = find_invalid_values, [UNKNOWN_CHOICE] = find_unknown_choices,
        [UNMOUNTED_LOG] = find_unmounted_logs, [SQL_FILE_TAKEN] = find_sql_file_taken};
    Search search = {&cluster->spec.component[id], .id = id};

    if (search.spec->present)
        finders[sort](&search);
    return search.found;
}

const char *spec_problem(const TidbCluster *cluster, ComponentId id)
{
    if (strlen(set_name(cluster, id)) > SET_NAME_LIMIT)
        return text_format("metadata.name is too long: the StatefulSet %s may have %d characters",
                           set_name(cluster, id), SET_NAME_LIMIT);
    for (ProblemSort sort = 0; sort < PROBLEM_SORTS; sort++) {
        SpecProblems found = spec_problems(cluster, id, sort);

        if (found.count > 0)
            return text_format("%s%s %s", found.items[0].field, text_after(found.items[0].problem, "is ") ? "" : ":",
                               found.items[0].problem);
    }
    return NULL;
}
