/* Measures RAM and cores. A limit on any cgroup above ours binds us too, so all are read. */
#include "resources.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

enum {
    CONTROL_FILE_LIMIT = 64 << 10,
    MOST_PROCESSORS = 8192
};

/* The word at `position` of a control file. Zero stands for "max", -1 and a missing file. */
static uint64_t read_number(const char *group, const char *name, int position) {
    char *path = string_format("%s/%s", group, name);
    struct buffer text = {0};
    long long number = 0;

    if (file_load(path, CONTROL_FILE_LIMIT, &text)) {
        const char *word = position ? strchr(buffer_string(&text), ' ') : buffer_string(&text);

        number = word ? strtoll(word, NULL, 10) : 0;
    }
    buffer_release(&text);
    free(path);
    return (uint64_t)MAX(number, 0);
}

static void limit_memory(struct resources *resources, uint64_t bytes) {
    if (bytes)
        resources->memory = MIN(resources->memory, bytes);
}

static void limit_cores(struct resources *resources, uint64_t quota, uint64_t period) {
    if (quota && period)
        resources->cores = (unsigned)MIN(resources->cores, (quota + period - 1) / period);
}

static void apply_unified(struct resources *resources, const char *group) {
    limit_memory(resources, read_number(group, "memory.max", 0));
    limit_memory(resources, read_number(group, "memory.high", 0));
    limit_cores(resources, read_number(group, "cpu.max", 0), read_number(group, "cpu.max", 1));
}

static void apply_memory(struct resources *resources, const char *group) {
    limit_memory(resources, read_number(group, "memory.limit_in_bytes", 0));
}

static void apply_cpu(struct resources *resources, const char *group) {
    limit_cores(resources, read_number(group, "cpu.cfs_quota_us", 0),
                read_number(group, "cpu.cfs_period_us", 0));
}

static const struct controller {
    const char *name; /* also its folder; empty for v2 */
    void (*apply)(struct resources *resources, const char *group);
} controllers[] = {{"", apply_unified}, {"memory", apply_memory}, {"cpu", apply_cpu}};

/* A container may have its own group mounted as the root, where the walk up ends. */
static void apply_with_ancestors(struct resources *resources, const struct controller *controller,
                                 const char *hierarchy, const char *path) {
    char *group = string_format("%s/%s%s", hierarchy, controller->name, path);
    char *below_root = group + strlen(group) - strlen(path);

    controller->apply(resources, group);
    for (char *slash; (slash = strrchr(below_root, '/'));) {
        *slash = '\0';
        controller->apply(resources, group);
    }
    free(group);
}

void resources_apply_cgroups(struct resources *resources, const char *membership,
                             const char *hierarchy) {
    struct buffer text = {0};

    file_load(membership, CONTROL_FILE_LIMIT, &text);
    char *lines = (char *)buffer_string(&text);

    /* Each line is ID:CONTROLLER,CONTROLLER:PATH. */
    for (char *line; (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");
        char *names = strsep(&line, ":");

        for (char *name; line && (name = strsep(&names, ","));)
            for (size_t i = 0; i < COUNT_OF(controllers); i++)
                if (strcmp(name, controllers[i].name) == 0)
                    apply_with_ancestors(resources, &controllers[i], hierarchy, line);
    }
    buffer_release(&text);
}

struct resources resources_measure(void) {
    struct resources resources = {
        .memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
        .cores = 1,
    };
    cpu_set_t mask[MOST_PROCESSORS / CPU_SETSIZE];

    if (sched_getaffinity(0, sizeof mask, mask) == 0)
        resources.cores = (unsigned)CPU_COUNT_S(sizeof mask, mask);
    resources_apply_cgroups(&resources, "/proc/self/cgroup", "/sys/fs/cgroup");
    return resources;
}
