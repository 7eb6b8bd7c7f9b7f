/* Python's stable ABI, and errors crossing between it and the engine. Include this first. */
#pragma once

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "record/cpython.h"

static inline PyObject *python_object(struct object *object) {
    return (PyObject *)object;
}

static inline struct value value_object(PyObject *object) {
    return (struct value){.kind = VALUE_OBJECT, .object = (struct object *)object};
}

bool bridge_init(PyObject *module);

/* Borrowed, and looked up only once. NULL with an exception set if there is none. */
PyObject *bridge_import(const char *module, const char *name);

/* The pending exception, as a new reference. It is then no longer pending. */
PyObject *bridge_take_exception(void);

/* Moves the pending exception into `error`. Returns false. */
bool bridge_fail(struct error *error);

/* Raises the exception that the error was made from, or else InputFailure. Returns NULL. */
PyObject *bridge_raise(const struct error *error);

/* Raises InputFailure, which `except Exception` lets through. Returns NULL. */
PyObject *bridge_raise_input_failure(const struct error *error);

/* How many fork() calls lie between the zygote and this process. */
extern unsigned bridge_forks;

/* Call after user code, with the count from before it. A child that it forked has run past the end
 * of its function, and must not carry on with its parent's task. */
static inline void bridge_stop_if_forked(unsigned forks) {
    if (UNLIKELY(bridge_forks != forks))
        _exit(0);
}
