/* Remembers what pure functions of Python's make of short texts, for as long as the worker lives.
 */
#pragma once

#include "base/map.h"
#include "native/vm/runtime.h"

/* One for each function, with only its names set at first. */
struct answers {
    const char *module, *function;
    struct map known;
    struct arena arena;
};

/* The function's result if that is a str, or else BAIL. It lasts at least as long as the arena. */
struct value answers_get(struct answers *answers, struct value text, struct arena *arena);
