/*
 * Steps that run in CPython; engine/extension implements this. They are streams like any other, but
 * when one is the input of the next, objects pass between them untouched.
 */
#pragma once

#include "base/protocol.h"
#include "record/stream.h"

/* Adds a step from STEP_MAP to STEP_FLAT_MAP_VALUES. It keeps its own reference to the function,
 * and counts its calls. */
struct stream *python_step_stream(struct stream *input, enum step_kind kind,
                                  struct object *function, uint64_t *calls);

/* An input that is not opened unless it is read. */
struct lazy_input {
    struct stream *(*open)(void *context, struct error *error);
    void *context;
};

/* The records of function(index, an iterator per input). If an input fails so does this stream,
 * even though the function catches the exception. */
struct stream *python_partition_stream(struct object *function, uint64_t index,
                                       const struct lazy_input *inputs, size_t count,
                                       struct error *error);

bool stream_is_python(const struct stream *stream);

/* Looks ahead in a Python stream: does its first record hold something of no native kind? */
bool python_stream_starts_with_object(struct stream *stream);

/* Stops a Python stream from computing more than `count` records. */
void python_stream_limit(struct stream *stream, uint64_t count);
