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
    FILE_KINDS
};

enum file_kind file_kind_of(struct slice head);

static inline bool file_kind_is_table(enum file_kind kind) {
    return kind == FILE_PARQUET || kind == FILE_ARROW;
}

/* Fails, saying what the file is and what to do, if these options would make garbage of it. */
bool file_kind_check(enum file_kind kind, const char *name, const struct source_options *options,
                     struct error *error);
