#include "dataset/control.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/random.h>

#include "base/file.h"
#include "dataset/layout.h"
#include "graph/partition_key.h"
#include "sched/task.h"

static const char *const level_names[] = {
    [STORAGE_NONE] = "NONE",
    [STORAGE_MEMORY] = "MEMORY_ONLY",
    [STORAGE_DISK] = "DISK_ONLY",
    [STORAGE_MEMORY_AND_DISK] = "MEMORY_AND_DISK",
};

const char *control_level_name(enum storage_level level) {
    return level_names[level];
}

/* Handles that hold it keep it, but nobody else will find it. */
static void evict(struct engine *engine, struct part part, const struct key_effort *effort) {
    struct scheduler *scheduler = &engine->scheduler;
    struct digest identity = key_identity(part), key = key_content(part, effort);

    monitor_lock(&scheduler->monitor);
    struct task *task = map_get(&scheduler->tasks, identity);
    if (task && task_has_ended(task))
        task_withdraw(task);
    monitor_unlock(&scheduler->monitor);

    if (digest_known(key))
        cache_drop(scheduler->shelf.cache, key);
}

/* Both its text and, where the step is stored, its records. */
static bool drop_partition(const struct subject *subject, uint64_t partition, struct waiter *waiter,
                           struct error *error) {
    struct engine *engine = subject->version->engine;
    struct key_effort effort = {engine->scheduler.shelf.cache, engine->options->workers, waiter};
    struct layout layout;

    if (partition >= subject->step->partitions)
        return error_set(error, EINVAL, "there is no such partition");

    struct job *job = job_new(&engine->scheduler, subject->version->scope);
    bool laid_out = layout_init(&layout, subject, (struct content){CONTENT_PART, partition},
                                (struct layout_search){true, job, waiter}, error);
    job_close(job);

    if (laid_out && layout.count) {
        evict(engine, layout_part(&layout, 0, 0), &effort);
        layout_forget(&layout, layout_part(&layout, 0, 0));
    }
    evict(engine, (struct part){subject->step, partition}, &effort);
    return laid_out;
}

/* It holds for every script that has the same step, now and when they run again. */
static void set_level(struct engine *engine, struct step *chosen, enum storage_level level) {
    enum storage_level *written = NEW(enum storage_level);
    size_t position = 0;

    *written = level;
    monitor_lock(engine_monitor(engine));
    free(map_get(&engine->levels, chosen->recipe));
    map_put(&engine->levels, chosen->recipe, written);
    chosen->level = level;

    for (struct version *version; (version = map_next(&engine->versions, &position));) {
        pthread_mutex_lock(&version->scope->lock);
        vector_each (step, &version->scope->steps.all)
            if (digest_equal((*step)->recipe, chosen->recipe))
                (*step)->level = level;
        pthread_mutex_unlock(&version->scope->lock);
    }
    monitor_unlock(engine_monitor(engine));
}

bool target_persist(struct engine *engine, struct target target, const char *level,
                    struct waiter *waiter, struct error *error) {
    enum storage_level chosen = 0;
    struct subject subject;

    while (chosen < COUNT_OF(level_names) && strcmp(level, level_names[chosen]) != 0)
        chosen++;
    if (chosen == COUNT_OF(level_names))
        return error_set(error, EINVAL, "write MEMORY_ONLY, MEMORY_AND_DISK, DISK_ONLY or NONE");
    if (!subject_open(&subject, engine, target, (struct demand){DEPTH_WHOLE, waiter, 0}, error))
        return false;

    bool found = subject_require_step(&subject, error);
    if (found) {
        bool unpersists = chosen == STORAGE_NONE && subject.step->level != STORAGE_NONE;

        set_level(engine, subject.step, chosen);
        for (uint64_t i = 0; unpersists && i < MIN(subject.step->partitions, STEP_MOST_INPUTS); i++)
            unpersists = drop_partition(&subject, i, waiter, error);
    }
    subject_close(&subject);
    return found;
}

/* The generation is in every key of the script, and watched by it and by all that derives from it.
 */
static bool start_generation(struct engine *engine, struct target dataset, struct error *error) {
    char *path = catalog_generation_path(engine, dataset), *slash = strrchr(path, '/');
    struct digest generation;

    *slash = '\0';
    bool made = file_make_folders(path);
    *slash = '/';

    int fd = made ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    bool started = (fd >= 0 && getrandom(&generation, sizeof generation, 0) == sizeof generation &&
                    file_write_at(fd, &generation, sizeof generation, 0)) ||
                   error_system(error, "cannot write %s", path);
    file_close(&fd);
    free(path);
    return started;
}

static bool drop_all(struct engine *engine, struct target target, struct waiter *waiter,
                     struct error *error) {
    struct subject subject;

    if (target.kind != TARGET_STEP)
        return start_generation(engine, target, error);
    if (!subject_open(&subject, engine, target, (struct demand){DEPTH_OUTLINE, waiter, 0}, error))
        return false;

    struct target owner = subject.step && subject.step->script
                              ? (struct target){TARGET_SCRIPT, subject.step->script}
                              : subject.version->target;
    bool dropped = start_generation(engine, owner, error);
    subject_close(&subject);
    return dropped;
}

bool target_drop(struct engine *engine, struct target target, const char *which,
                 struct waiter *waiter, struct error *error) {
    struct subject subject;
    char *end;

    if (!strcmp(which, "all"))
        return drop_all(engine, target, waiter, error);

    uint64_t partition = strtoull(which, &end, 10);
    if (!isdigit((unsigned char)*which) || *end)
        return error_set(error, EINVAL, "write a partition's number, or all");
    if (!subject_open(&subject, engine, target, (struct demand){DEPTH_WHOLE, waiter, 0}, error))
        return false;

    bool dropped =
        subject_require_step(&subject, error) && drop_partition(&subject, partition, waiter, error);
    subject_close(&subject);
    return dropped;
}
