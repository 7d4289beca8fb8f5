/* Threads and memory that the Pod's limits do not allow. A smaller node can only lower these bounds. */
#include <math.h>

#include "api/config/faults.h"
#include "api/config/values.h"

#define BLOCK_CACHE "storage.block-cache.capacity"
#define USAGE_LIMIT "memory-usage-limit"
#define KILLED "It would start, and be killed once that memory is in use."

/* TiKV exits above max(least, cores * per_core). */
static const struct Pool {
    const char *key;
    double per_core, least;
    bool whole_cores;
    Release since;
} pools[] = {
    {"raftstore.apply-pool-size", 10, .since = R(6, 5, 1)},
    {"raftstore.store-pool-size", 10, .since = R(6, 5, 1)},
    {"rocksdb.max-background-jobs", 10, .since = R(6, 5, 1)},
    {"rocksdb.max-background-flushes", 10, .since = R(6, 5, 1)},
    {"readpool.unified.max-thread-count", 10, 4, true, R(6, 5, 1)},
    {"storage.scheduler-worker-pool-size", 1, 4, .whole_cores = true},
};

/* The server takes these as they are, and the kernel ends it later. */
static const struct Appetite {
    ComponentId id;
    const char *key;
} appetites[] = {
    {TIKV, "raft-engine.memory-limit"},
    {TIKV, "in-memory-engine.capacity"},
    {TIDB, "performance.server-memory-quota"},
    {TIDB, "performance.max-memory"},
    {TIDB, "ballast-object-size"},
    {TIFLASH, "config.profiles.default.max_memory_usage_for_all_queries"},
    {TIFLASH, "config.mark_cache_size"},
    {TIFLASH, "config.minmax_index_cache_size"},
};

/* An entry of additionalContainers can give the server other limits, and then they count as unknown. */
static Quantity limit_of(const Config *config, const char *resource)
{
    JSON_EACH (container, config->spec->additional_containers)
        if (json_is(json_get(container.value, "name"), components[config->id].name) &&
            json_present(json_get(container.value, "resources")))
            return (Quantity){0};
    return resource_amount(config->spec->resources.limits, resource);
}

static void check_threads(const Config *config, ConfigFaults *faults)
{
    Quantity limit = limit_of(config, "cpu");
    double cores = (double)limit.whole + limit.nanos / 1e9;

    for (const struct Pool *pool = pools; cores > 0 && pool < pools + COUNT(pools); pool++) {
        double share = (pool->whole_cores ? (double)limit.whole : cores) * pool->per_core + 1e-6;
        double most = MOST(pool->least, (double)(int)LEAST(share, INT32_MAX));

        if (effective_number(config, pool->key) > most && !is_idle(config, pool->key) &&
            (!config->release || config->release >= pool->since))
            add_fault(faults, config, pool->key, "%s is above the %.0f that TiKV allows under limits.cpu %s",
                      as_set(config, pool->key), most, text_shorten(limit.text, 40));
    }
}

static ConfigFault *add_excess(ConfigFaults *faults, const Config *config, const char *key, const char *how)
{
    return add_fault(faults, config, key, "%s %s limits.memory %s", as_set(config, key), how,
                     text_shorten(limit_of(config, "memory").text, 40));
}

/* Before the cache was shared, each column family had its own. With these three set, their sum replaces it. */
static double cache_of_families(const Config *config)
{
    return effective_number(config, "rocksdb.defaultcf.block-cache-size") +
           effective_number(config, "rocksdb.writecf.block-cache-size") +
           effective_number(config, "rocksdb.lockcf.block-cache-size");
}

static void check_tikv_memory(const Config *config, double memory, ConfigFaults *faults)
{
    const double usual_share = 0.45, safe_share = 0.75;
    bool exits = !config->release || config->release >= R(7, 3, 0), by_families = !isnan(cache_of_families(config));
    const char *key = by_families ? "rocksdb.defaultcf.block-cache-size" : BLOCK_CACHE;
    double cache = by_families ? cache_of_families(config) : effective_number(config, BLOCK_CACHE);
    double buffers = MOST(effective_number(config, "rocksdb.write-buffer-limit"), 0); /* 0 for NAN too */
    double usage = effective_number(config, USAGE_LIMIT);
    Quantity request = resource_amount(config->spec->resources.requests, "memory");
    ConfigFault *fault;

    if (usage > memory)
        add_excess(faults, config, USAGE_LIMIT, "is above");
    if (cache + buffers > memory) {
        fault = add_excess(faults, config, key,
                           by_families   ? "with the other caches is above"
                           : buffers > 0 ? "with rocksdb.write-buffer-limit is above"
                                         : "is above");
        fault->doubt = exits ? fault->doubt : KILLED;
    } else if (cache + buffers > safe_share * memory) {
        add_excess(faults, config, key, "is over three quarters of")->doubt =
            "It would start, and is likely to be killed once the cache is full.";
    } else if (exits && isnan(cache) && usual_share * (request.text ? (double)request.whole : memory) > usage) {
        add_excess(faults, config, USAGE_LIMIT, "is below the default block cache, which is 45% of")->fix =
            "Raise it, or set a smaller " BLOCK_CACHE ".";
    }
}

ConfigFaults beyond_limits(const Config *config)
{
    double memory = (double)limit_of(config, "memory").whole;
    ConfigFaults faults = {0};

    if (config->id == TIKV)
        check_threads(config, &faults);
    if (memory <= 0 || config->entries.count == 0)
        return faults;
    if (config->id == TIKV)
        check_tikv_memory(config, memory, &faults);
    for (const struct Appetite *appetite = appetites; appetite < appetites + COUNT(appetites); appetite++)
        if (appetite->id == config->id && effective_number(config, appetite->key) > memory)
            add_excess(&faults, config, appetite->key, "is above")->doubt = KILLED;
    return faults;
}
