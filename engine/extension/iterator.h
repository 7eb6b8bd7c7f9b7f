/* A Python iterator over a stream: what a partition function, or a loop over a group, reads. */
#pragma once

#include "extension/bridge.h"

#include "exec/python_steps.h"

bool iterator_init(void);

/* New references, or NULL with an exception set. The first takes over a Python stream. */
PyObject *iterator_new(struct stream *pipeline);
PyObject *iterator_new_lazy(struct lazy_input input);

/* Why it raised InputFailure, or NULL. */
const struct error *iterator_failure(PyObject *object);

/*
 * The input record to blame for what its reader does now. That is the last one read if the reader
 * `failed`. For a record that it yields, none is known if it has read several since the last call.
 */
uint64_t iterator_take_origin(PyObject *object, bool failed);

/* Frees the stream, since Python may keep the iterator for longer than the task lasts. */
void iterator_close(PyObject *object);
