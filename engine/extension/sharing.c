/* Finds the parts of an object that something else may hold too, by their reference counts. */
#include "extension/sharing.h"

struct search {
    struct map *shared; /* without it, the first that is found ends the search */
    unsigned depth;
};

static int search_in(PyObject *object, void *context);

/* Code is pickled by name or made anew, and an enum's member, whose class has a class, is one. */
static bool is_leaf(PyObject *object, PyTypeObject *type) {
    return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type ||
           object == Py_None || PyType_Check(object) || PyModule_Check(object) ||
           PyCallable_Check(object) ||
           (Py_TYPE((PyObject *)type) != &PyType_Type && PyObject_HasAttrString(object, "_value_"));
}

/* A type with a hash of its own is a value, though it may hold what is not. */
static bool can_change(PyTypeObject *type) {
    void *hash = PyType_GetSlot(type, Py_tp_hash);

    return hash == (void *)PyObject_HashNotImplemented ||
           (hash == PyType_GetSlot(&PyBaseObject_Type, Py_tp_hash) &&
            (type == &PyBaseObject_Type || PyType_GetFlags(type) & Py_TPFLAGS_HAVE_GC));
}

static int search_parts(PyObject *object, struct search *search) {
    if (PyTuple_Check(object)) { /* Rows share the list of their names */
        for (Py_ssize_t i = 0; i < Py_SIZE(object); i++)
            if (search_in(PyTuple_GetItem(object, i), search))
                return 1;
        return 0;
    }

    traverseproc traverse = PyType_GetSlot(Py_TYPE(object), Py_tp_traverse);
    bool has_parts = traverse && PyType_GetFlags(Py_TYPE(object)) & Py_TPFLAGS_HAVE_GC;
    return has_parts && traverse(object, search_in, search);
}

static int search_in(PyObject *object, void *context) {
    struct search *search = context;
    PyTypeObject *type = Py_TYPE(object);

    if (is_leaf(object, type))
        return 0;
    if (Py_REFCNT(object) > 1 && can_change(type)) {
        if (!search->shared || map_get(search->shared, map_key_address(object)))
            return 1;
        map_put(search->shared, map_key_address(object), Py_NewRef(object));
    }
    if (search->depth == 2 * VALUE_MOST_DEPTH)
        return 1;

    search->depth++;
    int found = search_parts(object, search);
    search->depth--;
    return found;
}

bool cpython_find_shared(struct object *object, struct map *shared) {
    return !search_in(python_object(object), &(struct search){.shared = shared});
}

bool cpython_is_shared(struct object *object) {
    return Py_REFCNT(python_object(object)) > 1;
}

bool sharing_has_shared_part(const struct value *value) {
    if (value->kind == VALUE_OBJECT)
        return search_in(python_object(value->object), &(struct search){0});
    for (size_t i = 0; i < item_count(*value); i++)
        if (sharing_has_shared_part(&value->items[i]))
            return true;
    return false;
}
