/* Arithmetic on columns, as in `price * count`, which their bounds show to have a result in every
 * row: an int that fits, or a finite float. */
#pragma once

#include "native/scan/walk.h"

struct formula {
    char sign; /* one of + - * / */
    struct term operands[2];
    unsigned depth;
    bool is_float;
    double largest; /* that a result may be, without its sign */
};

/* NULL unless the walk is at such an instruction. It lasts as long as the chunk. */
const struct formula *formula_at(struct row_plan *plan, const struct walk *walk);

/* Loads its columns. False unless they are as their bounds say. */
bool formula_load(const struct formula *formula);

/* As column_integers(), for its results. */
void formula_integers(const struct formula *formula, const uint32_t *rows, size_t count,
                      int64_t *integers);
