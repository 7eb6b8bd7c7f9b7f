/*
 * Gives the machine's values to CPython. A cell that is boxed becomes its object, for every value
 * that points to it, so that both sides go on seeing each other's changes.
 */
#pragma once

#include "native/vm/runtime.h"

/* What Python could get at through an object, as callouts.reach_of() says of its type. */
enum object_reach {
    REACH_CONTAINER = 1, /* a built-in list, dict or set that existed before */
    REACH_LIBRARY = 2,   /* a library's object, which may have state */
    REACH_USER = 4       /* the user's code */
};

struct boxing {
    struct arena *arena;
    struct error *error;
    unsigned reach; /* of all the objects that were met */
    unsigned depth;
    bool made_objects; /* of cells */
};

/* Leaves no private kind in the value. */
bool box_value(struct boxing *boxing, struct value *value);

/* Makes it the result of a function of rddfs.worker.callouts, whose arguments are boxed first. */
bool box_by_call(struct boxing *boxing, const char *function, struct value *arguments, size_t count,
                 struct value *value);
