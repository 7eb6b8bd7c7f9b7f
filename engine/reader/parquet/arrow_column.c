/* pyarrow's buffers become values, with no Python object for each cell, and those are encoded. */
#include "reader/parquet/arrow_column.h"

#include "format/calendar.h"
#include "reader/parquet/simple_column.h"
#include "reader/text/simd_lines.h"
#include "reader/text/utf8_repair.h"
#include "record/codec.h"
#include "record/column.h"
#include "record/cpython.h"

/* Where cells go: every `stride`th value from `out` on. */
struct cells {
    struct value *out;
    size_t stride;
    size_t first, count; /* in the column */
    struct error *error;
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
            return cell_fail_time(time, cells.error);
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
            return error_set(cells.error, EIO, "a decimal has more digits than its type allows");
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
            return cell_fail_text(cells.error);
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
    return fill(column[COLUMN_DATA].items, (struct cells){items, 1, first, count, cells.error},
                arena);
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
                  (struct cells){items + i, fields.size, cells.first, cells.count, cells.error},
                  arena))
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

struct object *arrow_column_open(int fd, struct error *error) {
    struct arena arena = {0};
    struct value argument = value_int(fd), made;
    bool opened = cpython_call_named("rddfs.tables.parquet", "column_reader", &argument, 1, &arena,
                                     &made, error);

    if (opened)
        cpython_retain(made.object);
    arena_release(&arena);
    return opened ? made.object : NULL;
}

static bool encode_cells(struct arrow_column *self, const struct value *cells, size_t rows,
                         struct error *error) {
    struct arena arena = {0};
    struct value values[BATCH_RECORDS];
    uint32_t *codes = (uint32_t *)buffer_reserve(&self->codes, rows * sizeof *codes);
    uint32_t *offsets = (uint32_t *)buffer_reserve(&self->offsets, (rows + 1) * sizeof *offsets);
    bool good = true;

    self->bytes.size = offsets[0] = 0;
    for (size_t row = 0; good && row < rows; row++) {
        if (row % BATCH_RECORDS == 0) {
            arena_reset(&arena);
            good =
                fill(cells, (struct cells){values, 1, row, MIN(rows - row, BATCH_RECORDS), error},
                     &arena);
        }
        good = good && codec_encode(&values[row % BATCH_RECORDS], &self->bytes, error);
        codes[row] = (uint32_t)row;
        offsets[row + 1] = (uint32_t)self->bytes.size;
    }
    arena_release(&arena);
    return good &&
           (self->bytes.size <= UINT32_MAX ||
            error_set(error, EIO, "neighbouring values take over 4 GiB, which is the limit"));
}

bool arrow_column_load(struct arrow_column *self, struct object *file, struct slice name,
                       uint64_t group, uint64_t first, struct column *column, struct error *error) {
    uint32_t rows = column->chunk->rows;
    struct arena arena = {0};
    struct value read, arguments[] = {value_bytes(name), value_int((int64_t)group),
                                      value_int((int64_t)first), value_int(rows)};
    bool good = cpython_call(file, arguments, COUNT_OF(arguments), &arena, &read, error) &&
                unbox_values(read.items[0].items, &arena, error) &&
                encode_cells(self, read.items[0].items, rows, error);

    if (good) {
        self->has_lost_digits |= read.items[1].integer;
        column->odd_count = rows;
        column->width = sizeof(uint32_t);
        column->codes = self->codes.data;
        column->odd = (struct entries_of_bytes){(uint32_t *)self->offsets.data, self->bytes.data};
    }
    arena_release(&arena);
    return good;
}

void arrow_column_release(struct arrow_column *self) {
    buffer_release(&self->codes);
    buffer_release(&self->offsets);
    buffer_release(&self->bytes);
}
