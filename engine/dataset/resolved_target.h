/* What a target refers to at one moment: a version, and its result or another of its steps. */
#pragma once

#include "dataset/catalog.h"

struct resolved_target {
    struct version *version;
    struct step *step; /* NULL for a dataset whose script has not given its result */
    bool is_dataset;
};

/* Runs the script as far as asked, if need be. A script that fails is no error here. */
bool resolved_target_open(struct resolved_target *resolved, struct engine *engine,
                          struct target target, struct version_demand demand, struct error *error);

/* Runs nothing, and so finds only a version that is current and far enough along. */
bool resolved_target_recall(struct resolved_target *resolved, struct engine *engine,
                            struct target target);
void resolved_target_close(struct resolved_target *resolved);

/* The step whose records its file shows, given that it has a step. */
static inline struct step *resolved_target_lines(const struct resolved_target *resolved) {
    return (resolved->is_dataset ? resolved->version->lines : NULL) ?: resolved->step;
}

/* Fails with the script's own error unless there is a step. */
bool resolved_target_require_step(const struct resolved_target *resolved, struct error *error);

/* Appends the steps that it is made of, each after its parents. */
void resolved_target_walk(const struct resolved_target *resolved,
                          bool (*stop)(const struct step *, const void *), const void *context,
                          struct steps *order);

/* Appends those of a version's steps that the user wrote. The Kth is step K of its lineage, and a
 * script that runs further only adds to them. */
void version_lineage(struct version *version, struct steps *lineage);

/* For free(): the name of a TARGET_STEP. It stays good when the script runs again. */
char *version_step_id(const struct version *version, size_t number);
