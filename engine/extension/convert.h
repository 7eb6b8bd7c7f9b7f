/* Values to Python objects and back. A failure leaves an exception set. */
#pragma once

#include "extension/bridge.h"

/* A new reference, or NULL. */
PyObject *convert_to_object(const struct value *value);

struct conversion {
    struct arena *arena;
    bool deep; /* what can change too; otherwise that stays an object, and keeps its identity */
    bool keeps_identities; /* a NaN stays an object */
    bool unshared;         /* a list or dict is converted if nothing else leads to it */

    /* What was met, added up over calls. */
    size_t text_bytes, objects;
    bool shared; /* an object that someone else holds, and might change */

    struct visited *visited; /* while an instance is being converted */
};

/* Copies what has a native kind, and has the arena hold a reference to the rest. Cannot fail. */
struct value convert_to_value(struct conversion *conversion, PyObject *object);

/* A VALUE_OBJECT, whose reference the arena takes over. */
struct value convert_adopt(PyObject *object, struct arena *arena);
