/* The keys of a split's rows, and where each one's values come from. */
#pragma once

#include "reader/parquet/parquet_schema.h"
#include "reader/split.h"
#include "record/value.h"

/* Zeroed, it is empty. */
struct parquet_names {
    size_t count;
    struct value *keys;
    struct key_origin {
        const struct parquet_field *field; /* NULL if the file has no such column */
        struct value constant;             /* then that of a key=value folder, or None */
    } * origins;
    struct arena arena;
};

/* Borrows the schema. */
bool parquet_names_find(struct parquet_names *names, const struct split *split,
                        const struct parquet_schema *schema, struct error *error);
void parquet_names_release(struct parquet_names *names);

/* A str that lasts as long as they do. What is not UTF-8 is replaced. */
struct value parquet_names_text(struct parquet_names *names, struct slice text);
