/*
 * How one program meets one chunk. A record with fields is not built: its register holds a
 * VALUE_ROW, which names its column, and most instructions need no more than that.
 */
#pragma once

#include "columns/chunk.h"
#include "native/vm/lanes.h"

enum row_need {
    ROW_BUILT,  /* the value itself */
    ROW_COPIED, /* nothing: it passes the row on */
    ROW_FIELD,  /* one field, or whether that is absent */
    ROW_TESTED, /* nothing: it is a test with one answer for all usual rows */
    ROW_GIVES   /* nothing: it gives one value for them all */
};

/* What an instruction needs of the usual rows of a column, when its subject holds them. */
struct row_use {
    struct instruction *at;
    struct column *column;
    enum row_need need;
    struct column *field;
    struct value answer;

    struct region_results *results; /* see region_results.h */
    bool has_tried_results;
    struct row_use *other; /* of the same instruction */
};

struct row_plan {
    struct activation *activation;
    const struct program *program;
    bool externals_are_fixed; /* nothing in the task can change them */
    bool only_counts;         /* nobody looks at what is emitted */
    struct lanes *spare;      /* for working out results; made at first need */
    struct arena scratch;     /* for the same */

    struct chunk *chunk;
    struct arena arena;     /* lasts as long as the chunk */
    struct row_use **uses;  /* by place */
    struct column *missing; /* a field that no row has */
};

void row_plan_start(struct row_plan *plan, struct chunk *chunk);
void row_plan_release(struct row_plan *plan);

/* Zeroed memory that lasts as long as the chunk. */
void *row_plan_allocate(struct row_plan *plan, size_t count, size_t size);

struct row_use *row_plan_use(struct row_plan *plan, struct instruction *at, struct column *column);

/* The register that may hold a row which is not built. */
static inline uint32_t row_subject(const struct instruction *at) {
    return at->opcode == OP_CALL && at->count ? at->operands[0].offset : at->a;
}

/* What a register holds for every record, now and later in the task. Otherwise BAIL. */
struct value row_plan_constant(const struct row_plan *plan, uint32_t offset);

/* A bit for the step whose records the instruction counts, if any. */
uint32_t row_plan_step_bit(const struct row_plan *plan, const struct instruction *at);

/* Does a ROW_FIELD instruction for some lanes, given each one's field. */
void row_deliver(struct lanes *lanes, const struct instruction *at, const struct value *fields,
                 lane_set active);

/* Does one that is ROW_TESTED or ROW_GIVES. */
void row_answer(struct lanes *lanes, const struct row_use *use, lane_set active);
