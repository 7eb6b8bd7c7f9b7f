/*
 * Follows a program for many rows of a chunk at once, without running it. It knows which column
 * each register stands for, and passes only instructions that can neither fail nor have an effect.
 */
#pragma once

#include "native/scan/row_plan.h"
#include "native/types/compare.h"

enum {
    WALK_MOST_HELD = 16,
    WALK_MOST_STEPS = 32
};

/* What a register stands for: a column, a tuple, a constant that has been worked out, or a formula.
 * Zeroed, it is none of them. */
struct term {
    struct column *column; /* the rows are all usual in it, if it has fields */
    const struct term *items;
    size_t item_count;
    const struct value *constant;
    const struct formula *formula;
};

struct walk {
    struct instruction *at; /* the program's entry, once the record is done with */
    uint32_t steps;         /* a bit for each that it has entered */
    size_t held_count;
    struct held {
        uint32_t offset;
        struct term term;
    } held[WALK_MOST_HELD];
};

struct walk walk_start(const struct row_plan *plan);

struct term walk_term(const struct walk *walk, uint32_t offset);

static inline struct column *walk_column(const struct walk *walk, uint32_t offset) {
    return walk_term(walk, offset).column;
}

/* As row_plan_constant(), but also for what the walk has worked out. */
struct value walk_constant(const struct row_plan *plan, const struct walk *walk, uint32_t offset);

static inline bool term_varies(struct term term) {
    return term.column || term.items || term.formula;
}

void walk_forget(struct walk *walk, uint32_t offset);

/* Passes the instruction that it is at. If that writes a register, it stands for `result` or NULL.
 */
void walk_pass(const struct row_plan *plan, struct walk *walk, struct instruction *to,
               struct column *result);

/* Passes all that is the same for every row. If it comes to a field, gives that use. */
struct row_use *walk_to_field(struct row_plan *plan, struct walk *walk);

/* A test of a column's usual values against a constant, which cannot fail. */
struct comparison {
    struct column *column;
    struct value constant;
    bool holds[ORDER_GREATER + 1]; /* by the order of the value and the constant */
    enum order least, greatest;    /* those of its bounds */
};

/* False unless it is at one, on a column without odd values. */
bool walk_comparison(const struct row_plan *plan, const struct walk *walk,
                     struct comparison *comparison);
