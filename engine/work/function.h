/* A user's function as a task calls it: natively where that is exact, and otherwise in CPython. */
#pragma once

#include "native/kernel.h"

struct function {
    struct kernel *kernel; /* NULL where it was not lowered */
    struct slice pickle;
    struct object *object; /* loaded at first need, afresh for each task */
};

bool function_call_python(struct function *function, const struct value *arguments, size_t count,
                          struct arena *arena, struct value *result, struct error *error);

static inline bool function_call(struct function *function, const struct value *arguments,
                                 size_t count, struct arena *arena, struct value *result,
                                 struct error *error) {
    return (function->kernel && kernel_call(function->kernel, arguments, arena, result)) ||
           function_call_python(function, arguments, count, arena, result, error);
}

/* Gives the Python function, borrowed, unpickling it if this task has not needed it yet. */
struct object *function_load(struct function *function, struct error *error);
void function_unload(struct function *function);
