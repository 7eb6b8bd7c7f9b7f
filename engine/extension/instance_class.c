#include "extension/instance_class.h"

#include "base/map.h"

enum {
    MOST_CLASSES = 4096,
    MOST_SHAPES = 4096 /* from objects whose fields vary, as a dict's keys may */
};

/* Where an object has its fields. */
enum storage {
    STORAGE_NONE,
    STORAGE_TUPLE = 't',
    STORAGE_ROW = 'r', /* a tuple, with a list of names in its __dict__ */
    STORAGE_DICT = 'd',
    STORAGE_SLOTS = 's',
    STORAGE_CALL = 'c' /* Python knows */
};

struct layout {
    enum storage storage;
    const struct shape *shape; /* bare, where the fields vary */
    PyObject *helper;          /* the names of its slots, or the function to call */
    bool has_dict;
};

static PyObject *row_names_key(void) {
    static PyObject *key;

    return key ? key : (key = PyUnicode_InternFromString("__fields__"));
}

static struct slice slice_of_bytes(PyObject *bytes) {
    return (struct slice){PyBytes_AsString(bytes), (size_t)Py_SIZE(bytes)};
}

/* The answer and the type are kept for good, so that no other type gets that address. */
static struct layout *ask_for_layout(PyTypeObject *type) {
    struct layout *layout = NEW(struct layout);
    PyObject *ask = bridge_import("rddfs.capture.instances", "layout");
    PyObject *answer = ask ? PyObject_CallFunctionObjArgs(ask, type, NULL) : NULL;
    PyObject *description;
    char storage;

    Py_INCREF((PyObject *)type);
    if (answer && answer != Py_None &&
        PyArg_ParseTuple(answer, "cSO", &storage, &description, &layout->helper) &&
        (layout->shape = shape_intern(slice_of_bytes(description)))) {
        PyObject *offset = PyObject_GetAttrString((PyObject *)type, "__dictoffset__");

        layout->storage = (enum storage)storage;
        layout->has_dict = offset && PyObject_IsTrue(offset);
        Py_XDECREF(offset);
    }
    PyErr_Clear();
    return layout;
}

static const struct layout *layout_of(PyTypeObject *type) {
    static struct map layouts;
    static const struct layout none;
    struct layout *layout = map_get(&layouts, map_key_address(type));

    if (!layout && layouts.count < MOST_CLASSES) {
        layout = ask_for_layout(type);
        map_put(&layouts, map_key_address(type), layout);
    }
    return layout ? layout : &none;
}

/* The description of the object at hand. No Python code runs while it is being written. */
static struct buffer described;

static void begin_description(const struct layout *layout) {
    struct slice class = layout->shape->bare->description;

    described.size = 0;
    buffer_append(&described, class.data, class.size);
}

static bool describe_field(PyObject *name) {
    Py_ssize_t size;
    const char *text = PyUnicode_CheckExact(name) ? PyUnicode_AsUTF8AndSize(name, &size) : NULL;

    if (!text || strlen(text) != (size_t)size)
        return false;
    buffer_append_byte(&described, '\0');
    buffer_append(&described, text, (size_t)size);
    return true;
}

static const struct shape *described_shape(const struct layout *layout) {
    static size_t made;
    const struct shape *shape = shape_lookup(buffer_slice(&described));

    if (layout->shape->kind == SHAPE_FROZEN)
        return shape == layout->shape ? shape : NULL;
    if (!shape && made < MOST_SHAPES) {
        made++;
        shape = shape_intern(buffer_slice(&described));
    }
    return shape && !shape->repeats_a_name ? shape : NULL;
}

static bool describe_row(PyObject *row, PyObject *dict) {
    PyObject *names = PyDict_Size(dict) == 1 ? PyDict_GetItem(dict, row_names_key()) : NULL;

    if (!names || !PyList_CheckExact(names) || Py_SIZE(names) != Py_SIZE(row))
        return false;
    for (Py_ssize_t i = 0; i < Py_SIZE(names); i++)
        if (!describe_field(PyList_GetItem(names, i)))
            return false;
    return true;
}

static PyObject *read_dict(const struct layout *layout, PyObject *dict) {
    PyObject *fields = PyTuple_New(PyDict_Size(dict)), *name, *field;

    begin_description(layout);
    for (Py_ssize_t at = 0, i = 0; fields && PyDict_Next(dict, &at, &name, &field); i++)
        if (!describe_field(name) || PyTuple_SetItem(fields, i, Py_NewRef(field)) < 0)
            Py_CLEAR(fields);
    return fields;
}

/* NULL if a slot is empty. */
static PyObject *read_slots(const struct layout *layout, PyObject *object) {
    PyObject *fields = PyTuple_New(Py_SIZE(layout->helper));

    begin_description(layout);
    for (Py_ssize_t i = 0; fields && i < Py_SIZE(fields); i++) {
        PyObject *name = PyTuple_GetItem(layout->helper, i);
        PyObject *field = describe_field(name) ? PyObject_GenericGetAttr(object, name) : NULL;

        if (!field || PyTuple_SetItem(fields, i, field) < 0)
            Py_CLEAR(fields);
    }
    return fields;
}

static PyObject *read_by_call(const struct layout *layout, PyObject *object,
                              const struct shape **shape) {
    PyObject *answer = PyObject_CallFunctionObjArgs(layout->helper, object, NULL);
    PyObject *description, *fields = NULL;

    if (answer && answer != Py_None &&
        PyArg_ParseTuple(answer, "SO!", &description, &PyTuple_Type, &fields))
        *shape = shape_intern(slice_of_bytes(description));
    Py_XINCREF(fields);
    Py_XDECREF(answer);
    return fields;
}

static PyObject *read_fields(const struct layout *layout, PyObject *object, PyObject *dict,
                             const struct shape **shape) {
    PyObject *fields;

    if (layout->storage == STORAGE_TUPLE) {
        *shape = layout->shape;
        return dict && PyDict_Size(dict) ? NULL : Py_NewRef(object);
    }
    if (layout->storage == STORAGE_ROW) {
        begin_description(layout);
        fields = describe_row(object, dict) ? Py_NewRef(object) : NULL;
    } else {
        fields = dict ? read_dict(layout, dict) : read_slots(layout, object);
    }
    if (fields)
        *shape = described_shape(layout);
    return fields;
}

PyObject *instance_take_apart(PyObject *object, bool mutable_too, const struct shape **shape) {
    const struct layout *layout = layout_of(Py_TYPE(object));
    PyObject *dict = NULL, *fields = NULL;

    if (!layout->storage || (layout->shape->kind == SHAPE_OBJECT && !mutable_too))
        return NULL;

    *shape = NULL;
    if (layout->storage == STORAGE_CALL)
        fields = read_by_call(layout, object, shape);
    else if (!layout->has_dict ||
             ((dict = PyObject_GenericGetDict(object, NULL)) && PyDict_CheckExact(dict)))
        fields = read_fields(layout, object, dict, shape);
    Py_XDECREF(dict);

    if (fields && *shape && (size_t)Py_SIZE(fields) == (*shape)->field_count)
        return fields;
    Py_XDECREF(fields);
    PyErr_Clear();
    return NULL;
}

/* Borrowed: a storage, a class or a function, and the fields' names. */
static PyObject *maker_of(struct shape *shape) {
    if (!shape->maker) {
        PyObject *ask = bridge_import("rddfs.capture.instances", "maker");

        if (ask)
            shape->maker = (struct object *)PyObject_CallFunction(
                ask, "y#", shape->description.data, (Py_ssize_t)shape->description.size);
    }
    return python_object(shape->maker);
}

/* base.__new__(class, fields), or without them */
static PyObject *new_from_base(PyTypeObject *base, PyObject *class, PyObject *fields) {
    newfunc make = (newfunc)PyType_GetSlot(base, Py_tp_new);
    PyObject *arguments = fields ? PyTuple_Pack(1, fields) : PyTuple_New(0);
    PyObject *object = arguments ? make((PyTypeObject *)class, arguments, NULL) : NULL;

    Py_XDECREF(arguments);
    return object;
}

static bool name_row(PyObject *row, PyObject *names) {
    PyObject *list = PySequence_List(names);
    bool ok = list && PyObject_GenericSetAttr(row, row_names_key(), list) == 0;

    Py_XDECREF(list);
    return ok;
}

/* Past any property of the same name, as pickle does it. */
static bool fill(PyObject *object, enum storage storage, PyObject *names, PyObject *fields) {
    PyObject *target =
        storage == STORAGE_DICT ? PyObject_GenericGetDict(object, NULL) : Py_NewRef(object);
    bool ok = target != NULL;

    for (Py_ssize_t i = 0; ok && i < Py_SIZE(names); i++)
        ok = (storage == STORAGE_DICT ? PyDict_SetItem : PyObject_GenericSetAttr)(
                 target, PyTuple_GetItem(names, i), PyTuple_GetItem(fields, i)) == 0;
    Py_XDECREF(target);
    return ok;
}

PyObject *instance_assemble(struct shape *shape, PyObject *fields) {
    PyObject *maker = maker_of(shape);
    if (!maker)
        return NULL;

    enum storage storage = (enum storage)PyBytes_AsString(PyTuple_GetItem(maker, 0))[0];
    PyObject *make = PyTuple_GetItem(maker, 1), *names = PyTuple_GetItem(maker, 2), *object;
    if (storage == STORAGE_CALL)
        return PyObject_CallObject(make, fields);

    if (shape_is_tuple(shape)) {
        object = new_from_base(&PyTuple_Type, make, fields);
        if (object && storage == STORAGE_ROW && !name_row(object, names))
            Py_CLEAR(object);
    } else {
        object = new_from_base(&PyBaseObject_Type, make, NULL);
        if (object && !fill(object, storage, names, fields))
            Py_CLEAR(object);
    }
    return object;
}
