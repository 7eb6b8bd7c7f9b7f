/* The formats that are tables, whose input is all of a file's chunks (column_chunks.h). */
#pragma once

#include "exec/render_output.h"
#include "exec/worker_task.h"

/* Reads the node's input twice: to find the schema, which any record may change, and to write.
 * Finishes the output. */
bool render_table(const struct node *node, struct render_output *to, uint64_t *records,
                  struct error *error);
