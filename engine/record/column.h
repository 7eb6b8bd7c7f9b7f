/*
 * A column of values as a tuple that C and rddfs/tables/columns.py pass each other, so that
 * Arrow's buffers cross without a Python object for each cell:
 *
 *     (kind, width, validity, data, offsets)
 *
 * `validity` is bytes with a bit for each cell that is not None, or is empty if none is. Numbers
 * in `data`, and the offsets, have `width` bytes each and the machine's byte order.
 */
#pragma once

enum column_kind {
    COLUMN_CONSTANT, /* data: the value of every cell */
    COLUMN_BOOL,     /* data: bits */
    COLUMN_INT,
    COLUMN_UNSIGNED,
    COLUMN_FLOAT,
    COLUMN_STR, /* cell i is the data from offset i to offset i + 1 */
    COLUMN_BYTES,
    COLUMN_LIST,      /* the same, where data is the column of the items */
    COLUMN_STRUCT,    /* data: a tuple of name, column, name, column ...; each cell is a dict */
    COLUMN_VALUES,    /* data: a list of the cells */
    COLUMN_DATE,      /* days since 1970 */
    COLUMN_TIMESTAMP, /* microseconds since then */
    COLUMN_UTC_TIMESTAMP,
    COLUMN_DURATION, /* microseconds */
    COLUMN_DECIMAL /* integers of 16 bytes; in place of offsets, how many digits follow the point */
};

enum column_part {
    COLUMN_KIND,
    COLUMN_WIDTH,
    COLUMN_VALIDITY,
    COLUMN_DATA,
    COLUMN_OFFSETS,
    COLUMN_PARTS
};
