/* Objects as shapes and fields, and back. rddfs/capture/instances.py says which classes qualify. */
#pragma once

#include "extension/bridge.h"

#include "record/shape.h"

/*
 * A new reference to a tuple of an object's fields, or NULL, without an exception, if it has no
 * shape. An object that can change has one only if `mutable_too`.
 */
PyObject *instance_take_apart(PyObject *object, bool mutable_too, const struct shape **shape);

/* Makes an object from a tuple of its fields, without running __init__. NULL after an exception. */
PyObject *instance_assemble(struct shape *shape, PyObject *fields);
