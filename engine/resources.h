/* How much of the machine this process may use. */
#pragma once

#include <stdint.h>

struct resources {
    uint64_t memory; /* bytes */
    unsigned cores;  /* at least 1 */
};

/* The RAM and the processors in our affinity mask, within the limits of our cgroups. */
struct resources resources_measure(void);

/* Applies cgroup limits, v1 and v2. The paths are those of /proc/self/cgroup and /sys/fs/cgroup. */
void resources_apply_cgroups(struct resources *resources, const char *membership,
                             const char *hierarchy);
