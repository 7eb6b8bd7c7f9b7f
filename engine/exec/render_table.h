/* RENDER_PARQUET and RENDER_ARROW, whose input is all of a file's chunks (column_chunks.h). */
#pragma once

#include "exec/render_output.h"
#include "exec/worker_task.h"

/* Reads the input twice: to find the schema, which any record may change, and then to write. */
bool render_table(struct node *input, enum render_format format, struct render_output *to,
                  uint64_t *records, struct error *error);
