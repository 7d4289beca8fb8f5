#include "webhook/server/cpus.h"

#include <sched.h>

#include "base/file.h"

enum { UNLIMITED_CPUS = 8 };

static Texts words_of(const char *root, const char *file)
{
    Buf content = {0};

    return file_read(text_format("%s/%s", root, file), KIB, &content, NULL) ? text_split(buf_text(&content), ' ')
                                                                            : (Texts){0};
}

int cgroup_cpu_limit(const char *root)
{
    ARENA_SCOPE();
    Texts limit = words_of(root, "cpu.max");
    uint64_t quota, period;

    if (limit.count == 0) {
        Texts periods = words_of(root, "cpu/cpu.cfs_period_us");

        limit = words_of(root, "cpu/cpu.cfs_quota_us");
        EACH (word, periods)
            PUSH(limit, *word);
    }
    /* No limit is written as "max" or "-1". */
    if (limit.count != 2 || !text_to_uint(limit.items[0], INT32_MAX, &quota) ||
        !text_to_uint(limit.items[1], INT32_MAX, &period) || period == 0)
        return 0;
    return (int)((quota + period - 1) / period);
}

int usable_cpus(void)
{
    int limit = cgroup_cpu_limit("/sys/fs/cgroup");
    cpu_set_t allowed;

    limit = limit > 0 ? limit : UNLIMITED_CPUS;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? LEAST(limit, CPU_COUNT(&allowed)) : limit;
}
