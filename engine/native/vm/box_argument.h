/* Boxes what Python functions are given. */
#pragma once

#include "native/vm/box.h"

/* box_value(), but a large plain value is made an object only once, however often it is passed. */
bool box_argument(struct boxing *boxing, struct value *value);

/* Makes it the result of a function of rddfs.worker.rebuilding, whose arguments are boxed so. */
bool box_by_rebuilding(struct boxing *boxing, const char *function, struct value *arguments,
                       size_t count, struct value *value);
