#include "extension/bridge.h"

#include <pthread.h>

#include "base/map.h"

unsigned bridge_forks;

static PyObject *input_failure;
static struct map imports;

/* The exception that was last made an error, and that error's message. */
static PyObject *last_exception;
static struct digest last_message;

static void count_fork(void) {
    bridge_forks++;
}

bool bridge_init(PyObject *module) {
    pthread_atfork(NULL, NULL, count_fork);
    input_failure = PyErr_NewException("rddfs._engine.InputFailure", PyExc_BaseException, NULL);
    return input_failure && PyModule_AddObjectRef(module, "InputFailure", input_failure) == 0;
}

PyObject *bridge_import(const char *module, const char *name) {
    struct digest key = {map_key_text(module).low, map_key_text(name).low};
    PyObject *found = map_get(&imports, key);
    if (found)
        return found;

    PyObject *imported = PyImport_ImportModule(module);
    found = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    if (found)
        map_put(&imports, key, found);
    return found;
}

PyObject *bridge_take_exception(void) {
    PyObject *type, *exception, *traceback;

    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return exception;
}

bool bridge_fail(struct error *error) {
    PyObject *exception = bridge_take_exception();
    PyObject *describe = bridge_import("rddfs.worker.errors", "describe");
    PyObject *text = describe ? PyObject_CallFunctionObjArgs(describe, exception, NULL) : NULL;
    const char *message = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;

    error_format(error, EIO, "%s", message ? message : "a Python exception defied description");
    PyErr_Clear();
    Py_XDECREF(text);

    if (!task_metrics.failed_function)
        task_metrics.failed_function = (struct object *)describe;

    PyObject *previous = last_exception;
    last_exception = exception;
    last_message = map_key_text(error->message);
    Py_XDECREF(previous);
    return false;
}

PyObject *bridge_raise(const struct error *error) {
    if (!last_exception || !digest_equal(last_message, map_key_text(error->message)))
        return bridge_raise_input_failure(error);

    PyErr_SetObject((PyObject *)Py_TYPE(last_exception), last_exception);
    Py_CLEAR(last_exception);
    return NULL;
}

PyObject *bridge_raise_input_failure(const struct error *error) {
    return PyErr_Format(input_failure, "%s", error->message);
}
