/*
 * The engine's state above the scheduler: the latest version of each dataset, and what a target
 * refers to. The scheduler's monitor guards it.
 *
 *   version.c   one run of a script, shared by all who want it, and cancelled when none does
 *   driver_session.c   talks to a run's driver; define.c takes its steps, action.c serves its
 * actions layout.c    which parts make up a computed file, and their sizes; view.c reads them
 *   relations.c, explain.c, status.c, control.c    the rest of a .rdd folder
 */
#pragma once

#include "dataset/version.h"

struct engine {
    const struct engine_options *options;
    struct scheduler scheduler;
    struct map versions; /* the latest, by catalog_key() */
    size_t versions_after_sweep;
    struct map levels; /* what users wrote to `persist`, by the step's plan digest */
};

static inline struct monitor *engine_monitor(struct engine *engine) {
    return &engine->scheduler.monitor;
}

/* Of a script or an input. */
struct digest catalog_key(struct target target);

/* For free(): the file that defines a script's dataset, or that an input's dataset reads. */
char *catalog_path(const struct engine *engine, struct target target);

/* For free(): a file whose contents change at each `drop` of all. Absent until the first. */
char *catalog_generation_path(const struct engine *engine, struct target target);

/* A target at one moment. */
struct resolved_target {
    struct version *version;
    struct step *step; /* NULL for a dataset whose script has not given its result */
    bool is_dataset;
};

/* Runs the script as far as asked, if need be. A script that fails is no error here. */
bool resolved_target_open(struct resolved_target *resolved, struct engine *engine,
                          struct target target, struct demand demand, struct error *error);

/* Runs nothing, and so finds only a version that is current and far enough along. */
bool resolved_target_recall(struct resolved_target *resolved, struct engine *engine,
                            struct target target);
void resolved_target_close(struct resolved_target *resolved);

/* Fails with the script's own error unless there is a step. */
bool resolved_target_require_step(const struct resolved_target *resolved, struct error *error);

/* Appends the steps that it is made of, each after its parents. */
void resolved_target_walk(const struct resolved_target *resolved,
                          bool (*stop)(const struct step *, const void *), const void *context,
                          struct steps *order);

/* Appends those of a version's steps that the user wrote. The Kth is step K of its lineage, and a
 * script that runs further only adds to them. */
void catalog_lineage(struct version *version, struct steps *lineage);

/* For free(): the name of a TARGET_STEP. It stays good when the script runs again. */
char *catalog_step_id(const struct version *version, size_t number);
