/*
 * What the engine asks of CPython, without Python.h. engine/extension implements it; a program
 * without Python, such as the daemon or a fuzzer, links nothing that calls it or brings its own.
 *
 * Results live in the arena given. A Python exception becomes an error in a user's words.
 */
#pragma once

#include "base/map.h"
#include "record/stream.h"

void cpython_retain(struct object *object);
void cpython_release(struct object *object);

/* A function of one of our own Python modules, such as ("rddfs.worker.keys", "canonical").
 * Borrowed. */
struct object *cpython_import(const char *module, const char *name, struct error *error);

/*
 * Calls a Python function. None, bools, numbers, str, bytes and tuples come back as native values,
 * copied; lists and dicts stay objects, so that they keep their identity.
 */
bool cpython_call(struct object *function, const struct value *arguments, size_t count,
                  struct arena *arena, struct value *result, struct error *error);

static inline bool cpython_call_named(const char *module, const char *name,
                                      const struct value *arguments, size_t count,
                                      struct arena *arena, struct value *result,
                                      struct error *error) {
    struct object *function = cpython_import(module, name, error);

    return function && cpython_call(function, arguments, count, arena, result, error);
}

/*
 * For the native machine, which handles exceptions and keeps identities. A list or dict that
 * nothing else refers to comes back native too, and a NaN stays an object. False means that *result
 * is the exception.
 */
bool cpython_try(struct object *function, const struct value *arguments, size_t count,
                 struct arena *arena, struct value *result);

enum cpython_turn {
    CPYTHON_GAVE,
    CPYTHON_ENDED,
    CPYTHON_RAISED
};

/* next(iterator), on the same terms. */
enum cpython_turn cpython_next(struct object *iterator, struct arena *arena, struct value *result);

/* Only for telling types apart. */
const void *cpython_type(struct object *object);

/* Whether more than one reference leads to it. */
bool cpython_is_shared(struct object *object);

/* Adds to the map, by address and with a reference, each part of the object that can change and is
 * shared. False if one was there already. */
bool cpython_find_shared(struct object *object, struct map *shared);

/* Makes any value a VALUE_OBJECT. */
bool cpython_box(struct value *value, struct arena *arena, struct error *error);

/* Loads a VALUE_PICKLED. Then gives an object its native kind if it has one, lists and dicts too,
 * to any depth allowed. Anything else is left as it is. */
bool cpython_unbox(struct value *value, struct arena *arena, struct error *error);

bool cpython_pickle(struct object *object, struct buffer *out, struct error *error);
bool cpython_hash(struct value value, int64_t *hash, struct error *error);
bool cpython_equal(struct value a, struct value b, bool *equal, struct error *error);
bool cpython_less(struct value a, struct value b, bool *less, struct error *error);
