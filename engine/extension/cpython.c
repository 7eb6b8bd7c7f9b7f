/* Implements record/cpython.h. */
#include "extension/bridge.h"

#include "extension/convert.h"
#include "extension/pipeline.h"

void cpython_retain(struct object *object) {
    Py_INCREF(python_object(object));
}

void cpython_release(struct object *object) {
    Py_DECREF(python_object(object));
}

struct object *cpython_import(const char *module, const char *name, struct error *error) {
    PyObject *found = bridge_import(module, name);

    if (!found)
        bridge_fail(error);
    return (struct object *)found;
}

/* Reducers take two arguments and keys one, and those calls need no tuple. */
static PyObject *call(PyObject *function, const struct value *arguments, size_t count) {
    PyObject *first, *second = NULL, *result = NULL;

    if (count == 1 || count == 2) {
        first = convert_to_object(&arguments[0]);
        if (first && count == 2)
            second = convert_to_object(&arguments[1]);
        if (count == 2 ? second : first)
            result = PyObject_CallFunctionObjArgs(function, first, second, NULL);
    } else {
        first = convert_to_object(&(struct value){
            .kind = VALUE_TUPLE, .size = (uint32_t)count, .items = (struct value *)arguments});
        if (first)
            result = PyObject_CallObject(function, first);
    }
    Py_XDECREF(first);
    Py_XDECREF(second);
    return result;
}

/* Takes over the reference, which is NULL after an exception. */
static bool adopt(PyObject *object, bool deep, struct arena *arena, struct value *value,
                  struct error *error) {
    if (!object)
        return bridge_fail(error);

    *value = convert_to_value(&(struct conversion){.arena = arena, .deep = deep}, object);
    Py_DECREF(object);
    return true;
}

bool cpython_call(struct object *function, const struct value *arguments, size_t count,
                  struct arena *arena, struct value *result, struct error *error) {
    unsigned forks = bridge_forks;
    PyObject *object = call(python_object(function), arguments, count);

    bridge_stop_if_forked(forks);
    if (!object)
        task_metrics.failed_function = function;
    return adopt(object, false, arena, result, error);
}

static bool take_outcome(PyObject *object, unsigned forks, struct arena *arena,
                         struct value *result) {
    bridge_stop_if_forked(forks);
    if (!object) {
        *result = convert_adopt(bridge_take_exception(), arena);
        return false;
    }
    *result = convert_to_value(
        &(struct conversion){.arena = arena, .keeps_identities = true, .unshared = true}, object);
    Py_DECREF(object);
    return true;
}

bool cpython_try(struct object *function, const struct value *arguments, size_t count,
                 struct arena *arena, struct value *result) {
    unsigned forks = bridge_forks;

    return take_outcome(call(python_object(function), arguments, count), forks, arena, result);
}

enum cpython_turn cpython_next(struct object *iterator, struct arena *arena, struct value *result) {
    unsigned forks = bridge_forks;
    PyObject *item = PyIter_Next(python_object(iterator));

    if (!item && !PyErr_Occurred())
        return CPYTHON_ENDED;
    return take_outcome(item, forks, arena, result) ? CPYTHON_GAVE : CPYTHON_RAISED;
}

const void *cpython_type(struct object *object) {
    return Py_TYPE(python_object(object));
}

bool cpython_box(struct value *value, struct arena *arena, struct error *error) {
    if (value->kind == VALUE_OBJECT)
        return true;

    PyObject *object = convert_to_object(value);
    if (!object)
        return bridge_fail(error);

    *value = convert_adopt(object, arena);
    return true;
}

bool cpython_unbox(struct value *value, struct arena *arena, struct error *error) {
    if (value->kind != VALUE_OBJECT && value->kind != VALUE_PICKLED)
        return true;
    return adopt(convert_to_object(value), true, arena, value, error);
}

bool cpython_pickle(struct object *object, struct buffer *out, struct error *error) {
    PyObject *dump = bridge_import("rddfs.capture.closures", "dump_record");
    PyObject *pickle = dump ? PyObject_CallFunctionObjArgs(dump, object, NULL) : NULL;
    char *bytes;
    Py_ssize_t size;

    bool ok = pickle && PyBytes_AsStringAndSize(pickle, &bytes, &size) == 0;
    if (ok)
        buffer_append(out, bytes, (size_t)size);
    Py_XDECREF(pickle);
    return ok || bridge_fail(error);
}

bool cpython_hash(struct value value, int64_t *hash, struct error *error) {
    PyObject *object = convert_to_object(&value);

    *hash = object ? PyObject_Hash(object) : -1;
    Py_XDECREF(object);
    return *hash != -1 || bridge_fail(error);
}

static bool compare(struct value a, struct value b, int operation, bool *truth,
                    struct error *error) {
    PyObject *left = convert_to_object(&a), *right = left ? convert_to_object(&b) : NULL;
    int verdict = right ? PyObject_RichCompareBool(left, right, operation) : -1;

    Py_XDECREF(left);
    Py_XDECREF(right);
    *truth = verdict > 0;
    return verdict >= 0 || bridge_fail(error);
}

bool cpython_equal(struct value a, struct value b, bool *equal, struct error *error) {
    return compare(a, b, Py_EQ, equal, error);
}

bool cpython_less(struct value a, struct value b, bool *less, struct error *error) {
    return compare(a, b, Py_LT, less, error);
}
