/* Lets Python code hear of calls to built-in functions that raise no audit event. */
#pragma once

#include "extension/bridge.h"

/* before_call(owner, name, most_arguments, listener): see _engine.pyi. */
PyObject *call_hooks_add(PyObject *module, PyObject *arguments);
