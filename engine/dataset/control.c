#include "dataset/control.h"

#include <ctype.h>

#include "base/clock.h"
#include "dataset/generation.h"
#include "dataset/known_sizes.h"
#include "dataset/partition_forms.h"
#include "graph/partition_key.h"
#include "sched/planner.h"

#define DROP_PATIENCE (2 * SECOND)

enum {
    MOST_WRITTEN_LEVELS = 100 * 1000
};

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
static void evict(struct engine *engine, struct part part, struct digest key) {
    struct scheduler *scheduler = &engine->scheduler;
    struct digest identity = key_identity(part);

    monitor_lock(&scheduler->monitor);
    struct task *task = map_get(&scheduler->tasks, identity);
    if (task && task_has_ended(task))
        task_withdraw(task);
    monitor_unlock(&scheduler->monitor);

    if (digest_known(key))
        cache_drop(scheduler->results.cache, key);
}

/* Both its text and, where the step is stored, its records. */
static bool drop_partition(const struct resolved_target *resolved, uint64_t partition,
                           struct waiter *waiter, struct error *error) {
    struct engine *engine = resolved->version->engine;
    struct key_effort effort = {engine->scheduler.results.cache, engine->options->workers, waiter};
    struct layout file, alone;
    struct form forms[FORMS];

    if (partition >= resolved->step->partitions)
        return error_set(error, EINVAL, "there is no such partition");

    struct job *job = job_new(&engine->scheduler, resolved->version->evaluation);
    struct header_search search = {true, job, waiter};
    bool laid_out =
        layout_init(&alone, resolved, (struct content){CONTENT_PART, .number = partition}, search,
                    error) &&
        layout_init(&file, resolved, (struct content){.kind = CONTENT_DATA}, search, error);
    planner_close_job(job);

    partition_forms_find(forms, resolved, laid_out ? &file : NULL, partition,
                         (struct header_search){0});
    if (laid_out && alone.columns) {
        vector_push(&forms[FORM_AS_PART].parts, layout_part(&alone, 0, 0));
        vector_push(&forms[FORM_AS_PART].parts, (struct part){alone.columns, partition});
    }

    /* Its level may have changed since. */
    struct part_run pieces = part_pieces((struct part){resolved->step, partition});
    for (uint64_t i = 0; i < pieces.count; i++) {
        vector_push(&forms[FORM_PERSISTED].parts, (struct part){pieces.step, pieces.first + i});
        vector_push(&forms[FORM_STORED].parts, (struct part){pieces.step, pieces.first + i});
    }

    for (size_t form = 0; form < FORMS; form++) {
        vector_each (part, &forms[form].parts) {
            evict(engine, *part, partition_form_key(form, *part, &effort));
            piece_forget(&alone, *part);
        }
    }
    partition_forms_release(forms);
    return laid_out;
}

static bool has_room_for_level(struct engine *engine, const struct step *step,
                               struct error *error) {
    monitor_lock(engine_monitor(engine));
    bool has_room =
        engine->levels.count < MOST_WRITTEN_LEVELS || map_get(&engine->levels, step->plan_digest);
    monitor_unlock(engine_monitor(engine));
    return has_room ||
           error_set(error, ENOSPC, "levels have been written for %d steps, which is the limit",
                     MOST_WRITTEN_LEVELS);
}

/* It holds for every script that has the same step, now and when they run again. */
static void set_level(struct engine *engine, struct step *chosen, enum storage_level level) {
    enum storage_level *written = NEW(enum storage_level);
    size_t position = 0;

    *written = level;
    monitor_lock(engine_monitor(engine));
    free(map_get(&engine->levels, chosen->plan_digest));
    map_put(&engine->levels, chosen->plan_digest, written);
    step_set_level(chosen, level, true);

    for (struct version *version; (version = map_next(&engine->versions, &position));) {
        pthread_mutex_lock(&version->evaluation->lock);
        vector_each (step, &version->evaluation->steps.all)
            if (digest_equal((*step)->plan_digest, chosen->plan_digest))
                step_set_level(*step, level, true);
        pthread_mutex_unlock(&version->evaluation->lock);
    }
    monitor_unlock(engine_monitor(engine));
}

bool target_persist(struct engine *engine, struct target target, const char *level,
                    struct waiter *waiter, struct error *error) {
    enum storage_level chosen = 0;
    struct resolved_target resolved;

    while (chosen < COUNT_OF(level_names) && strcmp(level, level_names[chosen]) != 0)
        chosen++;
    if (chosen == COUNT_OF(level_names))
        return error_set(error, EINVAL, "write MEMORY_ONLY, MEMORY_AND_DISK, DISK_ONLY or NONE");
    if (!resolved_target_open(&resolved, engine, target,
                              (struct version_demand){DEPTH_WHOLE, .waiter = waiter}, error))
        return false;

    bool found = resolved_target_require_step(&resolved, error) &&
                 has_room_for_level(engine, resolved.step, error);
    if (found) {
        bool unpersists =
            chosen == STORAGE_NONE &&
            (resolved.step->level != STORAGE_NONE ||
             store_note_has_reason(store_note_of(resolved.step, engine->scheduler.results.cache)));

        set_level(engine, resolved.step, chosen);
        for (uint64_t i = 0; unpersists && i < MIN(resolved.step->partitions, STEP_MOST_INPUTS);
             i++)
            unpersists = drop_partition(&resolved, i, waiter, error);
    }
    resolved_target_close(&resolved);
    return found;
}

/* The script is run as far as its first action, since its first steps are dropped by content. */
static bool drop_script(struct engine *engine, struct target script, struct waiter *waiter,
                        struct error *error) {
    struct version_demand demand = {DEPTH_OUTLINE, .waiter = waiter, .patience = DROP_PATIENCE};
    struct version *version = catalog_get(engine, script, demand, error);
    bool dropped = version && generation_drop(version, error);

    version_leave(version);
    return dropped;
}

static bool drop_all(struct engine *engine, struct target target, struct waiter *waiter,
                     struct error *error) {
    struct resolved_target resolved;

    if (target.kind != TARGET_STEP)
        return drop_script(engine, target, waiter, error);
    if (!resolved_target_open(&resolved, engine, target,
                              (struct version_demand){DEPTH_OUTLINE, .waiter = waiter}, error))
        return false;

    struct target owner = resolved.step && resolved.step->script
                              ? (struct target){TARGET_SCRIPT, resolved.step->script}
                              : resolved.version->target;
    bool dropped = drop_script(engine, owner, waiter, error);
    resolved_target_close(&resolved);
    return dropped;
}

bool target_drop(struct engine *engine, struct target target, const char *which,
                 struct waiter *waiter, struct error *error) {
    struct resolved_target resolved;
    char *end;

    if (!strcmp(which, "all"))
        return drop_all(engine, target, waiter, error);

    uint64_t partition = strtoull(which, &end, 10);
    if (!isdigit((unsigned char)*which) || *end)
        return error_set(error, EINVAL, "write a partition's number, or all");
    if (!resolved_target_open(&resolved, engine, target,
                              (struct version_demand){DEPTH_WHOLE, .waiter = waiter}, error))
        return false;

    bool dropped = resolved_target_require_step(&resolved, error) &&
                   drop_partition(&resolved, partition, waiter, error);
    resolved_target_close(&resolved);
    return dropped;
}
