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
 * For a step that merges all of a partition's records: the same over its files' sections
 * (source.h). It belongs to the step, and is the same at each call. May read files.
 */
struct step *step_by_sections(struct step *step);

/* When to start one of such a step's parts, among the others: as source_section_turn() says. */
uint64_t part_turn(struct part part);
