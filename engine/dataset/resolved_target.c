#include "dataset/resolved_target.h"

#include <inttypes.h>

#include "dataset/eviction.h"
#include "dataset/target.h"

char *version_step_id(const struct version *version, size_t number) {
    return string_format("%016" PRIx64 "-%zu", target_key(version->target).low, number);
}

/* Finds the dataset in a step's ID, whose name the caller frees, and the step's number. */
static bool parse_step_id(struct engine *engine, const char *id, struct target *owner,
                          size_t *number) {
    char *end;
    uint64_t key = strtoull(id, &end, 16);

    *number = *end == '-' ? strtoull(end + 1, &end, 10) : 0;
    if (!*number || *end)
        return false;

    monitor_lock(engine_monitor(engine));
    const struct version *version = map_get(&engine->versions, map_key_number(key));
    if (version)
        *owner = (struct target){version->target.kind, string_copy(version->target.name)};
    monitor_unlock(engine_monitor(engine));
    return version;
}

bool target_exists(struct engine *engine, struct target target) {
    struct target owner;
    size_t number;

    if (target.kind != TARGET_STEP)
        return target_is_defined(engine, target);
    if (!parse_step_id(engine, target.name, &owner, &number))
        return false;

    bool exists = target_is_defined(engine, owner);
    free((char *)owner.name);
    return exists;
}

void version_lineage(struct version *version, struct steps *lineage) {
    struct steps order = {0};

    resolved_target_walk(&(struct resolved_target){version, NULL, true}, NULL, NULL, &order);
    vector_each (step, &order.all)
        if (step_is_written(*step))
            vector_push(&lineage->all, *step);
    vector_release(&order.all);
}

/* Takes over the version. With number 0 the resolved target is the dataset. */
static bool choose_step(struct resolved_target *resolved, struct version *version, size_t number) {
    *resolved = (struct resolved_target){version, NULL, number == 0};
    if (!version)
        return false;

    if (number) {
        struct steps lineage = {0};

        version_lineage(version, &lineage);
        if (number <= lineage.all.count)
            resolved->step = lineage.all.items[number - 1];
        vector_release(&lineage.all);
    } else if (version_state(version) == VERSION_COMPLETE) {
        resolved->step = version->result;
    }
    return true;
}

static bool open_step(struct resolved_target *resolved, struct engine *engine, struct target owner,
                      size_t number, struct version_demand demand, struct error *error) {
    struct version_demand outline = demand;

    outline.depth = DEPTH_OUTLINE;
    if (!choose_step(resolved, catalog_get(engine, owner, outline, error), number))
        return false;
    if (resolved->step || demand.depth == DEPTH_OUTLINE ||
        version_state(resolved->version) == VERSION_COMPLETE)
        return true;

    resolved_target_close(resolved);
    return choose_step(resolved, catalog_get(engine, owner, demand, error), number);
}

bool resolved_target_open(struct resolved_target *resolved, struct engine *engine,
                          struct target target, struct version_demand demand, struct error *error) {
    struct target owner;
    size_t number;

    if (target.kind != TARGET_STEP)
        return choose_step(resolved, catalog_get(engine, target, demand, error), 0);
    if (!parse_step_id(engine, target.name, &owner, &number))
        return error_set(error, ENOENT, "there is no such step");

    bool opened = open_step(resolved, engine, owner, number, demand, error);
    free((char *)owner.name);
    return opened;
}

bool resolved_target_recall(struct resolved_target *resolved, struct engine *engine,
                            struct target target) {
    struct target owner = target;
    size_t number = 0;

    if (target.kind == TARGET_STEP && !parse_step_id(engine, target.name, &owner, &number))
        return false;

    bool found = choose_step(resolved, catalog_recall(engine, owner), number);
    if (number)
        free((char *)owner.name);
    if (found && !resolved->step)
        resolved_target_close(resolved);
    return resolved->step;
}

void resolved_target_close(struct resolved_target *resolved) {
    eviction_leave(resolved->version);
    *resolved = (struct resolved_target){0};
}

bool resolved_target_require_step(const struct resolved_target *resolved, struct error *error) {
    if (resolved->step)
        return true;
    if (version_state(resolved->version) != VERSION_FAILED)
        return error_set(error, ENOENT, "the script no longer has this step");
    *error = *resolved->version->script_failure;
    return false;
}

void resolved_target_walk(const struct resolved_target *resolved,
                          bool (*stop)(const struct step *, const void *), const void *context,
                          struct steps *order) {
    struct version *version = resolved->version;
    struct steps roots = {0};

    if (resolved->is_dataset) {
        monitor_lock(engine_monitor(version->engine));
        vector_each (root, version->roots.all.count ? &version->roots.all : &version->imports.all)
            vector_push(&roots.all, *root);
        monitor_unlock(engine_monitor(version->engine));
    } else if (resolved->step) {
        vector_push(&roots.all, resolved->step);
    }
    step_walk(roots.all.items, roots.all.count, stop, context, order);
    vector_release(&roots.all);
}

static char *file_name_of(struct engine *engine, const char *script) {
    char *path = target_path(engine, (struct target){TARGET_SCRIPT, script});
    char *name = string_copy(strrchr(path, '/') + 1);

    free(path);
    return name;
}

char *target_script(struct engine *engine, struct target target) {
    struct resolved_target resolved;

    if (target.kind != TARGET_STEP)
        return target.kind == TARGET_SCRIPT ? file_name_of(engine, target.name) : NULL;
    if (!resolved_target_recall(&resolved, engine, target))
        return NULL;

    char *script = resolved.step->script ? file_name_of(engine, resolved.step->script) : NULL;
    resolved_target_close(&resolved);
    return script;
}
