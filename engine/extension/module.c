/* The extension rddfs._engine; rddfs/_engine.pyi has its signatures. */
#include "extension/bridge.h"

#include "base/digest.h"
#include "extension/cluster_functions.h"
#include "extension/convert.h"
#include "extension/group_object.h"
#include "extension/iterator.h"
#include "extension/observe_functions.h"
#include "extension/process_functions.h"
#include "native/types/compare.h"
#include "record/codec.h"

static PyObject *bytes_of(struct slice bytes) {
    return PyBytes_FromStringAndSize(bytes.data, (Py_ssize_t)bytes.size);
}

static PyObject *digest(PyObject *Py_UNUSED(module), PyObject *data) {
    Py_buffer view;

    if (PyObject_GetBuffer(data, &view, PyBUF_SIMPLE) < 0)
        return NULL;

    struct digest result = digest_of((struct slice){view.buf, (size_t)view.len});
    PyBuffer_Release(&view);
    return bytes_of((struct slice){(const char *)&result, sizeof result});
}

static PyObject *encode(PyObject *Py_UNUSED(module), PyObject *iterable) {
    PyObject *iterator = PyObject_GetIter(iterable);
    if (!iterator)
        return NULL;

    struct buffer out = {0};
    struct error error;
    bool ok = true;
    for (PyObject *record; ok && (record = PyIter_Next(iterator));) {
        struct value value = value_object(record);

        ok = codec_encode(&value, &out, &error);
        Py_DECREF(record);
    }
    Py_DECREF(iterator);
    if (!ok)
        bridge_raise(&error);

    PyObject *encoded = PyErr_Occurred() ? NULL : bytes_of(buffer_slice(&out));
    buffer_release(&out);
    return encoded;
}

static PyObject *decode(PyObject *Py_UNUSED(module), PyObject *data) {
    struct buffer padded = {0};
    Py_buffer view;

    if (PyObject_GetBuffer(data, &view, PyBUF_SIMPLE) < 0)
        return NULL;
    buffer_append(&padded, view.buf, (size_t)view.len);
    PyBuffer_Release(&view);

    PyObject *records = PyList_New(0);
    struct slice rest = buffer_slice(&padded);
    struct arena arena = {0};
    for (struct value value; records && codec_decode(&rest, &arena, &value); arena_reset(&arena)) {
        PyObject *record = convert_to_object(&value);

        if (!record || PyList_Append(records, record) < 0)
            Py_CLEAR(records);
        Py_XDECREF(record);
    }

    Py_ssize_t used = (Py_ssize_t)(padded.size - rest.size);
    arena_release(&arena);
    buffer_release(&padded);
    return Py_BuildValue("Nn", records, used);
}

static bool add_types(PyObject *module) {
    PyObject *paths = PyList_New(0);
    bool ok = paths;

    for (const char *const *path = compare_type_paths; ok && *path; path++) {
        PyObject *text = PyUnicode_FromString(*path);

        ok = text && PyList_Append(paths, text) == 0;
        Py_XDECREF(text);
    }
    ok = ok && PyModule_AddObjectRef(module, "TYPES", paths) == 0;
    Py_XDECREF(paths);
    return ok;
}

PyMODINIT_FUNC PyInit__engine(void);

PyMODINIT_FUNC PyInit__engine(void) {
    static PyMethodDef functions[] = {
        {"digest", digest, METH_O, "The 16 bytes that stand for these bytes."},
        {"encode", encode, METH_O, "Records as bytes."},
        {"decode", decode, METH_O, "The whole records at the front, and the bytes that they took."},
        {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "rddfs._engine", .m_size = -1,
                                     .m_methods = functions};

    PyObject *module = PyModule_Create(&definition);
    if (module &&
        !(add_types(module) && bridge_init(module) && group_init(module) && iterator_init() &&
          process_init(module) && cluster_init(module) && observe_init(module)))
        Py_CLEAR(module);
    return module;
}
