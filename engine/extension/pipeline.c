#include "extension/pipeline.h"

#include "base/vector.h"
#include "exec/python_steps.h"
#include "extension/convert.h"
#include "extension/iterator.h"
#include "extension/sharing.h"
#include "record/aliases.h"

enum {
    /* A batch also ends at this size. An object's is unknown, so each counts as a large one. */
    BATCH_BYTES = 128 << 10,
    OBJECT_BYTES = 4 << 10
};

struct step {
    enum step_kind kind;
    PyObject *function;
    uint64_t *calls;
};

/* What a flatMap has yet to give. */
struct expansion {
    PyObject *iterator;
    PyObject *key; /* for STEP_FLAT_MAP_VALUES */
    size_t next_step;
};

struct pipeline {
    struct stream stream;
    VECTOR(struct step) steps;
    VECTOR(struct expansion) expansions;

    /* The source, of which there is at most one: a stream or an iterator. */
    struct stream *input;
    struct batch batch;
    size_t position;
    bool tallied;
    PyObject *iterator;
    struct object *maker; /* the partition function that gave the iterator, if one did */
    PyObject *arguments;  /* its index and inputs */

    PyObject *held; /* a record that comes before all those, and has passed some steps */
    size_t held_steps;

    uint64_t origin; /* of the last record taken from the source */
    bool ended;
    struct error *failure;

    /* For reading it as a stream. */
    uint64_t allowed;
    uint64_t given;
    struct arena arena;
};

/* Each loop over a group asks for a pipeline, so one is recycled. */
static struct pipeline *spare;

static struct pipeline *pipeline_of(const struct stream *stream) {
    return CONTAINER_OF(stream, struct pipeline, stream);
}

static struct error *new_failure(struct pipeline *pipeline) {
    pipeline->ended = true;
    if (!pipeline->failure)
        pipeline->failure = NEW(struct error);
    return pipeline->failure;
}

/* Ends the pipeline if an exception is pending from the last of so many steps. Returns NULL. */
static PyObject *record_exception(struct pipeline *pipeline, size_t steps) {
    if (PyErr_Occurred()) {
        task_metrics.failed_function =
            steps ? (struct object *)pipeline->steps.items[steps - 1].function : pipeline->maker;
        bridge_fail(new_failure(pipeline));
        pipeline->failure->origin = pipeline->origin;
    }
    return NULL;
}

static bool refill(struct pipeline *pipeline) {
    /* Not on the stack, which may hold a thousand of these calls. */
    struct error *error = memory_resize(NULL, 1, sizeof *error);
    bool ok = stream_next(pipeline->input, &pipeline->batch, error);

    if (!ok)
        *new_failure(pipeline) = *error;
    free(error);
    pipeline->position = 0;
    return ok && pipeline->batch.count;
}

static PyObject *take_from_stream(struct pipeline *pipeline) {
    if (UNLIKELY(pipeline->position == pipeline->batch.count) && !refill(pipeline)) {
        pipeline->ended = true;
        return NULL;
    }

    size_t at = pipeline->position++;
    pipeline->origin = batch_origin(&pipeline->batch, at);
    task_metrics.python_records += pipeline->tallied;
    return convert_to_object(&pipeline->batch.records[at]);
}

/* After a partition function has run: an input's failure outranks whatever it made of it. */
static PyObject *review(struct pipeline *pipeline, PyObject *result) {
    Py_ssize_t count = PyTuple_Size(pipeline->arguments), being_read = 0;

    pipeline->origin = 0;
    for (Py_ssize_t i = 1; i < count; i++) {
        PyObject *input = PyTuple_GetItem(pipeline->arguments, i);
        const struct error *failure = iterator_failure(input);

        if (UNLIKELY(failure)) {
            PyErr_Clear();
            Py_XDECREF(result);
            *new_failure(pipeline) = *failure;
            return NULL;
        }

        /* A record can be blamed while only one input is being read, as in a union. */
        uint64_t origin = iterator_take_origin(input, result == NULL);
        if (origin)
            pipeline->origin = being_read++ ? 0 : origin;
    }
    return result;
}

static PyObject *take_from_source(struct pipeline *pipeline) {
    if (pipeline->input)
        return take_from_stream(pipeline);

    PyObject *record = pipeline->iterator ? PyIter_Next(pipeline->iterator) : NULL;
    pipeline->ended = record == NULL;
    return pipeline->arguments ? review(pipeline, record) : record;
}

/* Takes over both references; the second may be NULL. */
static PyObject *make_pair(PyObject *key, PyObject *value) {
    PyObject *pair = value ? PyTuple_Pack(2, key, value) : NULL;

    Py_DECREF(key);
    Py_XDECREF(value);
    return pair;
}

static PyObject *take_from_expansion(struct pipeline *pipeline) {
    struct expansion last = vector_last(&pipeline->expansions);
    PyObject *item = PyIter_Next(last.iterator);

    if (item)
        return last.key ? make_pair(Py_NewRef(last.key), item) : item;

    pipeline->expansions.count--;
    Py_DECREF(last.iterator);
    Py_XDECREF(last.key);
    return NULL;
}

static PyObject *item_of(PyObject *pair, Py_ssize_t index) {
    if (PyTuple_CheckExact(pair))
        return Py_XNewRef(PyTuple_GetItem(pair, index));

    PyObject *number = PyLong_FromSsize_t(index);
    PyObject *item = PyObject_GetItem(pair, number);
    Py_DECREF(number);
    return item;
}

/* Calls the function on a pair's value, and gives the key as well unless it fails. */
static PyObject *call_on_value(PyObject *function, PyObject *pair, PyObject **key) {
    *key = item_of(pair, 0);

    PyObject *value = *key ? item_of(pair, 1) : NULL;
    PyObject *result = value ? PyObject_CallFunctionObjArgs(function, value, NULL) : NULL;
    Py_XDECREF(value);
    if (!result)
        Py_CLEAR(*key);
    return result;
}

static void expand(struct pipeline *pipeline, PyObject *iterable, PyObject *key, size_t next_step) {
    PyObject *iterator = PyObject_GetIter(iterable);

    if (iterator)
        vector_push(&pipeline->expansions, (struct expansion){iterator, key, next_step});
    else
        Py_XDECREF(key);
    Py_DECREF(iterable);
}

/* What goes on to the next step at once: nothing if it was dropped or expanded, or failed. */
static PyObject *apply(struct pipeline *pipeline, size_t number, PyObject *record) {
    const struct step *step = &pipeline->steps.items[number];
    PyObject *key = NULL;

    ++*step->calls;
    PyObject *result = step->kind == STEP_MAP_VALUES || step->kind == STEP_FLAT_MAP_VALUES
                           ? call_on_value(step->function, record, &key)
                           : PyObject_CallFunctionObjArgs(step->function, record, NULL);

    if (!result || step->kind == STEP_MAP)
        return result;
    if (step->kind == STEP_MAP_VALUES)
        return make_pair(key, result);
    if (step->kind == STEP_FILTER) {
        int truth = PyObject_IsTrue(result);

        Py_DECREF(result);
        return truth > 0 ? Py_NewRef(record) : NULL;
    }
    expand(pipeline, result, key, number + 1);
    return NULL;
}

/* Takes one record as far as it goes. NULL unless it passed every step. */
static PyObject *advance(struct pipeline *pipeline) {
    unsigned forks = bridge_forks;
    PyObject *record;
    size_t step = 0;

    if (UNLIKELY(pipeline->held)) {
        record = pipeline->held;
        step = pipeline->held_steps;
        pipeline->held = NULL;
    } else if (pipeline->expansions.count) {
        step = vector_last(&pipeline->expansions).next_step;
        record = take_from_expansion(pipeline);
    } else {
        record = take_from_source(pipeline);
    }

    for (; record && step < pipeline->steps.count; step++) {
        PyObject *result = apply(pipeline, step, record);

        Py_DECREF(record);
        record = result;
    }
    bridge_stop_if_forked(forks);
    return record ? record : record_exception(pipeline, step);
}

PyObject *pipeline_take(struct stream *stream, uint64_t *origin) {
    struct pipeline *pipeline = pipeline_of(stream);
    PyObject *record = NULL;

    while (!record && !pipeline->ended)
        record = advance(pipeline);
    *origin = record ? pipeline->origin : 0;
    return record;
}

const struct error *pipeline_failure(const struct stream *stream) {
    return pipeline_of(stream)->failure;
}

/* Whether to hand over a batch that is not full, because the next record may be long in coming. */
static bool should_pause(const struct pipeline *pipeline, long tick) {
    bool input_drained = pipeline->input && pipeline->position == pipeline->batch.count;

    return (input_drained && !pipeline->expansions.count) || batching_tick() != tick;
}

static size_t batch_size(const struct pipeline *pipeline) {
    bool single = batching.single || pipeline->given < URGENT_RECORDS;
    uint64_t size = single ? 1 : MIN(pipeline->given, BATCH_RECORDS);

    return MIN(size, pipeline->allowed - pipeline->given);
}

/* Whether its functions could change a part of a record that they have given. */
static bool may_change_again(const struct pipeline *pipeline) {
    return pipeline->expansions.count || pipeline->maker || aliases.matter;
}

static bool pipeline_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct pipeline *pipeline = pipeline_of(stream);
    struct conversion conversion = {.arena = &pipeline->arena};
    size_t count = 0, most = batch_size(pipeline);
    long tick = batching_tick();

    arena_reset(&pipeline->arena);

    struct value *records = arena_allocate(&pipeline->arena, most * sizeof *records);
    uint64_t *origins = arena_allocate(&pipeline->arena, most * sizeof *origins);
    while (count < most && !pipeline->ended && !(count && should_pause(pipeline, tick))) {
        PyObject *record = advance(pipeline);
        if (!record)
            continue;

        size_t objects = conversion.objects;
        origins[count] = pipeline->origin;
        records[count++] = convert_to_value(&conversion, record);
        Py_DECREF(record);

        /* A function that yields one list again and again changes it as soon as it resumes. */
        if (conversion.shared ||
            (conversion.objects > objects && may_change_again(pipeline) &&
             sharing_has_shared_part(&records[count - 1])) ||
            conversion.text_bytes + conversion.objects * OBJECT_BYTES >= BATCH_BYTES)
            break;
    }

    pipeline->given += count;
    *batch = (struct batch){records, count, origins};
    if (count || !pipeline->failure)
        return true;
    *error = *pipeline->failure;
    return false;
}

static void release_objects(struct pipeline *pipeline) {
    arena_reset(&pipeline->arena);
    Py_XDECREF(pipeline->held);
    vector_each (expansion, &pipeline->expansions) {
        Py_DECREF(expansion->iterator);
        Py_XDECREF(expansion->key);
    }
    vector_each (step, &pipeline->steps)
        Py_DECREF(step->function);

    /* A generator's `finally` runs now, and may still read its inputs. */
    Py_XDECREF(pipeline->iterator);
    for (Py_ssize_t i = 1; pipeline->arguments && i < PyTuple_Size(pipeline->arguments); i++)
        iterator_close(PyTuple_GetItem(pipeline->arguments, i));
    Py_XDECREF(pipeline->arguments);
}

static void pipeline_free(struct stream *stream) {
    struct pipeline *pipeline = pipeline_of(stream);

    release_objects(pipeline);
    stream_free(pipeline->input);
    free(pipeline->failure);
    if (!spare && pipeline->arena.size <= BATCH_BYTES) {
        spare = pipeline;
        return;
    }

    vector_release(&pipeline->steps);
    vector_release(&pipeline->expansions);
    arena_release(&pipeline->arena);
    free(pipeline);
}

static struct pipeline *pipeline_new(void) {
    struct pipeline *pipeline = spare ? spare : NEW(struct pipeline);

    spare = NULL;
    pipeline->steps.count = pipeline->expansions.count = 0;
    *pipeline = (struct pipeline){.stream = {.next = pipeline_next, .free = pipeline_free},
                                  .steps = pipeline->steps,
                                  .expansions = pipeline->expansions,
                                  .allowed = UINT64_MAX,
                                  .arena = pipeline->arena};
    return pipeline;
}

static struct stream *over_stream(struct stream *input, bool tallied) {
    if (stream_is_python(input))
        return input;

    struct pipeline *pipeline = pipeline_new();
    pipeline->input = input;
    pipeline->tallied = tallied;
    return &pipeline->stream;
}

struct stream *pipeline_over(struct stream *input) {
    return over_stream(input, true);
}

struct stream *pipeline_over_group(struct stream *values) {
    return over_stream(values, false);
}

struct stream *pipeline_over_iterable(PyObject *iterable) {
    struct pipeline *pipeline = pipeline_new();

    pipeline->iterator = PyObject_GetIter(iterable);
    record_exception(pipeline, 0);
    return &pipeline->stream;
}

bool stream_is_python(const struct stream *stream) {
    return stream->next == pipeline_next;
}

struct stream *python_step_stream(struct stream *input, enum step_kind kind,
                                  struct object *function, uint64_t *calls) {
    struct pipeline *pipeline = pipeline_of(pipeline_over(input));
    struct step step = {.kind = kind, .function = Py_NewRef(python_object(function))};

    step.calls = calls;
    vector_push(&pipeline->steps, step);
    return &pipeline->stream;
}

static PyObject *make_arguments(uint64_t index, const struct lazy_input *inputs, size_t count) {
    PyObject *arguments = PyTuple_New((Py_ssize_t)count + 1);

    for (size_t i = 0; arguments && i <= count; i++) {
        PyObject *argument = i ? iterator_new_lazy(inputs[i - 1]) : PyLong_FromSize_t(index);

        if (argument)
            PyTuple_SetItem(arguments, (Py_ssize_t)i, argument);
        else
            Py_CLEAR(arguments);
    }
    return arguments;
}

struct stream *python_partition_stream(struct object *function, uint64_t index,
                                       const struct lazy_input *inputs, size_t count,
                                       struct error *error) {
    PyObject *arguments = make_arguments(index, inputs, count);
    if (!arguments) {
        bridge_fail(error);
        return NULL;
    }

    struct pipeline *pipeline = pipeline_new();
    unsigned forks = bridge_forks;
    pipeline->maker = function;
    pipeline->arguments = arguments;

    PyObject *result = review(pipeline, PyObject_CallObject(python_object(function), arguments));
    bridge_stop_if_forked(forks);
    pipeline->iterator = result ? PyObject_GetIter(result) : NULL;
    record_exception(pipeline, 0);
    Py_XDECREF(result);
    return &pipeline->stream;
}

bool python_stream_starts_with_object(struct stream *stream) {
    struct pipeline *pipeline = pipeline_of(stream);
    struct conversion conversion = {.arena = &pipeline->arena};
    uint64_t origin;

    pipeline->held = pipeline_take(stream, &origin);
    pipeline->held_steps = pipeline->steps.count;
    if (!pipeline->held)
        return false;

    /* A pattern's search gives None for some records, and an object for the others. */
    struct value first = convert_to_value(&conversion, pipeline->held);
    arena_reset(&pipeline->arena);
    return conversion.objects || first.kind == VALUE_NONE;
}

void python_stream_limit(struct stream *stream, uint64_t count) {
    pipeline_of(stream)->allowed = count;
}
