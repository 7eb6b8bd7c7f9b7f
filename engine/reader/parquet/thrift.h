/* Reading Thrift's compact protocol, in which Parquet writes its footer and its pages' headers. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum thrift_type {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT
};

/* After a failure all that is read is zero, which ends every struct and list. */
struct thrift {
    struct slice rest;
    bool failed;
};

struct thrift_field {
    uint64_t number;
    enum thrift_type type;
};

bool thrift_next_field(struct thrift *in, struct thrift_field *field);

/* Declares `field` as each field of a struct. The body must take or skip its value. */
#define thrift_each_field(field, in)                                                               \
    for (struct thrift_field field = {0}; thrift_next_field(in, &(field));)

static inline bool thrift_is(struct thrift_field field, uint64_t number, enum thrift_type type) {
    return field.number == number && field.type == type;
}

uint8_t thrift_byte(struct thrift *in);
uint64_t thrift_varint(struct thrift *in);
struct slice thrift_bytes(struct thrift *in, uint64_t size);

/* Of any width. A negative one comes out too large to be a size or a count. */
uint64_t thrift_integer(struct thrift *in);
struct slice thrift_binary(struct thrift *in);
uint64_t thrift_list_size(struct thrift *in);
void thrift_skip(struct thrift *in, enum thrift_type type);
