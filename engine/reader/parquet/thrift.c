#include "reader/parquet/thrift.h"

enum {
    MOST_DEPTH = 32
};

struct slice thrift_bytes(struct thrift *in, uint64_t size) {
    in->failed |= size > in->rest.size;

    struct slice bytes = {in->rest.data, in->failed ? 0 : size};
    in->rest = slice_after(in->rest, in->failed ? in->rest.size : size);
    return bytes;
}

uint8_t thrift_byte(struct thrift *in) {
    struct slice byte = thrift_bytes(in, 1);

    return byte.size ? (uint8_t)byte.data[0] : 0;
}

uint64_t thrift_varint(struct thrift *in) {
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = thrift_byte(in);

        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

uint64_t thrift_integer(struct thrift *in) {
    uint64_t zigzag = thrift_varint(in);

    return zigzag >> 1 ^ -(zigzag & 1);
}

struct slice thrift_binary(struct thrift *in) {
    return thrift_bytes(in, thrift_varint(in));
}

bool thrift_next_field(struct thrift *in, struct thrift_field *field) {
    uint8_t head = thrift_byte(in);

    field->type = head & 0xf;
    if (field->type != THRIFT_STOP)
        field->number = head >> 4 ? field->number + (head >> 4) : thrift_integer(in);
    return field->type != THRIFT_STOP;
}

static uint64_t take_list_head(struct thrift *in, enum thrift_type *type) {
    uint8_t head = thrift_byte(in);
    uint64_t size = head >> 4 == 0xf ? thrift_varint(in) : head >> 4;

    *type = head & 0xf;
    in->failed |= size > in->rest.size;
    return in->failed ? 0 : size;
}

uint64_t thrift_list_size(struct thrift *in) {
    return take_list_head(in, &(enum thrift_type){0});
}

static void skip(struct thrift *in, enum thrift_type type, unsigned depth) {
    in->failed |= depth > MOST_DEPTH;
    switch (type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE:
        break;
    case THRIFT_BYTE:
    case THRIFT_DOUBLE:
        thrift_bytes(in, type == THRIFT_BYTE ? 1 : sizeof(double));
        break;
    case THRIFT_I16 ... THRIFT_I64:
        thrift_varint(in);
        break;
    case THRIFT_BINARY:
        thrift_binary(in);
        break;
    case THRIFT_LIST:
    case THRIFT_SET:
        for (uint64_t count = take_list_head(in, &type); count && !in->failed; count--)
            skip(in, MAX(type, THRIFT_BYTE), depth + 1); /* here a bool has a byte of its own */
        break;
    case THRIFT_STRUCT:
        thrift_each_field (field, in)
            skip(in, field.type, depth + 1);
        break;
    default: /* Parquet has no maps */
        in->failed = true;
    }
}

void thrift_skip(struct thrift *in, enum thrift_type type) {
    skip(in, type, 0);
}
