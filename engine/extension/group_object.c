#include "extension/group_object.h"

#include "extension/iterator.h"
#include "extension/pipeline.h"
#include "record/aliases.h"

struct group_object {
    PyObject base;
    struct group *group;
};

/* The other way round: a group over a tuple of Python's. */
struct tuple_group {
    struct group group;
    PyObject *tuple;
};

static PyTypeObject *group_type;

static struct group *group_of(PyObject *object) {
    return ((struct group_object *)object)->group;
}

static void group_dealloc(PyObject *self) {
    group_release(group_of(self));
    PyObject_Free(self);
    Py_DECREF(group_type);
}

static Py_ssize_t group_length(PyObject *self) {
    return (Py_ssize_t)group_of(self)->count;
}

static PyObject *group_iterate(PyObject *self) {
    struct group *group = group_of(self);

    return iterator_new(pipeline_over_group(group->open(group)));
}

static PyObject *group_reduce(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    return Py_BuildValue("O(N)", &PyList_Type, PySequence_Tuple(self));
}

static PyObject *group_fits(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    return PyBool_FromLong(group_of(self)->fits);
}

static PyObject *group_may_change(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    return PyBool_FromLong(aliases.matter && group_of(self)->count);
}

bool group_init(PyObject *module) {
    static PyMethodDef methods[] = {{"__reduce__", group_reduce, METH_NOARGS, NULL},
                                    {"fits", group_fits, METH_NOARGS, NULL},
                                    {"may_change", group_may_change, METH_NOARGS, NULL},
                                    {0}};
    static PyType_Slot slots[] = {{Py_tp_dealloc, group_dealloc},
                                  {Py_sq_length, group_length},
                                  {Py_tp_iter, group_iterate},
                                  {Py_tp_methods, methods},
                                  {0}};
    static PyType_Spec spec = {"rddfs._engine.Group", sizeof(struct group_object), 0,
                               Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

    group_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return group_type && PyModule_AddType(module, group_type) == 0;
}

PyObject *group_to_object(struct group *group) {
    static PyObject *wrap;

    wrap = wrap ? wrap : bridge_import("rddfs.worker.groups", "ResultIterable");

    struct group_object *object = wrap ? PyObject_New(struct group_object, group_type) : NULL;
    if (!object)
        return NULL;

    group->references++;
    object->group = group;

    PyObject *wrapped = PyObject_CallFunctionObjArgs(wrap, object, NULL);
    Py_DECREF(object);
    return wrapped;
}

static struct stream *tuple_group_open(struct group *group) {
    return pipeline_over_iterable(CONTAINER_OF(group, struct tuple_group, group)->tuple);
}

static void tuple_group_free(struct group *group) {
    struct tuple_group *owner = CONTAINER_OF(group, struct tuple_group, group);

    Py_DECREF(owner->tuple);
    free(owner);
}

static struct group *group_of_values(PyObject *values) {
    PyObject *tuple = PySequence_Tuple(values);
    if (!tuple)
        return NULL;

    struct tuple_group *owner = NEW(struct tuple_group);
    owner->tuple = tuple;
    owner->group = (struct group){.count = (uint64_t)PyTuple_Size(tuple),
                                  .fits = true,
                                  .open = tuple_group_open,
                                  .free = tuple_group_free};
    return &owner->group;
}

static void release_group(void *group) {
    group_release(group);
}

struct group *group_from_object(PyObject *object, bool even_list, struct arena *arena) {
    static PyObject *iterable_type;

    if (!iterable_type) {
        iterable_type = bridge_import("rddfs.worker.groups", "ResultIterable");
        PyErr_Clear();
    }
    if ((PyObject *)Py_TYPE(object) != iterable_type)
        return NULL;

    PyObject *data = PyObject_GetAttrString(object, "_values");
    struct group *group = NULL;
    if (data && Py_TYPE(data) == group_type)
        group = group_of(data);
    else if (data && even_list)
        group = group_of_values(data);

    if (group) {
        group->references++;
        arena_defer(arena, release_group, group);
    }
    PyErr_Clear();
    Py_XDECREF(data);
    return group;
}
