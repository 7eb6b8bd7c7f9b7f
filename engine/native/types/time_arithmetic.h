/* The operators of dates, datetimes and timedeltas. They give BAIL for operands that have none. */
#pragma once

#include "native/vm/runtime.h"

struct value time_add(struct value a, struct value b);
struct value time_subtract(struct value a, struct value b);
struct value time_multiply(struct value a, struct value b);
struct value time_divide(struct value a, struct value b);

/* a // b, or a % b */
struct value time_divide_down(struct value a, struct value b, bool wants_rest);

/* Python's a / b for two ints, where a double holds each exactly. */
struct value time_ratio(int64_t a, int64_t b);
