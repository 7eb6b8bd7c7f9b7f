/* The footer is a struct in Thrift's compact protocol, followed by its size and "PAR1". */
#include "reader/parquet/parquet_footer.h"

#include <endian.h>

#include "reader/bytes/byte_stream.h"
#include "reader/source_options.h"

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

enum {
    MOST_DEPTH = 32,

    /* Field numbers in Parquet's FileMetaData, RowGroup, ColumnChunk and ColumnMetaData. */
    FILE_ROW_GROUPS = 4,
    GROUP_COLUMNS = 1,
    GROUP_ROWS = 3,
    CHUNK_METADATA = 3,
    COLUMN_SIZE = 7,
    COLUMN_DATA_OFFSET = 9,
    COLUMN_DICTIONARY_OFFSET = 11
};

/* After a failure all that is read is zero, which ends every struct and list. */
struct thrift {
    struct slice rest;
    bool failed;
};

struct field {
    uint64_t number;
    enum thrift_type type;
};

static void pass(struct thrift *in, uint64_t size) {
    in->failed |= size > in->rest.size;
    in->rest = slice_after(in->rest, in->failed ? in->rest.size : size);
}

static uint8_t take_byte(struct thrift *in) {
    uint8_t byte = in->rest.size && !in->failed ? (uint8_t)in->rest.data[0] : 0;

    pass(in, 1);
    return byte;
}

static uint64_t take_varint(struct thrift *in) {
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = take_byte(in);

        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

/* Integers have their sign in the lowest bit, and none that we need is negative. */
static uint64_t take_integer(struct thrift *in) {
    return take_varint(in) >> 1;
}

static bool next_field(struct thrift *in, struct field *field) {
    uint8_t head = take_byte(in);

    field->type = head & 0xf;
    if (field->type != THRIFT_STOP)
        field->number = head >> 4 ? field->number + (head >> 4) : take_integer(in);
    return field->type != THRIFT_STOP;
}

static uint64_t take_list_size(struct thrift *in, enum thrift_type *type) {
    uint8_t head = take_byte(in);
    uint64_t size = head >> 4 == 0xf ? take_varint(in) : head >> 4;

    *type = head & 0xf;
    in->failed |= size > in->rest.size;
    return in->failed ? 0 : size;
}

static void skip(struct thrift *in, enum thrift_type type, unsigned depth) {
    struct field field = {0};

    in->failed |= depth > MOST_DEPTH;
    switch (type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE:
        break;
    case THRIFT_BYTE:
    case THRIFT_DOUBLE:
        pass(in, type == THRIFT_BYTE ? 1 : sizeof(double));
        break;
    case THRIFT_I16 ... THRIFT_I64:
        take_varint(in);
        break;
    case THRIFT_BINARY:
        pass(in, take_varint(in));
        break;
    case THRIFT_LIST:
    case THRIFT_SET:
        for (uint64_t count = take_list_size(in, &type); count && !in->failed; count--)
            skip(in, MAX(type, THRIFT_BYTE), depth + 1); /* here a bool has a byte of its own */
        break;
    case THRIFT_STRUCT:
        while (next_field(in, &field))
            skip(in, field.type, depth + 1);
        break;
    default: /* Parquet has no maps */
        in->failed = true;
    }
}

static bool is(struct field field, uint64_t number, enum thrift_type type) {
    return field.number == number && field.type == type;
}

static void take_column(struct thrift *in, struct row_group *group) {
    uint64_t begin = UINT64_MAX, size = 0;

    for (struct field field = {0}; next_field(in, &field);) {
        if (is(field, COLUMN_SIZE, THRIFT_I64)) {
            size = take_integer(in);
        } else if (is(field, COLUMN_DATA_OFFSET, THRIFT_I64) ||
                   is(field, COLUMN_DICTIONARY_OFFSET, THRIFT_I64)) {
            uint64_t offset = take_integer(in); /* some writers put 0 for none */

            begin = offset ? MIN(begin, offset) : begin;
        } else {
            skip(in, field.type, 0);
        }
    }
    group->begin = MIN(group->begin, begin);
    group->end = MAX(group->end, begin == UINT64_MAX ? 0 : begin + size);
}

static void take_chunk(struct thrift *in, struct row_group *group) {
    for (struct field field = {0}; next_field(in, &field);) {
        if (is(field, CHUNK_METADATA, THRIFT_STRUCT))
            take_column(in, group);
        else
            skip(in, field.type, 0);
    }
}

static struct row_group take_group(struct thrift *in) {
    struct row_group group = {.begin = UINT64_MAX};
    enum thrift_type type;

    for (struct field field = {0}; next_field(in, &field);) {
        if (is(field, GROUP_ROWS, THRIFT_I64))
            group.rows = take_integer(in);
        else if (is(field, GROUP_COLUMNS, THRIFT_LIST))
            for (uint64_t count = take_list_size(in, &type); count; count--)
                take_chunk(in, &group);
        else
            skip(in, field.type, 0);
    }
    return group;
}

static bool take_file(struct thrift *in, struct parquet_footer *footer) {
    enum thrift_type type;
    bool listed = false;

    for (struct field field = {0}; next_field(in, &field);) {
        if (!is(field, FILE_ROW_GROUPS, THRIFT_LIST)) {
            skip(in, field.type, 0);
            continue;
        }
        for (uint64_t count = take_list_size(in, &type); count && !in->failed; count--)
            vector_push(&footer->groups, take_group(in));
        listed = true;
    }
    return listed && !in->failed;
}

bool parquet_footer_read(struct parquet_footer *footer, int fd, const char *name, uint64_t size,
                         struct error *error) {
    struct {
        uint32_t size;
        char mark[4];
    } end = {0};

    *footer = (struct parquet_footer){0};
    if (size >= sizeof end &&
        !byte_stream_read_exactly(fd, name, (char *)&end, sizeof end, size - sizeof end, error))
        return false;
    if (memcmp(end.mark, "PAR1", sizeof end.mark) != 0)
        return error_set(error, EIO,
                         "%s does not end as Parquet files do: it is of another format, "
                         "unfinished, truncated or encrypted",
                         name);

    size_t length = le32toh(end.size);
    if (length > MIN(size - sizeof end, RECORD_MOST_BYTES))
        return error_set(error, EIO, "the footer of %s is damaged, or over %d MiB", name,
                         RECORD_MOST_MIB);

    struct buffer bytes = {0};
    struct thrift in = {{buffer_reserve(&bytes, length), length}, false};
    bool good =
        byte_stream_read_exactly(fd, name, bytes.data, length, size - sizeof end - length, error);

    if (good) {
        footer->digest = digest_of(in.rest);
        good = take_file(&in, footer) || error_set(error, EIO, "the footer of %s is damaged", name);
    }
    buffer_release(&bytes);
    return good;
}

void parquet_footer_release(struct parquet_footer *footer) {
    vector_release(&footer->groups);
}
