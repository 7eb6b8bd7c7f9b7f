#include "extension/cluster_functions.h"

#include <sys/mman.h>
#include <unistd.h>

#include "shuffle/cluster_shares.h"
#include "source/watch/watchlist.h"

static PyObject *raise_os_error(const struct error *error) {
    return PyErr_Format(PyExc_OSError, "%s", error->message);
}

static PyObject *share_as_bytes(const struct shuffle *shuffle, const struct shuffle_file *file) {
    struct error error;
    struct blob *share = cluster_share(shuffle, file, &error);
    if (!share)
        return raise_os_error(&error);

    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)blob_size(share));
    if (bytes && !blob_read(share, 0, PyBytes_AsString(bytes), blob_size(share), &error)) {
        Py_CLEAR(bytes);
        raise_os_error(&error);
    }
    blob_release(share);
    return bytes;
}

static PyObject *shuffle_shares(PyObject *Py_UNUSED(module), PyObject *arguments) {
    unsigned long long offset, size, partitions;
    struct error error;
    int fd, kind;

    if (!PyArg_ParseTuple(arguments, "iKKiK", &fd, &offset, &size, &kind, &partitions))
        return NULL;

    struct blob *blob = blob_new();
    blob->regions[BLOB_DISK] = (struct blob_region){dup(fd), offset, size};
    struct shuffle_file *file = shuffle_file_new(&blob, 1, &error);
    blob_release(blob);
    if (!file)
        return raise_os_error(&error);

    struct shuffle shuffle = {.kind = kind, .partitions = partitions, .memory = UINT64_MAX};
    PyObject *shares = PyList_New((Py_ssize_t)partitions);
    for (; shares && shuffle.partition < partitions; shuffle.partition++) {
        PyObject *share = share_as_bytes(&shuffle, file);

        if (!share || PyList_SetItem(shares, (Py_ssize_t)shuffle.partition, share) < 0)
            Py_CLEAR(shares);
    }
    shuffle_file_free(file);
    return shares;
}

static PyObject *is_current(PyObject *Py_UNUSED(module), PyObject *encoded) {
    Py_ssize_t size;
    char *data;

    if (PyBytes_AsStringAndSize(encoded, &data, &size) < 0)
        return NULL;

    struct watchlist *list = watchlist_new();
    bool current = watchlist_merge(list, (struct slice){data, (size_t)size}, true);
    watchlist_free(list);
    return PyBool_FromLong(current);
}

/* Some builds of Python, conda's among them, have no os.memfd_create(). */
static PyObject *memory_file(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    int fd = memfd_create("rddfs", MFD_CLOEXEC);

    return fd < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(fd);
}

bool cluster_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"shuffle_shares", shuffle_shares, METH_VARARGS,
         "Each gather's share of the scatter's output in a file."},
        {"is_current", is_current, METH_O, "Whether an encoded watchlist holds on this machine."},
        {"memory_file", memory_file, METH_NOARGS, "The descriptor of a new file in memory."},
        {0}};

    return PyModule_AddFunctions(module, functions) == 0;
}
