/*
 * Sums of ints and floats without error, and what follows from them with one rounding. The numbers
 * become integers on a common scale, so those of very different sizes give BAIL.
 */
#pragma once

#include "native/vm/runtime.h"

enum exact_form {
    EXACT_FLOAT,
    EXACT_NUMBER, /* an int, if the numbers are and it is whole */
    EXACT_ROOT    /* its square root */
};

/* The sum of a sequence, over a divisor. */
struct value exact_sum(struct value numbers, uint64_t divisor, enum exact_form form);

/* The sum of their squared distances from their mean, over a divisor. */
struct value exact_deviation(struct value numbers, uint64_t divisor, enum exact_form form);
