/*
 * A chunk holds some records a field at a time. Its columns form a tree, whose root is the record
 * itself, and each column has one *code* for every row:
 *
 *     code < domain    a usual value, which the column's coding makes of the code
 *     otherwise        odd value number code - domain, in the codec's bytes
 *
 * So a None among numbers, or a record of another shape, costs a row nothing but its code. An odd
 * value of no bytes is *absent*: the row has no such field.
 *
 * What describes a column is always at hand. Its codes and texts are loaded at first need.
 */
#pragma once

#include "base/error.h"
#include "record/value.h"

enum {
    CHUNK_MOST_ROWS = 1 << 17,
    CHUNK_MOST_DEPTH = 4, /* of columns beneath the root */
    COLUMN_MOST_FIELDS = 256,
    COLUMN_MOST_PLACES = 6
};

enum coding {
    CODING_INTEGERS, /* the value's integer is base + code * scale */
    CODING_DECIMALS, /* a float: the same, divided by ten for each of `places` */
    CODING_TABLE,    /* the value's integer is table[code] */
    CODING_TEXTS,    /* the code numbers an entry of `texts` */
    CODING_FIELDS,   /* of a tuple, list or instance; for a dict the code numbers a layout */
    CODING_COUNT
};

/* Entry i is the bytes from offsets[i] to offsets[i + 1]. MEMORY_PADDING follows the last. */
struct entries_of_bytes {
    const uint32_t *offsets;
    const char *bytes;
};

struct column {
    struct chunk *chunk;
    struct column *parent; /* NULL for the root */
    uint32_t number;       /* within its chunk */

    enum coding coding;
    struct value model; /* the kind, flags and size of its usual values */
    uint64_t domain;
    uint32_t odd_count;
    struct value least, greatest; /* of its usual values; None if that is not known */

    int64_t base;
    uint64_t scale;
    unsigned places;

    struct column *fields;
    uint32_t field_count;
    const struct value *keys;        /* of a dict's fields: each a str */
    struct entries_of_bytes layouts; /* of dicts: a byte for each key in turn, its field's number */

    bool is_loaded;
    unsigned width; /* of a code, in bytes: 0, 1, 2, 4 or 8 */
    const void *codes;
    const int64_t *table;
    struct entries_of_bytes texts, odd;
};

struct chunk {
    uint32_t rows;
    struct column *columns; /* the root is first */
    uint32_t column_count;
    struct column *origins; /* one of them, of ints; or NULL */

    /* Fills in the last five members of a column. Every code must be that of a value. */
    bool (*load)(struct column *column, struct error *error);

    bool is_skipped; /* its bounds showed that no row is wanted */

    /* Once a column cannot be read, what is got from the chunk is not to be used. */
    bool failed;
    struct error failure;
};

/* What an absent field gives. To the native machine it is BAIL. */
#define ABSENT ((struct value){.kind = VALUE_PRIVATE})

static inline bool is_absent(struct value value) {
    return value.kind == VALUE_PRIVATE;
}

/* False if the chunk has failed. All below needs a column to be loaded. */
bool column_load(struct column *column);

/* Fails its chunk, and gives None. */
struct value column_damaged(const struct column *column);

static inline uint64_t column_code(const struct column *column, size_t row) {
    switch (column->width) {
    case 0:
        return 0;
    case 1:
        return ((const uint8_t *)column->codes)[row];
    case 2:
        return ((const uint16_t *)column->codes)[row];
    case 4:
        return ((const uint32_t *)column->codes)[row];
    default:
        return ((const uint64_t *)column->codes)[row];
    }
}

/* Runs a statement for each width that has codes, with `codes` as an array of that type. */
#define WITH_CODES_OF_WIDTH(type, column, ...)                                                     \
    case sizeof(type): {                                                                           \
        const type *codes = (column)->codes;                                                       \
        __VA_ARGS__;                                                                               \
        break;                                                                                     \
    }
#define WITH_CODES(column, ...)                                                                    \
    switch ((column)->width) {                                                                     \
        WITH_CODES_OF_WIDTH(uint8_t, column, __VA_ARGS__)                                          \
        WITH_CODES_OF_WIDTH(uint16_t, column, __VA_ARGS__)                                         \
        WITH_CODES_OF_WIDTH(uint32_t, column, __VA_ARGS__)                                         \
        WITH_CODES_OF_WIDTH(uint64_t, column, __VA_ARGS__)                                         \
    case 0:                                                                                        \
        break;                                                                                     \
    default:                                                                                       \
        __builtin_unreachable();                                                                   \
    }

static inline struct slice entry_at(struct entries_of_bytes entries, size_t number) {
    return (struct slice){entries.bytes + entries.offsets[number],
                          entries.offsets[number + 1] - entries.offsets[number]};
}

/* The codes of some rows. */
void column_codes(const struct column *column, const uint32_t *rows, size_t count, uint64_t *out);

/* What codes stand for, unless they are the usual ones of CODING_FIELDS. `stride` counts values.
 * Text points into the column, and lists and the like are made anew in the arena. */
void column_decode(const struct column *column, const uint64_t *codes, size_t count,
                   struct value *values, size_t stride, struct arena *arena);

/* Only the `integer` of some rows' values, which must be usual and inline. */
void column_integers(const struct column *column, const uint32_t *rows, size_t count,
                     int64_t *integers);

/* The whole values of some rows, of which there may be BATCH_RECORDS. It loads what it needs. */
void column_get(struct column *column, const uint32_t *rows, size_t count, struct value *values,
                size_t stride, struct arena *arena);

/* The same for whole records, of which none is absent. */
void chunk_get(struct chunk *chunk, const uint32_t *rows, size_t count, struct value *records,
               struct arena *arena);

/* The numbers of the fields that a usual value of CODING_FIELDS has, in their order. */
struct slice column_layout(const struct column *column, uint64_t code);

/* Such a value, whose field number layout[i] is yet to be put where column_item() says. */
struct value column_frame(const struct column *column, struct slice layout, struct arena *arena);

static inline struct value *column_item(struct value frame, size_t i) {
    return &frame.items[frame.kind == VALUE_DICT ? 2 * i + 1 : i];
}

/* Appends a line for each field that has been loaded, such as `user.name`. */
void chunk_list_loaded(const struct chunk *chunk, struct buffer *out);
