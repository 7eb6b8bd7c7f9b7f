/*
 * A Parquet file's footer, which the daemon parses, and the pages of a simple column. The input
 * serves as both. For the pages, its first two bytes choose the column's type and compression.
 */
#include <sys/mman.h>

#include "../without_python.h"
#include "base/file.h"
#include "reader/parquet/simple_column.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_footer(int fd, size_t size) {
    const char end[] = {(char)size, (char)(size >> 8), (char)(size >> 16), 0, 'P', 'A', 'R', '1'};
    struct parquet_footer footer;
    struct chunk_list chunks = {0};
    struct error error;

    if (!file_write_at(fd, end, sizeof end, size))
        abort();
    parquet_footer_read(&footer, fd, "input", size + sizeof end, &error);
    if (footer.groups.count > size || footer.schema.fields.count > size)
        abort();
    vector_each (group, &footer.groups)
        parquet_group_chunks(group, &chunks);

    vector_release(&chunks.all);
    parquet_footer_release(&footer);
}

static void check_values(const struct column *column, struct arena *arena) {
    for (size_t row = 0; row < column->chunk->rows; row++) {
        uint64_t code = column_code(column, row);
        struct value value;

        if (code >= column->domain + column->odd_count)
            abort();
        column_decode(column, &code, 1, &value, 1, arena);
        if (value.kind == VALUE_STR || value.kind == VALUE_BYTES)
            digest_of(value_slice(value));
    }
}

static void read_pages(int fd, const uint8_t *choices, size_t size) {
    static const uint64_t codecs[] = {0, 1, 6, 7, 2};
    struct parquet_field field = {.type = 1 + choices[0] % (PARQUET_TYPES - 1),
                                  .is_optional = choices[1] & 1};
    struct chunk_pages pages = {.begin = 2,
                                .size = size - 2,
                                .codec = codecs[(choices[1] >> 2) % COUNT_OF(codecs)],
                                .encodings = 1};
    struct chunk chunk = {.rows = 5};
    struct simple_column reader = {0};
    struct arena arena = {0};
    struct error error;

    simple_column_start(&reader, fd, "input", &field, &pages);
    for (uint64_t first = 0; first < 100; first += (uint64_t)chunk.rows << (choices[1] >> 1 & 1)) {
        struct column column = {.chunk = &chunk, .is_loaded = true};

        simple_column_describe(&reader, &column, &arena);
        if (!simple_column_load(&reader, first, &column, &error))
            break;
        check_values(&column, &arena);
    }
    simple_column_release(&reader);
    arena_release(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int fd = memfd_create("input", 0);

    if (!file_write_at(fd, data, size, 0))
        abort();
    read_footer(fd, size);
    parquet_schema_heed_arrow(&(struct parquet_schema){0}, (struct slice){(char *)data, size});
    if (size > 2)
        read_pages(fd, data, size);
    file_close(&fd);
    return 0;
}
