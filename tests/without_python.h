/* The part of record/cpython.h that readers need, for a test program that has no Python. */
#pragma once

#include <stdlib.h>

#include "record/cpython.h"

struct object *cpython_import(const char *module, const char *name, struct error *error) {
    error_format(error, EIO, "there is no Python to import %s.%s", module, name);
    return NULL;
}

/* With nothing imported, there is never an object to pass to these. */

bool cpython_call(struct object *function, const struct value *arguments, size_t count,
                  struct arena *arena, struct value *result, struct error *error) {
    (void)function, (void)arguments, (void)count, (void)arena, (void)result, (void)error;
    abort();
}

bool cpython_try(struct object *function, const struct value *arguments, size_t count,
                 struct arena *arena, struct value *result) {
    (void)function, (void)arguments, (void)count, (void)arena, (void)result;
    abort();
}

enum cpython_turn cpython_next(struct object *iterator, struct arena *arena, struct value *result) {
    (void)iterator, (void)arena, (void)result;
    abort();
}

const void *cpython_type(struct object *object) {
    (void)object;
    abort();
}

bool cpython_is_shared(struct object *object) {
    (void)object;
    abort();
}

bool cpython_find_shared(struct object *object, struct map *shared) {
    (void)object, (void)shared;
    abort();
}

void cpython_retain(struct object *object) {
    (void)object;
    abort();
}

void cpython_release(struct object *object) {
    (void)object;
    abort();
}

bool cpython_box(struct value *value, struct arena *arena, struct error *error) {
    (void)value, (void)arena, (void)error;
    abort();
}

bool cpython_unbox(struct value *value, struct arena *arena, struct error *error) {
    (void)value, (void)arena, (void)error;
    abort();
}

bool cpython_pickle(struct object *object, struct buffer *out, struct error *error) {
    (void)object, (void)out, (void)error;
    abort();
}

/* These two may be given native values, and refuse them. */

bool cpython_hash(struct value value, int64_t *hash, struct error *error) {
    (void)value;
    *hash = -1;
    return error_set(error, EIO, "there is no Python to hash a key");
}

bool cpython_equal(struct value a, struct value b, bool *equal, struct error *error) {
    (void)a, (void)b;
    *equal = false;
    return error_set(error, EIO, "there is no Python to compare keys");
}
