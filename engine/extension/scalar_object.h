/* Dates, datetimes, timedeltas and Decimals as Python's objects. */
#pragma once

#include "extension/bridge.h"

/* False, without an exception, if it is none of those or does not fit. */
bool scalar_from_object(PyObject *object, struct value *value);

/* A new reference, or NULL. */
PyObject *scalar_to_object(struct value value);
