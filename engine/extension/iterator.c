#include "extension/iterator.h"

#include "extension/pipeline.h"

enum {
    CLOSE_POLL_MICROSECONDS = 1000
};

struct iterator {
    PyObject base;
    struct lazy_input input;
    struct stream *pipeline;
    struct error *open_failure;
    bool running, closed;

    uint64_t origin;       /* of the last record */
    uint64_t taken_origin; /* what iterator_take_origin() last gave */
    size_t records;        /* since then */
};

static PyTypeObject *iterator_type;

static void open_input(struct iterator *iterator) {
    struct error *error = NEW(struct error);
    struct stream *input = iterator->input.open(iterator->input.context, error);

    if (input) {
        iterator->pipeline = pipeline_over(input);
        free(error);
    } else {
        iterator->open_failure = error;
    }
}

const struct error *iterator_failure(PyObject *object) {
    const struct iterator *iterator = (struct iterator *)object;

    return iterator->pipeline ? pipeline_failure(iterator->pipeline) : iterator->open_failure;
}

static PyObject *iterator_next(PyObject *self) {
    struct iterator *iterator = (struct iterator *)self;
    PyObject *record = NULL;

    if (UNLIKELY(iterator->running || iterator->closed))
        return PyErr_Format(PyExc_ValueError, iterator->closed
                                                  ? "a partition was read after its task had ended"
                                                  : "a partition was read by two threads at once");

    iterator->running = true;
    if (UNLIKELY(!iterator->pipeline && !iterator->open_failure))
        open_input(iterator);
    if (iterator->pipeline)
        record = pipeline_take(iterator->pipeline, &iterator->origin);
    iterator->running = false;
    iterator->records++;

    if (!record && iterator_failure(self))
        return bridge_raise_input_failure(iterator_failure(self));
    return record;
}

uint64_t iterator_take_origin(PyObject *object, bool failed) {
    struct iterator *iterator = (struct iterator *)object;

    if (failed)
        return iterator->origin;
    if (iterator->records)
        iterator->taken_origin = iterator->records == 1 ? iterator->origin : 0;
    iterator->records = 0;
    return iterator->taken_origin;
}

void iterator_close(PyObject *object) {
    struct iterator *iterator = (struct iterator *)object;

    /* A thread that the function started may be in the middle of a record. */
    iterator->closed = true;
    while (iterator->running) {
        PyThreadState *state = PyEval_SaveThread();

        usleep(CLOSE_POLL_MICROSECONDS);
        PyEval_RestoreThread(state);
    }

    struct stream *pipeline = iterator->pipeline;
    iterator->pipeline = NULL;
    stream_free(pipeline);
}

static void iterator_dealloc(PyObject *self) {
    iterator_close(self);
    free(((struct iterator *)self)->open_failure);
    PyObject_Free(self);
    Py_DECREF(iterator_type);
}

bool iterator_init(void) {
    static PyType_Slot slots[] = {{Py_tp_dealloc, iterator_dealloc},
                                  {Py_tp_iter, PyObject_SelfIter},
                                  {Py_tp_iternext, iterator_next},
                                  {0}};
    static PyType_Spec spec = {"rddfs._engine.Records", sizeof(struct iterator), 0,
                               Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

    iterator_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return iterator_type != NULL;
}

PyObject *iterator_new(struct stream *pipeline) {
    PyObject *object = PyType_GenericAlloc(iterator_type, 0);

    if (object)
        ((struct iterator *)object)->pipeline = pipeline;
    else
        stream_free(pipeline);
    return object;
}

PyObject *iterator_new_lazy(struct lazy_input input) {
    PyObject *object = iterator_new(NULL);

    if (object)
        ((struct iterator *)object)->input = input;
    return object;
}
