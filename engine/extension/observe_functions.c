#include "extension/observe_functions.h"

#include "extension/call_hooks.h"
#include "observe/clock_use.h"
#include "observe/filter.h"
#include "observe/observer.h"

static PyObject *install_filter(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    bool restricted;
    int listener = filter_install(&restricted);

    return listener < 0 ? PyErr_SetFromErrno(PyExc_OSError)
                        : Py_BuildValue("iN", listener, PyBool_FromLong(restricted));
}

static void free_observer(PyObject *capsule) {
    observer_free(PyCapsule_GetPointer(capsule, NULL));
}

static PyObject *observe(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct error error;
    int pid, may_filter, theirs;

    if (!PyArg_ParseTuple(arguments, "ip", &pid, &may_filter))
        return NULL;

    struct observer *observer =
        observer_new(pid, (struct observer_client){.may_filter = may_filter}, &theirs, &error);
    if (!observer)
        return PyErr_Format(PyExc_OSError, "%s", error.message);
    return Py_BuildValue("Ni", PyCapsule_New(observer, NULL, free_observer), theirs);
}

static PyObject *observations(PyObject *Py_UNUSED(module), PyObject *capsule) {
    struct observer *observer = PyCapsule_GetPointer(capsule, NULL);
    struct buffer out = {0};

    if (!observer)
        return NULL;
    observer_encode(observer, &out);

    PyObject *found = Py_BuildValue("y#N", buffer_slice(&out).data, (Py_ssize_t)out.size,
                                    PyBool_FromLong(observer_has_killed(observer)));
    buffer_release(&out);
    return found;
}

static PyObject *reads_clock(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *program, *text;
    Py_ssize_t size;

    if (!PyArg_ParseTuple(arguments, "sy#", &program, &text, &size))
        return NULL;
    return PyBool_FromLong(clock_use_in_text(program, (struct slice){text, (size_t)size}));
}

bool observe_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"install_filter", install_filter, METH_NOARGS,
         "Gives the listener, and whether it took no_new_privs."},
        {"observe", observe, METH_VARARGS,
         "Observes a process for as long as the first result lives. The second is its socket."},
        {"observations", observations, METH_O,
         "An observer's encoded watchlist, and whether it has killed the process."},
        {"reads_clock", reads_clock, METH_VARARGS,
         "Whether a script for this program seems to read the clock."},
        {"before_call", call_hooks_add, METH_VARARGS,
         "Has a listener called before a built-in function."},
        {0}};

    return PyModule_AddFunctions(module, functions) == 0;
}
