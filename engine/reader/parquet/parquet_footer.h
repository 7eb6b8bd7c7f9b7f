/*
 * Where a Parquet file's row groups lie, which is all that it takes to divide the file and to name
 * its splits. The daemon has no Python, and a cached result should not wait for pyarrow to load.
 */
#pragma once

#include "base/digest.h"
#include "base/error.h"
#include "base/vector.h"

struct row_group {
    uint64_t begin, end, rows;
};

struct parquet_footer {
    struct digest digest;
    VECTOR(struct row_group) groups;
};

/* Release the footer on failure too. */
bool parquet_footer_read(struct parquet_footer *footer, int fd, const char *name, uint64_t size,
                         struct error *error);
void parquet_footer_release(struct parquet_footer *footer);
