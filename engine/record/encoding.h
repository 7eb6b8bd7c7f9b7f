/*
 * The bytes of an encoded value, for the codec alone. A tag comes first:
 *
 *     TAG_SHORT_ASCII + size   text           TAG_INT + width - 1        little-endian, signed
 *     TAG_SMALL_INT + number                  TAG_FLOAT                  8 bytes
 *     TAG_SHORT_TUPLE + size   items          TAG_ASCII ... TAG_PICKLED  size, bytes
 *     TAG_NONE, TAG_FALSE, TAG_TRUE           TAG_TUPLE ... TAG_DICT     size, items
 *                                             TAG_GROUP                  count:8 bytes:8 values
 *     TAG_INSTANCE             size, its shape's description, fields
 *     TAG_DATE ... TAG_DECIMAL the value's flags and size as sizes, then its integer as an int
 *
 * A size is a varint.
 */
#pragma once

#include "record/kinds.h"

enum tag {
    TAG_NONE,
    TAG_FALSE,
    TAG_TRUE,
    TAG_FLOAT,
    TAG_ASCII,
    TAG_UTF8,
    TAG_BYTES,
    TAG_PICKLED,
    TAG_TUPLE,
    TAG_LIST,
    TAG_DICT,
    TAG_GROUP,
    TAG_INSTANCE,
    TAG_DATE, /* in the order of their kinds */
    TAG_DATETIME,
    TAG_TIMEDELTA,
    TAG_DECIMAL,
    TAG_CHUNK = 0x17, /* starts no value, but many records: see columns/chunk_format.h */
    TAG_INT = 0x18,
    TAG_SHORT_TUPLE = 0x20,
    TAG_SMALL_INT = 0x40,
    TAG_SHORT_ASCII = 0x80,
    TAG_END = 0x100
};

_Static_assert(TAG_DECIMAL - TAG_DATE == VALUE_DECIMAL - VALUE_DATE, "a tag for each packed kind");

enum {
    MOST_HEAD_BYTES = 9 /* a tag and a number */
};
