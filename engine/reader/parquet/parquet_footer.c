/* The footer is a struct in Thrift's compact protocol, followed by its size and "PAR1". */
#include "reader/parquet/parquet_footer.h"

#include <endian.h>

#include "reader/bytes/byte_stream.h"
#include "reader/source_options.h"

/* Field numbers in parquet.thrift. */
enum {
    FILE_SCHEMA = 2,
    FILE_ROW_GROUPS = 4,
    FILE_PAIRS = 5,
    PAIR_KEY = 1,
    PAIR_VALUE = 2,
    GROUP_COLUMNS = 1,
    GROUP_PLAIN_SIZE = 2,
    GROUP_ROWS = 3,
    CHUNK_OTHER_FILE = 1,
    CHUNK_METADATA = 3,
    CHUNK_ENCRYPTION = 8,
    COLUMN_ENCODINGS = 2,
    COLUMN_CODEC = 4,
    COLUMN_SIZE = 7,
    COLUMN_DATA_OFFSET = 9,
    COLUMN_DICTIONARY_OFFSET = 11,
    COLUMN_STATISTICS = 12,
    STATISTICS_NULLS = 3,
    STATISTICS_GREATEST = 5, /* the older pair, 1 and 2, orders text wrongly */
    STATISTICS_LEAST = 6
};

static void take_statistics(struct thrift *in, struct chunk_pages *chunk) {
    thrift_each_field (field, in) {
        if (thrift_is(field, STATISTICS_NULLS, THRIFT_I64))
            chunk->has_no_nulls = thrift_integer(in) == 0;
        else if (thrift_is(field, STATISTICS_LEAST, THRIFT_BINARY))
            chunk->least = thrift_binary(in);
        else if (thrift_is(field, STATISTICS_GREATEST, THRIFT_BINARY))
            chunk->greatest = thrift_binary(in);
        else
            thrift_skip(in, field.type);
    }
}

static void take_column(struct thrift *in, struct chunk_pages *chunk) {
    thrift_each_field (field, in) {
        if (thrift_is(field, COLUMN_SIZE, THRIFT_I64)) {
            chunk->size = thrift_integer(in);
        } else if (thrift_is(field, COLUMN_DATA_OFFSET, THRIFT_I64) ||
                   thrift_is(field, COLUMN_DICTIONARY_OFFSET, THRIFT_I64)) {
            uint64_t offset = thrift_integer(in); /* some writers put 0 for none */

            chunk->begin = offset ? MIN(chunk->begin, offset) : chunk->begin;
        } else if (thrift_is(field, COLUMN_CODEC, THRIFT_I32)) {
            chunk->codec = thrift_integer(in);
        } else if (thrift_is(field, COLUMN_ENCODINGS, THRIFT_LIST)) {
            for (uint64_t count = thrift_list_size(in); count; count--) {
                uint64_t encoding = thrift_integer(in);

                chunk->encodings |= (uint64_t)1 << MIN(encoding, 63);
            }
        } else if (thrift_is(field, COLUMN_STATISTICS, THRIFT_STRUCT)) {
            take_statistics(in, chunk);
        } else {
            thrift_skip(in, field.type);
        }
    }
}

static struct chunk_pages take_chunk(struct thrift *in) {
    struct chunk_pages chunk = {.begin = UINT64_MAX};
    bool is_here = true;

    thrift_each_field (field, in) {
        if (thrift_is(field, CHUNK_METADATA, THRIFT_STRUCT)) {
            take_column(in, &chunk);
        } else if (thrift_is(field, CHUNK_OTHER_FILE, THRIFT_BINARY)) {
            is_here &= !thrift_binary(in).size;
        } else {
            is_here &= field.number != CHUNK_ENCRYPTION;
            thrift_skip(in, field.type);
        }
    }
    if (!is_here || chunk.begin > INT64_MAX || chunk.size > INT64_MAX)
        chunk.size = 0;
    return chunk;
}

void parquet_group_chunks(const struct row_group *group, struct chunk_list *chunks) {
    struct thrift in = {group->chunks, false};

    chunks->all.count = 0;
    for (uint64_t count = thrift_list_size(&in); count; count--)
        vector_push(&chunks->all, take_chunk(&in));
}

static void take_extent(struct thrift *in, struct row_group *group) {
    group->chunks = in->rest;
    for (uint64_t count = thrift_list_size(in); count; count--) {
        struct chunk_pages chunk = take_chunk(in);

        if (chunk.size) {
            group->begin = MIN(group->begin, chunk.begin);
            group->end = MAX(group->end, chunk.begin + chunk.size);
        }
    }
}

static struct row_group take_group(struct thrift *in) {
    struct row_group group = {.begin = UINT64_MAX, .chunks = {"", 0}};

    thrift_each_field (field, in) {
        if (thrift_is(field, GROUP_ROWS, THRIFT_I64))
            group.rows = thrift_integer(in);
        else if (thrift_is(field, GROUP_PLAIN_SIZE, THRIFT_I64))
            group.plain_size = thrift_integer(in);
        else if (thrift_is(field, GROUP_COLUMNS, THRIFT_LIST))
            take_extent(in, &group);
        else
            thrift_skip(in, field.type);
    }
    in->failed |= group.rows > INT64_MAX;
    return group;
}

/* Of a list of keys and values. */
static struct slice take_value_of(struct thrift *in, const char *wanted) {
    struct slice found = {0};

    for (uint64_t count = thrift_list_size(in); count; count--) {
        struct slice key = {0}, value = {0};

        thrift_each_field (field, in) {
            if (thrift_is(field, PAIR_KEY, THRIFT_BINARY))
                key = thrift_binary(in);
            else if (thrift_is(field, PAIR_VALUE, THRIFT_BINARY))
                value = thrift_binary(in);
            else
                thrift_skip(in, field.type);
        }
        found = slice_equal(key, slice_of(wanted)) ? value : found;
    }
    return found;
}

static bool take_file(struct thrift *in, struct parquet_footer *footer) {
    struct slice arrow_schema = {0};
    bool listed = false;

    thrift_each_field (field, in) {
        if (thrift_is(field, FILE_SCHEMA, THRIFT_LIST)) {
            parquet_schema_take(&footer->schema, in);
        } else if (thrift_is(field, FILE_PAIRS, THRIFT_LIST)) {
            arrow_schema = take_value_of(in, "ARROW:schema");
        } else if (thrift_is(field, FILE_ROW_GROUPS, THRIFT_LIST)) {
            for (uint64_t count = thrift_list_size(in); count && !in->failed; count--)
                vector_push(&footer->groups, take_group(in));
            listed = true;
        } else {
            thrift_skip(in, field.type);
        }
    }
    if (arrow_schema.size)
        parquet_schema_heed_arrow(&footer->schema, arrow_schema);
    return listed && !in->failed;
}

static bool read_length(int fd, const char *name, uint64_t size, size_t *length,
                        struct error *error) {
    struct {
        uint32_t length;
        char mark[4];
    } end = {0};

    if (!size)
        return error_set(error, EDAMAGED, "cannot read %s: it is empty", name);
    if (size >= sizeof end &&
        !byte_stream_read_exactly(fd, name, (char *)&end, sizeof end, size - sizeof end, error))
        return false;
    if (!memcmp(end.mark, "PARE", sizeof end.mark))
        return error_set(error, EIO, "cannot read %s: it is encrypted", name);
    if (memcmp(end.mark, "PAR1", sizeof end.mark) != 0)
        return error_set(error, EDAMAGED,
                         "%s does not end as Parquet files do: it is of another format, "
                         "unfinished or truncated",
                         name);

    *length = le32toh(end.length);
    if (*length > size - sizeof end)
        return error_set(error, EDAMAGED, "cannot read %s: its footer is damaged", name);
    return *length <= RECORD_MOST_BYTES ||
           error_set(error, EIO, "the footer of %s is over %d MiB, which is the limit", name,
                     RECORD_MOST_MIB);
}

bool parquet_footer_read(struct parquet_footer *footer, int fd, const char *name, uint64_t size,
                         struct error *error) {
    const size_t after = sizeof(uint32_t) + strlen("PAR1");
    size_t length = 0;

    *footer = (struct parquet_footer){0};
    if (!read_length(fd, name, size, &length, error) ||
        !byte_stream_read_exactly(fd, name, buffer_reserve(&footer->bytes, length), length,
                                  size - after - length, error))
        return false;

    footer->bytes.size = length;
    footer->digest = digest_of(buffer_slice(&footer->bytes));
    return take_file(&(struct thrift){buffer_slice(&footer->bytes), false}, footer) ||
           error_set(error, EDAMAGED, "cannot read %s: its footer is damaged", name);
}

void parquet_footer_release(struct parquet_footer *footer) {
    vector_release(&footer->groups);
    vector_release(&footer->schema.fields);
    buffer_release(&footer->bytes);
}
