/*
 * A source of objects and any number of narrow steps, run in one flat loop. It implements
 * exec/python_steps.h. Its records are taken either as a stream's batches or as objects.
 */
#pragma once

#include "extension/bridge.h"

/* These all give Python streams. Any failure waits for the first read. */
struct stream *pipeline_over(struct stream *input);        /* the same one, if it is interpreted */
struct stream *pipeline_over_group(struct stream *values); /* whose values are not counted */
struct stream *pipeline_over_iterable(PyObject *iterable);

/* The next record as a new reference, and where it came from. NULL at the end or a failure. */
PyObject *pipeline_take(struct stream *stream, uint64_t *origin);

/* Why it ended early, or NULL. */
const struct error *pipeline_failure(const struct stream *stream);
