/*
 * The function's entry in its module's or type's table of methods is pointed at one of ours. A
 * wrapper in Python would show: it pickles and binds otherwise, the compiler would not know it, and
 * a type such as datetime does not take one.
 */
#include "extension/call_hooks.h"

enum {
    MOST_HOOKS = 32,
    CONVENTION = METH_VARARGS | METH_KEYWORDS | METH_NOARGS | METH_O | METH_FASTCALL | METH_METHOD
};

typedef void any_function(void);
typedef PyObject *fast_function(PyObject *, PyObject *const *, Py_ssize_t, PyObject *);
typedef PyObject *fast_method(PyObject *, PyTypeObject *, PyObject *const *, size_t, PyObject *);

static struct hook {
    any_function *original;
    int convention;
    Py_ssize_t most_arguments;
    PyObject *listener; /* NULL once it has heard enough */
} hooks[MOST_HOOKS];

/* `last` is the last positional argument, or NULL. None stands for one that was left out. */
static bool announce(struct hook *hook, PyObject *subject, Py_ssize_t count, PyObject *last) {
    if (!hook->listener || count - (last == Py_None) > hook->most_arguments)
        return true;

    PyObject *answer = PyObject_CallFunctionObjArgs(hook->listener, subject ?: Py_None, NULL);
    if (answer == Py_True)
        hook->listener = NULL; /* not freed, since another thread may be in it */
    Py_XDECREF(answer);
    return answer != NULL;
}

static PyObject *call_plain(struct hook *hook, PyObject *self, PyObject *argument) {
    bool is_tuple = hook->convention == METH_VARARGS;
    Py_ssize_t count = is_tuple ? PyTuple_Size(argument) : argument != NULL;
    PyObject *last = is_tuple && count ? PyTuple_GetItem(argument, count - 1) : NULL;

    if (!announce(hook, last, count, last))
        return NULL;
    return ((PyCFunction)hook->original)(self, argument);
}

static PyObject *call_fast(struct hook *hook, PyObject *self, PyObject *const *arguments,
                           Py_ssize_t count, PyObject *names) {
    if (!announce(hook, count || names ? arguments[0] : NULL, count, NULL))
        return NULL;
    return ((fast_function *)hook->original)(self, arguments, count, names);
}

static PyObject *call_method(struct hook *hook, PyObject *self, PyTypeObject *type,
                             PyObject *const *arguments, size_t count, PyObject *names) {
    if (!announce(hook, self, 0, NULL))
        return NULL;
    return ((fast_method *)hook->original)(self, type, arguments, count, names);
}

/* A C function is not told which entry it was called through, so each hook has its own three. */
/* clang-format off */
#define EACH_HOOK(X)                                                                               \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16)   \
    X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
/* clang-format on */

#define DEFINE_ENTRIES(n)                                                                          \
    static PyObject *plain_##n(PyObject *self, PyObject *argument) {                               \
        return call_plain(&hooks[n], self, argument);                                              \
    }                                                                                              \
    static PyObject *fast_##n(PyObject *self, PyObject *const *arguments, Py_ssize_t count,        \
                              PyObject *names) {                                                   \
        return call_fast(&hooks[n], self, arguments, count, names);                                \
    }                                                                                              \
    static PyObject *method_##n(PyObject *self, PyTypeObject *type, PyObject *const *arguments,    \
                                size_t count, PyObject *names) {                                   \
        return call_method(&hooks[n], self, type, arguments, count, names);                        \
    }
#define NAME_ENTRIES(n) {plain_##n, fast_##n, method_##n},

EACH_HOOK(DEFINE_ENTRIES)

static const struct entries {
    PyCFunction plain;
    fast_function *fast;
    fast_method *method;
} entries[] = {EACH_HOOK(NAME_ENTRIES)};

_Static_assert(COUNT_OF(entries) == MOST_HOOKS, "each hook has its entries");

static any_function *entry_for(const struct entries *choices, int convention) {
    switch (convention) {
    case METH_NOARGS:
    case METH_O:
    case METH_VARARGS:
        return (any_function *)choices->plain;
    case METH_FASTCALL | METH_KEYWORDS:
        return (any_function *)choices->fast;
    case METH_FASTCALL | METH_KEYWORDS | METH_METHOD:
        return (any_function *)choices->method;
    default:
        return NULL;
    }
}

static PyMethodDef *find_method(PyObject *owner, const char *name) {
    const PyModuleDef *module = PyModule_Check(owner) ? PyModule_GetDef(owner) : NULL;
    PyMethodDef *method = module                ? module->m_methods
                          : PyType_Check(owner) ? PyType_GetSlot((void *)owner, Py_tp_methods)
                                                : NULL;

    while (method && method->ml_name && strcmp(method->ml_name, name) != 0)
        method++;
    return method && method->ml_name ? method : NULL;
}

PyObject *call_hooks_add(PyObject *Py_UNUSED(module), PyObject *arguments) {
    static size_t count;
    PyObject *owner, *listener;
    Py_ssize_t most_arguments;
    const char *name;

    if (!PyArg_ParseTuple(arguments, "OsnO", &owner, &name, &most_arguments, &listener))
        return NULL;

    PyMethodDef *method = find_method(owner, name);
    int convention = method ? method->ml_flags & CONVENTION : 0;
    any_function *entry = count < MOST_HOOKS ? entry_for(&entries[count], convention) : NULL;
    if (!entry)
        return PyErr_Format(PyExc_RuntimeError, "cannot follow calls of %s() in this Python", name);

    hooks[count++] = (struct hook){(any_function *)method->ml_meth, convention, most_arguments,
                                   Py_NewRef(listener)};
    method->ml_meth = (PyCFunction)entry;
    Py_RETURN_NONE;
}
