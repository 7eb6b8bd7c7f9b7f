/*
 * The shape of a VALUE_INSTANCE: its class and the names of its fields. Each is described by bytes
 * that mean the same in every process, and is interned under a number that holds in this one:
 *
 *     enum shape_kind, the class as rddfs.capture.instances names it, then a NUL and a name each
 *
 * Shapes last as long as the process, and only the thread that holds Python's lock may use them.
 */
#pragma once

#include "record/value.h"

enum shape_kind {
    SHAPE_TUPLE = 't',  /* a named tuple: equal to the tuple of its fields */
    SHAPE_ROW = 'r',    /* the same, and a field's name is a key too */
    SHAPE_OBJECT = 'o', /* its fields are its __dict__, and may change */
    SHAPE_FROZEN = 'f', /* a frozen dataclass, which is equal and hashes by class and fields */
    SHAPE_MEMBER = 'e', /* an enum's member, with the fields `name` and `value` */
    SHAPE_VALUE = 'v'   /* of the standard library: never changes, and equal by shape and fields */
};

struct shape {
    enum shape_kind kind;
    uint16_t number;
    const struct shape *bare; /* the same class without fields */
    struct slice description;
    size_t field_count;
    struct value *names; /* each a str */
    bool repeats_a_name;
    struct object *maker; /* for whoever turns instances into objects; NULL at first */
};

extern struct shape **shapes; /* by number */

/* NULL if the description is malformed, or there are too many shapes. */
struct shape *shape_intern(struct slice description);

size_t shape_count(void);

/* NULL unless it has been interned. */
struct shape *shape_lookup(struct slice description);

/* The same with one more field. */
struct shape *shape_extend(const struct shape *shape, struct value name);

/* A field's position, or -1. */
int shape_find(const struct shape *shape, struct value name);

static inline struct shape *shape_of(struct value instance) {
    return shapes[instance.flags];
}

static inline bool shape_is_tuple(const struct shape *shape) {
    return shape->kind == SHAPE_TUPLE || shape->kind == SHAPE_ROW;
}

/*
 * One of CPython's struct sequences, such as a struct_time, whose class is "!" and a word. Only the
 * machine makes them. They have no named tuple's methods, and are stored and rendered as objects.
 */
static inline bool shape_is_struct(const struct shape *shape) {
    return shape->description.data[1] == '!';
}

/* A shape that C code makes or looks for. It is interned when it is first needed. */
struct known_shape {
    struct slice description;
    const struct shape *shape;
};

#define KNOWN_SHAPE(literal)                                                                       \
    { {literal, sizeof(literal) - 1}, NULL }

/* NULL if there are too many shapes. */
static inline const struct shape *shape_known(struct known_shape *known) {
    if (UNLIKELY(!known->shape))
        known->shape = shape_intern(known->description);
    return known->shape;
}

static inline bool shape_is(struct value value, struct known_shape *known) {
    return value.kind == VALUE_INSTANCE && shape_of(value) == shape_known(known);
}

/* Whether it is a tuple to Python, perhaps with named fields. */
static inline bool value_is_tuple(struct value value) {
    return value.kind == VALUE_TUPLE ||
           (value.kind == VALUE_INSTANCE && shape_is_tuple(shape_of(value)));
}

/* An instance whose fields the caller fills in. */
static inline struct value value_instance(const struct shape *shape, struct arena *arena) {
    struct value instance = value_sequence(VALUE_INSTANCE, shape->field_count, arena);

    instance.flags = shape->number;
    return instance;
}
