/* A render that another step reads: its records are blocks of the text, as bytes. */
#pragma once

#include "exec/worker_task.h"

/* Takes the input. NULL after an error, or if the input is. */
struct stream *render_stream(const struct node *node, struct stream *input, struct error *error);
