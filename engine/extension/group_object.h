/* A VALUE_GROUP as Python sees it: a ResultIterable whose `data` is an _engine.Group. */
#pragma once

#include "extension/bridge.h"

bool group_init(PyObject *module);

/* A new reference, or NULL with an exception set. */
PyObject *group_to_object(struct group *group);

/* The group of a ResultIterable, held by the arena; with `even_list`, also of one whose values
 * Python has. NULL for anything else. */
struct group *group_from_object(PyObject *object, bool even_list, struct arena *arena);
