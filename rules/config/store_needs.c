/* What a TiKV needs of its Pod and its node, beyond a sound config. */
#include <math.h>

#include "api/config/values.h"
#include "api/immutable.h"
#include "rules/facts/configs.h"
#include "rules/facts/edits.h"

enum { USUAL_OPEN_FILES = 123880, OTHER_OPEN_FILES = 1000 };

/* A request is only the least that a volume has, but a limit is what TiKV is told. */
static void check_reserve(const Config *config, Report *out)
{
    const Resources *resources = &config->spec->resources;
    Quantity limit = resource_amount(resources->limits, "storage");
    bool limited = limit.whole > 0;
    Quantity size = limited ? limit : resource_amount(resources->requests, "storage");
    double reserve = effective_number(config, "storage.reserve-space");

    if (size.whole > 0 && (double)size.whole <= reserve)
        report(
            out, limited ? "spec.tikv.limits.storage" : "spec.tikv.requests.storage",
            "%s leaves no room above storage.reserve-space, %s. A store of that size counts as full, and refuses writes.",
            quoted(size.text), size_text(reserve));
}

static bool mounts_tmp(Json mounts)
{
    JSON_EACH (mount, mounts)
        if (text_equal(plain_path(json_text(json_get(mount.value, "mountPath"))), "/tmp"))
            return !json_true(json_get(mount.value, "readOnly"));
    return false;
}

static void check_tmp(const ComponentSpec *spec, Report *out)
{
    bool read_only = json_true(json_get(spec->security_context, "readOnlyRootFilesystem"));
    bool has_tmp = mounts_tmp(spec->additional_mounts);

    JSON_EACH (container, spec->additional_containers) {
        if (!json_is(json_get(container.value, "name"), components[TIKV].name))
            continue;
        read_only |= json_true(JSON_AT(container.value, "securityContext", "readOnlyRootFilesystem"));
        has_tmp |= mounts_tmp(json_get(container.value, "volumeMounts"));
    }
    EACH (volume, spec->storage_volumes)
        has_tmp |= text_equal(volume->mount_path, "/tmp");
    JSON_EACH (variable, spec->env)
        has_tmp |= json_is(json_get(variable.value, "name"), "TMPDIR");
    if (read_only && !has_tmp)
        report(
            out, "spec.tikv.securityContext",
            "has readOnlyRootFilesystem, and nothing is mounted at /tmp. TiKV puts a lock file there, and exits if it cannot.");
}

/* Titan, which is on in a new store, takes as many files again as RocksDB. */
static void check_open_files(const Config *config, Report *out)
{
    double titan = text_equal(effective_text(config, "rocksdb.titan.enabled"), "false") ? 1 : 2;
    double files = OTHER_OPEN_FILES + titan * effective_number(config, "rocksdb.max-open-files") +
                   effective_number(config, "raftdb.max-open-files");

    if (files > USUAL_OPEN_FILES)
        report(out, "spec.tikv.config",
               "its max-open-files add up to %.0f files. TiKV exits if the container runtime's limit is lower.", files);
}

static void store_needs(const Change *change, Report *out)
{
    const ComponentSpec *old = stored_component(change, TIKV), *spec = &change->after.cluster->spec.component[TIKV];
    Config config;

    if (!spec->present || (old && edit_only_scales(old->source, spec->source)) ||
        !config_in(change->after.cluster, TIKV, &config))
        return;
    check_reserve(&config, out);
    check_tmp(spec, out);
    check_open_files(&config, out);
}

static const Rule rules[] = {
    {
        .id = "store-needs",
        .level = LEVEL_WARN,
        .summary = "A TiKV would lack room above its reserve or a writable /tmp, or needs more open files than usual.",
        .fix =
            "A store needs room above its reserve (5GiB by default), a writable /tmp, and 123,880 open files by default.",
        .check = {[ON_CLUSTER] = store_needs},
        .of_state = true,
    },
};

const RuleTable store_need_rules = {rules, COUNT(rules)};
