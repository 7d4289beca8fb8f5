#pragma once

/* The CPU limit of the cgroup mounted at `root`, version 1 or 2, rounded up. 0 when it has none. */
int cgroup_cpu_limit(const char *root);

/* How many threads can be kept busy: the container's limit, the CPUs it may run on, and 8 at most without a limit. */
int usable_cpus(void);
