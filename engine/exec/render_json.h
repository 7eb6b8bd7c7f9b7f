/*
 * Writes what json.dumps(value, ensure_ascii=False) does, straight to a task's output, but null
 * for the numbers that JSON lacks. Objects with no native kind go to Python's own json module, by
 * rddfs/worker/rendering.py. native/types/repr.c says why a lowered json.dumps() has another
 * writer; tests/mount/rendering.bats holds them to the same bytes.
 */
#pragma once

#include "record/scalar.h"
#include "record/shape.h"
#include "record/stream.h"

struct json_writer {
    struct buffer *out;
    struct arena *arena;

    /* Empties `out` when it has grown large, after a comma inside a group. */
    bool (*flush)(void *context, struct error *error);
    void *context;
};

bool render_json(const struct json_writer *writer, struct value value, struct error *error);

/* Appends str() of an int or a float. */
void render_number(struct buffer *out, struct value number);

/* Whether a value that has been unboxed is of a type that only Python knows all about. */
static inline bool render_is_foreign(struct value value) {
    return value.kind == VALUE_OBJECT || value.kind == VALUE_INSTANCE;
}

/* Whether it is an instance of a dataclass, with just the fields that its class declares. */
bool render_is_dataclass(struct value value);

/* Name, value, name, value ... of an instance, as a VALUE_DICT. */
struct value render_named_fields(struct value instance, struct arena *arena);

/* Calls a function of rddfs/worker/rendering.py. */
bool render_in_python(const char *function, struct value value, struct arena *arena,
                      struct value *result, struct error *error);
