/* SOURCE_PARQUET: a dict for each row, or chunks of columns for a consumer that can read them. */
#pragma once

#include "reader/reading.h"
#include "record/stream.h"

/* Borrows its arguments. A record's origin is the number of its row in the split, from 1. */
struct stream *parquet_records_stream(const struct split *split, int fd, struct reading *reading);
