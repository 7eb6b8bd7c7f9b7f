#include "extension/convert.h"

#include "base/map.h"
#include "extension/group_object.h"
#include "extension/instance_class.h"
#include "extension/scalar_object.h"

static PyObject *load_pickle(const struct value *pickle) {
    PyObject *load = bridge_import("rddfs.capture.closures", "load_record");

    return load ? PyObject_CallFunction(load, "y#", pickle->text, (Py_ssize_t)pickle->size) : NULL;
}

static PyObject *make_sequence(const struct value *value) {
    bool is_tuple = value->kind != VALUE_LIST;
    PyObject *sequence = (is_tuple ? PyTuple_New : PyList_New)(value->size);

    for (uint32_t i = 0; sequence && i < value->size; i++) {
        PyObject *item = convert_to_object(&value->items[i]);

        if (item)
            (is_tuple ? PyTuple_SetItem : PyList_SetItem)(sequence, i, item);
        else
            Py_CLEAR(sequence);
    }
    return sequence;
}

/* Rows repeat their keys, so the last object made for each position is kept, hash and all. */
static PyObject *make_key(const struct value *key, size_t position) {
    enum {
        LONGEST = 48
    };
    static struct {
        PyObject *object;
        size_t size;
        char text[LONGEST];
    } recent[64];

    if (key->kind != VALUE_STR || key->size > LONGEST || position >= COUNT_OF(recent))
        return convert_to_object(key);

    __typeof__(*recent) *slot = &recent[position];
    if (!slot->object || !slice_equal((struct slice){slot->text, slot->size}, value_slice(*key))) {
        Py_XDECREF(slot->object);
        slot->object = convert_to_object(key);
        slot->size = key->size;
        memcpy(slot->text, key->text, key->size);
    }
    return Py_XNewRef(slot->object);
}

static PyObject *make_dict(const struct value *value) {
    PyObject *dict = PyDict_New();

    for (size_t i = 0; dict && i < value->size; i++) {
        PyObject *key = make_key(&value->items[2 * i], i);
        PyObject *item = key ? convert_to_object(&value->items[2 * i + 1]) : NULL;

        if (!item || PyDict_SetItem(dict, key, item) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(key);
        Py_XDECREF(item);
    }
    return dict;
}

static PyObject *make_instance(const struct value *value) {
    PyObject *fields = make_sequence(value);
    PyObject *object = fields ? instance_assemble(shape_of(*value), fields) : NULL;

    Py_XDECREF(fields);
    return object;
}

PyObject *convert_to_object(const struct value *value) {
    switch (value->kind) {
    case VALUE_NONE:
        return Py_NewRef(Py_None);
    case VALUE_BOOL:
        return Py_NewRef(value->integer ? Py_True : Py_False);
    case VALUE_INT:
        return PyLong_FromLongLong(value->integer);
    case VALUE_FLOAT:
        return PyFloat_FromDouble(value->real);
    case CASE_PACKED:
        return scalar_to_object(*value);
    case VALUE_STR:
        return PyUnicode_DecodeUTF8(value->text, value->size, NULL);
    case VALUE_BYTES:
        return PyBytes_FromStringAndSize(value->text, value->size);
    case VALUE_TUPLE:
    case VALUE_LIST:
        return make_sequence(value);
    case VALUE_DICT:
        return make_dict(value);
    case VALUE_INSTANCE:
        return make_instance(value);
    case VALUE_OBJECT:
        return Py_NewRef(python_object(value->object));
    case VALUE_PICKLED:
        return load_pickle(value);
    case VALUE_GROUP:
        return group_to_object(value->group);
    default:
        return PyErr_Format(PyExc_SystemError, "a value has the unknown kind %d", value->kind);
    }
}

static void release_object(void *object) {
    Py_DECREF((PyObject *)object);
}

struct value convert_adopt(PyObject *object, struct arena *arena) {
    arena_defer(arena, release_object, object);
    return value_object(object);
}

static struct value keep(struct conversion *conversion, PyObject *object) {
    conversion->objects++;
    conversion->shared |= Py_REFCNT(object) > 1;
    return convert_adopt(Py_NewRef(object), conversion->arena);
}

static struct value copy_text(struct conversion *conversion, enum value_kind kind, const char *text,
                              size_t size) {
    conversion->text_bytes += size;
    return (struct value){
        .kind = kind, .size = (uint32_t)size, .text = arena_copy(conversion->arena, text, size)};
}

static struct value convert_str(struct conversion *conversion, PyObject *object) {
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(object, &size);

    if (UNLIKELY(!text || (size_t)size > UINT32_MAX)) {
        PyErr_Clear();
        return keep(conversion, object);
    }

    struct value value = copy_text(conversion, VALUE_STR, text, (size_t)size);
    value.flags = PyUnicode_GetLength(object) == size ? VALUE_ASCII : 0;
    return value;
}

/*
 * These return false when nesting is too deep, or when the instance that they are within has to
 * stay an object. They run no Python code that could change a container, so its items can be
 * borrowed.
 */
static bool convert(struct conversion *conversion, PyObject *object, unsigned depth,
                    struct value *value);

/* What can change, among the parts of the outermost instance. */
struct visited {
    PyObject *first; /* mostly the only one */
    struct map others;
};

/* Pickle would keep two references to one thing together, where a copy parts them. */
static bool visit(struct conversion *conversion, PyObject *object) {
    struct visited *visited = conversion->visited;

    if (!visited)
        return true;
    if (!visited->first) {
        visited->first = object;
        return true;
    }
    if (visited->first == object || map_get(&visited->others, map_key_address(object)))
        return false;
    map_put(&visited->others, map_key_address(object), object);
    return true;
}

static bool convert_sequence(struct conversion *conversion, PyObject *object, enum value_kind kind,
                             unsigned depth, struct value *value) {
    Py_ssize_t size = Py_SIZE(object);

    if (UNLIKELY(depth >= VALUE_MOST_DEPTH || (size_t)size > UINT32_MAX))
        return false;

    *value = value_sequence(kind, (size_t)size, conversion->arena);
    conversion->text_bytes += (size_t)size * sizeof *value;
    for (Py_ssize_t i = 0; i < size; i++) {
        PyObject *item = (kind == VALUE_LIST ? PyList_GetItem : PyTuple_GetItem)(object, i);

        if (!convert(conversion, item, depth + 1, &value->items[i]))
            return false;
    }
    return true;
}

/* An object that can change may be equal to anything, and may hash by its identity. */
static bool is_plain_key(const struct value *key) {
    if (key->kind != VALUE_TUPLE && key->kind != VALUE_INSTANCE)
        return true;
    if (key->kind == VALUE_INSTANCE && shape_of(*key)->kind == SHAPE_OBJECT)
        return false;
    for (size_t i = 0; i < key->size; i++)
        if (!is_plain_key(&key->items[i]))
            return false;
    return true;
}

static bool convert_dict(struct conversion *conversion, PyObject *object, unsigned depth,
                         struct value *value) {
    size_t size = (size_t)PyDict_Size(object);

    if (depth >= VALUE_MOST_DEPTH || size > UINT32_MAX / 2)
        return false;

    *value = value_sequence(VALUE_DICT, 2 * size, conversion->arena);
    value->size /= 2;

    struct value *pair = value->items;
    PyObject *key, *item;
    for (Py_ssize_t position = 0; PyDict_Next(object, &position, &key, &item); pair += 2) {
        size_t objects = conversion->objects;

        if (!convert(conversion, key, depth + 1, &pair[0]))
            return false;
        if (conversion->objects != objects || !is_plain_key(&pair[0])) {
            /* Only Python knows what such a key is equal to. */
            *value = keep(conversion, object);
            return true;
        }
        if (!convert(conversion, item, depth + 1, &pair[1]))
            return false;
    }
    return true;
}

/* An instance is native with all its parts or not at all: an object might lead back to it. */
static bool convert_fields(struct conversion *conversion, PyObject *object, PyObject *fields,
                           const struct shape *shape, unsigned depth, struct value *value) {
    size_t objects = conversion->objects;

    if ((shape->kind == SHAPE_OBJECT && !visit(conversion, object)) ||
        !convert_sequence(conversion, fields, VALUE_INSTANCE, depth, value))
        return false;
    value->flags = shape->number;
    return conversion->objects == objects;
}

static bool convert_instance(struct conversion *conversion, PyObject *object, unsigned depth,
                             struct value *value) {
    const struct shape *shape;
    PyObject *fields = instance_take_apart(object, conversion->deep, &shape);
    bool native = fields != NULL, outermost = !conversion->visited;

    if (fields) {
        struct visited visited = {0};
        struct conversion trial = *conversion;

        if (outermost)
            trial.visited = &visited;
        native = convert_fields(&trial, object, fields, shape, depth, value);
        if (native)
            conversion->text_bytes = trial.text_bytes;
        if (visited.others.count)
            map_release(&visited.others, NULL);
        Py_DECREF(fields);
    }
    if (!native && outermost)
        *value = keep(conversion, object);
    return native || outermost;
}

static bool convert_other(struct conversion *conversion, PyObject *object, unsigned depth,
                          struct value *value) {
    PyTypeObject *type = Py_TYPE(object);
    struct group *group;

    if (object == Py_None) {
        *value = (struct value){.kind = VALUE_NONE};
    } else if (type == &PyBool_Type) {
        *value = value_bool(object == Py_True);
    } else if (type == &PyBytes_Type && (size_t)Py_SIZE(object) <= UINT32_MAX) {
        *value = copy_text(conversion, VALUE_BYTES, PyBytes_AsString(object), Py_SIZE(object));
    } else if (!conversion->visited &&
               (group = group_from_object(object, conversion->deep, conversion->arena))) {
        conversion->text_bytes += group->count * sizeof(struct value);
        *value = (struct value){.kind = VALUE_GROUP, .group = group};
    } else if (!scalar_from_object(object, value)) {
        return convert_instance(conversion, object, depth, value);
    }
    return true;
}

static bool convert(struct conversion *conversion, PyObject *object, unsigned depth,
                    struct value *value) {
    PyTypeObject *type = Py_TYPE(object);

    if (type == &PyUnicode_Type) {
        *value = convert_str(conversion, object);
    } else if (type == &PyLong_Type) {
        int overflow;
        int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);

        *value = overflow ? keep(conversion, object) : value_int(integer);
    } else if (type == &PyFloat_Type) {
        *value = value_float(PyFloat_AsDouble(object));
        if (UNLIKELY(value->real != value->real) && conversion->keeps_identities)
            *value = keep(conversion, object);
    } else if (conversion->unshared && Py_REFCNT(object) > 1) {
        conversion->unshared = false;

        bool converted = convert(conversion, object, depth, value);
        conversion->unshared = true;
        return converted;
    } else if (type == &PyTuple_Type) {
        return convert_sequence(conversion, object, VALUE_TUPLE, depth, value);
    } else if (type == &PyList_Type && (conversion->deep || conversion->unshared)) {
        return visit(conversion, object) &&
               convert_sequence(conversion, object, VALUE_LIST, depth, value);
    } else if (type == &PyDict_Type && (conversion->deep || conversion->unshared)) {
        return visit(conversion, object) && convert_dict(conversion, object, depth, value);
    } else {
        return convert_other(conversion, object, depth, value);
    }
    return true;
}

/* What is too deep, or contains itself, stays an object as a whole. */
struct value convert_to_value(struct conversion *conversion, PyObject *object) {
    struct value value;

    return convert(conversion, object, 0, &value) ? value : keep(conversion, object);
}
