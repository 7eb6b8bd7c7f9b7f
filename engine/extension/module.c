/* The extension rddfs._engine; rddfs/_engine.pyi has its signatures. */
#include "extension/bridge.h"

#include "base/digest.h"
#include "columns/chunk_reader.h"
#include "columns/chunk_records.h"
#include "exec/input_faults.h"
#include "extension/cluster_functions.h"
#include "extension/convert.h"
#include "extension/group_object.h"
#include "extension/iterator.h"
#include "extension/observe_functions.h"
#include "extension/prefault.h"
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

static bool append_records(PyObject *list, const struct value *records, size_t count) {
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        PyObject *record = convert_to_object(&records[i]);

        ok = record && PyList_Append(list, record) == 0;
        Py_XDECREF(record);
    }
    return ok;
}

static bool append_chunk(PyObject *list, const struct blob *blob, uint64_t *offset) {
    struct chunk_reader reader = {0};
    struct error error;
    struct chunk_records records = {chunk_reader_open(&reader, blob, offset, &error)};
    struct batch batch;
    bool read = records.chunk;

    while (read && (read = chunk_records_next(&records, &batch, &error)) && batch.count &&
           append_records(list, batch.records, batch.count))
        continue;
    if (!read)
        bridge_raise(&error);
    arena_release(&records.arena);
    chunk_reader_release(&reader);
    return !PyErr_Occurred();
}

/* Appends the whole records and chunks at the front, and gives the bytes that they took. */
static uint64_t append_whole(PyObject *list, const struct blob *blob) {
    struct arena arena = {0};
    uint64_t offset = 0;

    for (bool going = true; going; arena_reset(&arena)) {
        struct slice rest = slice_after(buffer_slice(&blob->head), offset);
        struct value value;

        if (starts_with_chunk(rest)) {
            going = chunk_size(rest) && chunk_size(rest) <= rest.size &&
                    append_chunk(list, blob, &offset);
        } else {
            going = codec_decode(&rest, &arena, &value) && append_records(list, &value, 1);
            offset = blob->head.size - rest.size;
        }
    }
    arena_release(&arena);
    return offset;
}

static PyObject *decode(PyObject *Py_UNUSED(module), PyObject *data) {
    Py_buffer view;

    if (PyObject_GetBuffer(data, &view, PyBUF_SIMPLE) < 0)
        return NULL;

    struct blob *blob = blob_new();
    buffer_append(&blob->head, view.buf, (size_t)view.len);
    PyBuffer_Release(&view);

    PyObject *records = PyList_New(0);
    uint64_t used = records ? append_whole(records, blob) : 0;
    blob_release(blob);
    if (PyErr_Occurred())
        Py_CLEAR(records);
    return Py_BuildValue("Nn", records, (Py_ssize_t)used);
}

static PyObject *report_input(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *reason;
    int is_rejected = false;

    if (!PyArg_ParseTuple(arguments, "s|p", &reason, &is_rejected))
        return NULL;
    input_faults_add(reason, is_rejected);
    Py_RETURN_NONE;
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
        {"report_input", report_input, METH_VARARGS, "Warns of the split that is being read."},
        {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "rddfs._engine", .m_size = -1,
                                     .m_methods = functions};

    PyObject *module = PyModule_Create(&definition);
    if (module && !(add_types(module) && bridge_init(module) && group_init(module) &&
                    iterator_init() && process_init(module) && prefault_init(module) &&
                    cluster_init(module) && observe_init(module)))
        Py_CLEAR(module);
    return module;
}
