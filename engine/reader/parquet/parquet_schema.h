/* The columns at the top of a Parquet file's schema, and which of them are simple. */
#pragma once

#include "base/vector.h"
#include "reader/parquet/thrift.h"

/* What a simple column holds, and how it is stored. */
enum parquet_type {
    PARQUET_OTHER, /* nested, or of a type that only pyarrow reads */
    PARQUET_BOOL,
    PARQUET_INT32,
    PARQUET_UINT32,
    PARQUET_INT64,
    PARQUET_FLOAT,
    PARQUET_DOUBLE,
    PARQUET_DATE,
    PARQUET_MILLISECONDS,
    PARQUET_MICROSECONDS,
    PARQUET_NANOSECONDS,
    PARQUET_STRING,
    PARQUET_BYTES,
    PARQUET_TYPES
};

struct parquet_field {
    struct slice name;
    enum parquet_type type;
    bool is_optional, is_utc;
    size_t leaf; /* the number of its first column chunk in a row group */
};

/* Zeroed, it is empty. It borrows the footer's bytes. */
struct parquet_schema {
    VECTOR(struct parquet_field) fields;
};

/* Takes FileMetaData's list of schema elements. */
void parquet_schema_take(struct parquet_schema *schema, struct thrift *in);

/*
 * Arrow's writers add a schema of their own, in Base64, which may say that an integer is a duration
 * or that a time has a zone. This makes each such field PARQUET_OTHER.
 */
void parquet_schema_heed_arrow(struct parquet_schema *schema, struct slice base64);
