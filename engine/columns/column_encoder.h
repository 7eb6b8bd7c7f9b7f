/* Chooses how to code a column that has been gathered, and writes it (chunk_format.h). */
#pragma once

#include "columns/column_builder.h"

/* Appends to the directory and to the payloads. It spoils the builder's cells. */
void column_encode(struct column_builder *builder, struct buffer *directory,
                   struct buffer *payloads);
