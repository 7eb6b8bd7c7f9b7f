/*
 * Stand-ins: copies of steps that do the same to the same files, divided otherwise. Steps that take
 * one record at a time give the same records however their input is divided, so the engine may
 * choose a division that suits it, while users go on seeing Spark's.
 */
#pragma once

#include "graph/step.h"

/* How to make stand-ins. */
struct stand_in_rule {
    /* Whether the copy goes on through a step to its parents. */
    bool (*passes)(const struct step *step);

    /* What takes the place of a step where it does not: that step, another, or NULL to give up. */
    struct step *(*replace)(struct stand_in_rule *rule, struct step *step);

    struct steps made; /* for the caller to keep, and then to free */
};

/* The root's stand-in, which is the root itself if nothing beneath it was replaced. */
struct step *stand_in_make(struct step *root, struct stand_in_rule *rule);

/* For `replace`: a step of files that reads another source, or with NULL one of no partitions. */
struct step *stand_in_for_input(struct stand_in_rule *rule, struct step *step,
                                struct source *source);

/*
 * The rest put a step on the grid (source/splits/grid.h). What they give belongs to the step, or is
 * the step itself. They may read files.
 */

/* The same records in the same order, for whoever does not care where partitions begin. */
struct step *step_in_blocks(struct step *step);

/* The same in parts that each lie within one partition. */
struct step *step_in_pieces(struct step *step);

/*
 * For a step whose parts are merged in turn by whoever reads them, as those of a scatter or a count
 * are: the same over blocks. It is the same at each call.
 */
struct step *step_merging_blocks(struct step *step);
