#include "reader/parquet/parquet_records.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "format/calendar.h"
#include "reader/diagnostic.h"
#include "reader/parquet/parquet_footer.h"
#include "reader/text/simd_lines.h"
#include "reader/text/utf8_repair.h"
#include "record/column.h"
#include "record/cpython.h"

enum {
    BATCH_CELLS = 2048
};

/* What rddfs.tables.parquet gives each time. */
enum {
    CHUNK_ROWS,
    CHUNK_COLUMN,
    CHUNK_WARNING /* or None */
};

struct parquet_records {
    struct stream stream;
    const struct split *split;
    int fd;
    struct reading *reading;
    struct object *next_chunk; /* NULL until the first use */

    struct arena chunk_arena;
    struct value table; /* the chunk in hand, as one column */
    size_t rows, position;
    uint64_t given;

    struct arena arena; /* the batch's */
    struct value records[BATCH_RECORDS];
    uint64_t origins[BATCH_RECORDS];
};

/* Where cells go: every `stride`th value from `out` on. */
struct cells {
    struct value *out;
    size_t stride;
    size_t first, count; /* in the column */
};

static inline bool bit_at(const char *bits, size_t index) {
    return bits[index / 8] >> index % 8 & 1;
}

static inline int64_t signed_at(const void *data, size_t width, size_t index) {
    switch (width) {
    case 8:
        return ((const int64_t *)data)[index];
    case 4:
        return ((const int32_t *)data)[index];
    case 2:
        return ((const int16_t *)data)[index];
    default:
        return ((const int8_t *)data)[index]; /* NOLINT(bugprone-signed-char-misuse,cert-str34-c) */
    }
}

static void fill_numbers(const struct value *column, struct cells cells) {
    enum column_kind kind = column[COLUMN_KIND].integer;
    size_t width = (size_t)column[COLUMN_WIDTH].integer;
    const void *data = column[COLUMN_DATA].text;
    int64_t mask = kind == COLUMN_UNSIGNED ? ((int64_t)1 << 8 * width) - 1 : -1;

    for (size_t i = cells.first; i < cells.first + cells.count; i++, cells.out += cells.stride) {
        if (kind != COLUMN_FLOAT)
            *cells.out = value_int(signed_at(data, width, i) & mask);
        else if (width == sizeof(double))
            *cells.out = value_float(((const double *)data)[i]);
        else
            *cells.out = value_float(((const float *)data)[i]);
    }
}

static bool is_null(const struct value *column, size_t index) {
    return column[COLUMN_VALIDITY].size && !bit_at(column[COLUMN_VALIDITY].text, index);
}

static bool fill_times(const struct value *column, struct cells cells) {
    enum column_kind kind = column[COLUMN_KIND].integer;
    size_t width = (size_t)column[COLUMN_WIDTH].integer;
    int64_t unit = kind == COLUMN_DATE ? 1 : DAY_MICROSECONDS, epoch = EPOCH_ORDINAL * unit;

    for (size_t i = cells.first; i < cells.first + cells.count; i++, cells.out += cells.stride) {
        int64_t time = is_null(column, i) ? 0 : signed_at(column[COLUMN_DATA].text, width, i);

        if (kind == COLUMN_DURATION)
            *cells.out = value_timedelta(time);
        else if (time < unit - epoch || time >= (LAST_ORDINAL + 1) * unit - epoch)
            return false;
        else if (kind == COLUMN_DATE)
            *cells.out = value_date(epoch + time);
        else
            *cells.out =
                value_datetime(epoch + time, 0, kind == COLUMN_UTC_TIMESTAMP ? DATETIME_AWARE : 0);
    }
    return true;
}

static bool fill_decimals(const struct value *column, struct cells cells) {
    struct decimal decimal = {.exponent = -(int)column[COLUMN_OFFSETS].integer};

    for (size_t i = cells.first; i < cells.first + cells.count; i++, cells.out += cells.stride) {
        __int128 number = 0;

        if (!is_null(column, i))
            memcpy(&number, column[COLUMN_DATA].text + i * sizeof number, sizeof number);
        decimal.negative = number < 0;
        decimal.coefficient = number < 0 ? -(coefficient_t)number : (coefficient_t)number;
        if (!decimal_fits(decimal))
            return false;
        *cells.out = value_decimal(decimal);
    }
    return true;
}

static bool fill_texts(const struct value *column, struct cells cells) {
    size_t width = (size_t)column[COLUMN_WIDTH].integer, last = cells.first + cells.count;
    const char *data = column[COLUMN_DATA].text, *offsets = column[COLUMN_OFFSETS].text;
    size_t start = (size_t)signed_at(offsets, width, cells.first);
    size_t size = (size_t)signed_at(offsets, width, last) - start;
    struct value text = {.kind =
                             column[COLUMN_KIND].integer == COLUMN_STR ? VALUE_STR : VALUE_BYTES};

    if (text.kind == VALUE_STR && simd_ascii_size(data + start, size) == size)
        text.flags = VALUE_ASCII;

    for (size_t i = cells.first; i < last; i++, cells.out += cells.stride) {
        text.text = data + start;
        text.size = (uint32_t)((size_t)signed_at(offsets, width, i + 1) - start);
        if (text.kind == VALUE_STR && !text.flags && utf8_valid_size(value_slice(text)) < text.size)
            return false;
        *cells.out = text;
        start += text.size;
    }
    return true;
}

static bool fill(const struct value *column, struct cells cells, struct arena *arena);

static bool fill_lists(const struct value *column, struct cells cells, struct arena *arena) {
    size_t width = (size_t)column[COLUMN_WIDTH].integer, last = cells.first + cells.count;
    const char *offsets = column[COLUMN_OFFSETS].text;
    size_t first = (size_t)signed_at(offsets, width, cells.first), start = first;
    size_t count = (size_t)signed_at(offsets, width, last) - first;
    struct value *items = arena_allocate(arena, count * sizeof *items);

    for (size_t i = cells.first; i < last; i++, cells.out += cells.stride) {
        uint32_t size = (uint32_t)((size_t)signed_at(offsets, width, i + 1) - start);

        *cells.out =
            (struct value){.kind = VALUE_LIST, .size = size, .items = items + start - first};
        start += size;
    }
    return fill(column[COLUMN_DATA].items, (struct cells){items, 1, first, count}, arena);
}

static bool fill_dicts(const struct value *column, struct cells cells, struct arena *arena) {
    struct value fields = column[COLUMN_DATA];
    struct value *items = arena_allocate(arena, cells.count * fields.size * sizeof *items);

    for (size_t i = 0; i < cells.count; i++) {
        struct value *pairs = items + i * fields.size;

        cells.out[i * cells.stride] =
            (struct value){.kind = VALUE_DICT, .size = fields.size / 2, .items = pairs};
        for (size_t key = 0; key < fields.size; key += 2)
            pairs[key] = fields.items[key];
    }

    for (size_t i = 1; i < fields.size; i += 2)
        if (!fill(fields.items[i].items,
                  (struct cells){items + i, fields.size, cells.first, cells.count}, arena))
            return false;
    return true;
}

/* Fails only for a cell that its Python type cannot hold. */
static bool fill(const struct value *column, struct cells cells, struct arena *arena) {
    struct value data = column[COLUMN_DATA], validity = column[COLUMN_VALIDITY];
    enum column_kind kind = column[COLUMN_KIND].integer;
    bool good = true;

    if (!cells.count)
        return true;

    if (kind == COLUMN_INT || kind == COLUMN_UNSIGNED || kind == COLUMN_FLOAT)
        fill_numbers(column, cells);
    else if (kind == COLUMN_STR || kind == COLUMN_BYTES)
        good = fill_texts(column, cells);
    else if (kind >= COLUMN_DATE)
        good = (kind == COLUMN_DECIMAL ? fill_decimals : fill_times)(column, cells);
    else if (kind == COLUMN_LIST || kind == COLUMN_STRUCT)
        good = (kind == COLUMN_LIST ? fill_lists : fill_dicts)(column, cells, arena);
    else
        for (size_t i = 0; i < cells.count; i++)
            cells.out[i * cells.stride] = kind == COLUMN_BOOL
                                              ? value_bool(bit_at(data.text, cells.first + i))
                                          : kind == COLUMN_VALUES ? data.items[cells.first + i]
                                                                  : data;

    for (size_t i = 0; validity.size && i < cells.count; i++)
        if (!bit_at(validity.text, cells.first + i))
            cells.out[i * cells.stride] = (struct value){.kind = VALUE_NONE};
    return good;
}

/* Python's lists arrive as objects. */
static bool unbox_values(struct value *column, struct arena *arena, struct error *error) {
    struct value *data = &column[COLUMN_DATA];

    switch (column[COLUMN_KIND].integer) {
    case COLUMN_VALUES:
        return cpython_unbox(data, arena, error) &&
               (data->kind == VALUE_LIST || error_set(error, EIO, "a column is nested too deeply"));
    case COLUMN_LIST:
        return unbox_values(data->items, arena, error);
    case COLUMN_STRUCT:
        for (size_t i = 1; i < data->size; i += 2)
            if (!unbox_values(data->items[i].items, arena, error))
                return false;
        return true;
    default:
        return true;
    }
}

static bool start(struct parquet_records *records, struct error *error) {
    const struct split *split = records->split;
    struct value made, arguments[] = {value_int(records->fd),
                                      value_bytes(slice_of(split->name)),
                                      value_int((int64_t)split->groups.first_group),
                                      value_int((int64_t)split->groups.groups),
                                      value_bytes(buffer_slice(&split->options.names)),
                                      value_bytes(buffer_slice(&split->groups.folders))};

    if (!cpython_call_named("rddfs.tables.parquet", "chunk_reader", arguments, COUNT_OF(arguments),
                            &records->chunk_arena, &made, error))
        return false;
    records->next_chunk = made.object;
    cpython_retain(made.object);
    return true;
}

/* The split's hash vouches for its own bytes, and this for the footer by which they were read. */
static bool check_footer(const struct parquet_records *records, struct error *error) {
    const struct split *split = records->split;
    struct parquet_footer footer = {0};
    struct stat status;
    bool same =
        fstat(records->fd, &status) == 0 &&
        parquet_footer_read(&footer, records->fd, split->name, (uint64_t)status.st_size, error) &&
        digest_equal(footer.digest, split->groups.footer);

    parquet_footer_release(&footer);
    return same || byte_stream_stale(split->name, "overwritten", error);
}

static bool read_chunk(struct parquet_records *records, struct error *error) {
    const struct split *split = records->split;
    struct value chunk;

    arena_reset(&records->chunk_arena);
    if ((!records->next_chunk && !(check_footer(records, error) && start(records, error))) ||
        !cpython_call(records->next_chunk, NULL, 0, &records->chunk_arena, &chunk, error))
        return false;

    if (chunk.kind == VALUE_NONE) {
        task_metrics.input_bytes += split->end - split->begin;
        return reading_finish(records->reading, split, records->fd, error);
    }

    if (chunk.items[CHUNK_WARNING].kind == VALUE_STR && !records->reading->diagnostics.size)
        diagnostic_put(&(struct diagnostic){.reason = value_slice(chunk.items[CHUNK_WARNING])},
                       &records->reading->diagnostics);
    records->table = chunk.items[CHUNK_COLUMN];
    records->rows = (size_t)chunk.items[CHUNK_ROWS].integer;
    records->position = 0;
    return unbox_values(records->table.items, &records->chunk_arena, error);
}

static bool next(struct stream *stream, struct batch *batch, struct error *error) {
    struct parquet_records *records = CONTAINER_OF(stream, struct parquet_records, stream);

    *batch = (struct batch){records->records, 0, records->origins};
    arena_reset(&records->arena);
    while (records->position == records->rows && !records->reading->finished)
        if (!read_chunk(records, error))
            return false;
    if (records->reading->finished)
        return true;

    size_t width = records->table.items[COLUMN_DATA].size + 1;
    size_t most = MIN(BATCH_CELLS / width + 1, BATCH_RECORDS);
    batch->count = MIN(records->rows - records->position, most);
    if (!fill(records->table.items,
              (struct cells){records->records, 1, records->position, batch->count},
              &records->arena))
        return error_set(
            error, EIO,
            "cannot read %s: it has a string that is not UTF-8, a date outside the years 1 to "
            "9999, or a decimal past its precision; leave that out with columns=",
            records->split->name);

    for (size_t i = 0; i < batch->count; i++)
        records->origins[i] = ++records->given;
    records->position += batch->count;
    return true;
}

static void free_records(struct stream *stream) {
    struct parquet_records *records = CONTAINER_OF(stream, struct parquet_records, stream);

    arena_release(&records->arena);
    arena_release(&records->chunk_arena);
    if (records->next_chunk)
        cpython_release(records->next_chunk);
    free(records);
}

struct stream *parquet_records_stream(const struct split *split, int fd, struct reading *reading) {
    struct parquet_records *records = NEW(struct parquet_records);

    records->stream = (struct stream){next, free_records};
    records->split = split;
    records->fd = fd;
    records->reading = reading;
    return &records->stream;
}
