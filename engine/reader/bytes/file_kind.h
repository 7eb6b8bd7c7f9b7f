/* Telling by its first bytes that a file is not the text that it was taken for. */
#pragma once

#include "reader/source_options.h"

enum file_kind {
    FILE_TEXT,      /* as far as can be told */
    FILE_WIDE_TEXT, /* UTF-16 or UTF-32 */
    FILE_LEADING_NULS,
    FILE_OFFICE,
    FILE_PARQUET,
    FILE_ARROW,
    FILE_AVRO,
    FILE_SQLITE,
    FILE_RAR,
    FILE_ARROW_STREAM,
    FILE_ORC,
    FILE_LZO,
    FILE_SEQUENCE,
    FILE_DUCKDB,
    FILE_PDF,
    FILE_JOURNAL,
    FILE_EVENT_LOG,
    FILE_HDF5,
    FILE_NUMPY,
    FILE_PICTURE,
    FILE_PROGRAM,
    FILE_BINARY, /* of no kind that is known */
    FILE_KINDS
};

enum file_kind file_kind_of(struct slice head);

/* Whether it is surely of some other format, and so not damaged. */
static inline bool file_kind_is_known(enum file_kind kind) {
    return kind >= FILE_OFFICE && kind != FILE_BINARY;
}

static inline bool file_kind_is_table(enum file_kind kind) {
    return kind == FILE_PARQUET || kind == FILE_ARROW || kind == FILE_ARROW_STREAM;
}

/* Fails, saying what the file is and what to do, if these options would make garbage of it. */
bool file_kind_check(enum file_kind kind, const char *name, const struct source_options *options,
                     struct error *error);
