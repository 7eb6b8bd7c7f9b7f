#include "exec/column_chunks.h"

#include <stdio.h>

#include "base/map.h"
#include "base/vector.h"
#include "exec/render_record.h"
#include "format/calendar.h"
#include "record/codec.h"
#include "record/column.h"

enum {
    CHUNK_BYTES = 2 << 20,
    MOST_COLUMNS = 10 * 1000,
    CHUNK_HEAD = 2,
    AWARE_DATETIME = VALUE_PRIVATE, /* a kind of its own here */
    MOST_PLACES = 10 /* so that 28 digits, with as many zeros added, stay within Arrow's 38 */
};

struct column {
    struct value name;
    bool is_kept;               /* otherwise all of its cells are None */
    VECTOR(struct value) cells; /* as far as the last that was given */
    uint32_t kinds;             /* a bit for each enum value_kind among them */
    size_t text_size;
    int least_exponent, greatest_exponent; /* of its Decimals, and of an integer */
};

struct column_chunks {
    struct stream stream;
    struct stream *input;
    struct function *keeps; /* or NULL */
    struct batch batch;     /* the input's, of which some records are left */
    size_t taken;
    bool ended;
    struct arena record_arena;
    struct buffer encoded;

    /* The chunk in hand. */
    struct arena arena;
    size_t rows, bytes, kept_count;
    enum naming naming;
    VECTOR(struct column *) columns;
    struct map by_name;
    struct value chunk;
};

static struct value copy_text(struct value text, struct arena *arena) {
    text.text = arena_copy(arena, text.text, text.size);
    return text;
}

static struct column *find_column(struct column_chunks *chunks, size_t position, struct slice name,
                                  struct error *error) {
    if (position < chunks->columns.count &&
        slice_equal(name, value_slice(chunks->columns.items[position]->name)))
        return chunks->columns.items[position];

    struct column *column = map_get(&chunks->by_name, digest_of(name));
    if (!column) {
        column = NEW(struct column);
        column->name = copy_text(value_str(name.data, name.size, 0), &chunks->arena);
        map_put(&chunks->by_name, digest_of(name), column);
        vector_push(&chunks->columns, column);

        struct value answer = value_bool(true);
        if (chunks->keeps &&
            !function_call(chunks->keeps, &column->name, 1, &chunks->arena, &answer, error))
            return NULL;
        column->is_kept = answer.integer;
        chunks->kept_count += column->is_kept;
    }
    return column;
}

/* Makes a cell outlive its batch. */
static bool keep(struct column_chunks *chunks, struct value *cell, struct error *error) {
    if (cell->kind == VALUE_STR || cell->kind == VALUE_BYTES) {
        *cell = copy_text(*cell, &chunks->arena);
        chunks->bytes += cell->size;
    } else if (!is_scalar(*cell)) {
        chunks->encoded.size = 0;
        if (!codec_encode(cell, &chunks->encoded, error))
            return false;

        struct slice copy = {arena_copy(&chunks->arena, chunks->encoded.data, chunks->encoded.size),
                             chunks->encoded.size};
        chunks->bytes += copy.size;
        if (!codec_decode(&copy, &chunks->arena, cell))
            return error_set(error, EIO, "a value cannot be stored in a column");
    }
    return true;
}

static void pad(struct column *column, size_t rows) {
    while (column->cells.count < rows)
        vector_push(&column->cells, (struct value){.kind = VALUE_NONE});
}

static bool add_cell(struct column_chunks *chunks, size_t position, struct slice name,
                     struct value cell, struct error *error) {
    struct column *column = find_column(chunks, position, name, error);

    if (!column || !column->is_kept)
        return column;
    if (column->cells.count > chunks->rows)
        return error_set(error, EIO, "a record has two fields named '%.*s'",
                         (int)MIN(name.size, RENDER_MOST_SHOWN_NAME), name.data);
    if (chunks->columns.count > MOST_COLUMNS)
        return error_set(error, EIO, "the records have more than %d columns, which is the limit",
                         MOST_COLUMNS);
    if (!keep(chunks, &cell, error))
        return false;

    pad(column, chunks->rows);
    vector_push(&column->cells, cell);
    bool aware = cell.kind == VALUE_DATETIME && cell.flags & DATETIME_AWARE;
    column->kinds |= 1U << (aware ? AWARE_DATETIME : cell.kind);
    if (cell.kind == VALUE_DECIMAL) {
        column->least_exponent = MIN(column->least_exponent, decimal_of(cell).exponent);
        column->greatest_exponent = MAX(column->greatest_exponent, decimal_of(cell).exponent);
    }
    if (cell.kind == VALUE_STR || cell.kind == VALUE_BYTES)
        column->text_size += cell.size;
    return true;
}

static bool add_cells(struct column_chunks *chunks, struct value record, struct error *error) {
    if (chunks->naming == NAMING_VALUE)
        return add_cell(chunks, 0, slice_of("value"), record, error);

    for (size_t i = 0; i < record.size; i++) {
        char numbered[sizeof "_18446744073709551615" + MEMORY_PADDING];
        struct slice name = {numbered, 0};

        if (chunks->naming == NAMING_POSITION && i < chunks->columns.count)
            name = value_slice(chunks->columns.items[i]->name);
        else if (chunks->naming == NAMING_POSITION)
            name.size = (size_t)snprintf(numbered, sizeof numbered, "_%zu", i + 1);
        else if (!render_name_of(record.items[2 * i], &chunks->record_arena, &name, error))
            return false;

        if (!add_cell(chunks, i, name, record.items[chunks->naming == NAMING_OWN ? 2 * i + 1 : i],
                      error))
            return false;
    }
    return true;
}

/* Leaves the record if it has to start another chunk. */
static bool add_record(struct column_chunks *chunks, bool *full, struct error *error) {
    struct value record = chunks->batch.records[chunks->taken];
    struct arena *arena = &chunks->record_arena;

    if (!render_unbox(&record, arena, error) || !render_expose_columns(&record, arena, error) ||
        !render_expose_items(&record, arena, error))
        return false;

    enum naming naming = record.kind == VALUE_DICT  ? NAMING_OWN
                         : render_has_items(record) ? NAMING_POSITION
                                                    : NAMING_VALUE;
    size_t cells = chunks->rows * (chunks->kept_count + 1);
    *full = chunks->rows && (naming != chunks->naming ||
                             chunks->bytes + cells * sizeof(struct value) >= CHUNK_BYTES);
    if (*full)
        return true;

    chunks->naming = naming;
    if (!add_cells(chunks, record, error))
        return false;
    chunks->rows++;
    chunks->taken++;
    return true;
}

static char *new_bytes(struct value *value, size_t size, struct arena *arena) {
    char *bytes = arena_allocate(arena, size);

    *value = value_bytes((struct slice){bytes, size});
    return bytes;
}

static struct value pack_bits(const struct column *column, bool validity, struct arena *arena) {
    struct value packed;
    char *bits = new_bytes(&packed, (column->cells.count + 7) / 8, arena);

    memset(bits, 0, packed.size);
    for (size_t i = 0; i < column->cells.count; i++) {
        struct value cell = column->cells.items[i];

        bits[i / 8] |= (char)((cell.kind != VALUE_NONE && (validity || cell.integer)) << i % 8);
    }
    return packed;
}

/* For all that lie in a value's `integer`, as the bytes of a float do. */
static void pack_numbers(const struct column *column, int64_t zero, struct value *parts,
                         struct arena *arena) {
    int64_t *number =
        (int64_t *)new_bytes(&parts[COLUMN_DATA], column->cells.count * sizeof *number, arena);

    vector_each (cell, &column->cells)
        *number++ = cell->kind == VALUE_NONE ? 0 : cell->integer - zero;
    parts[COLUMN_WIDTH] = value_int(sizeof *number);
}

static void pack_dates(const struct column *column, struct value *parts, struct arena *arena) {
    int32_t *day =
        (int32_t *)new_bytes(&parts[COLUMN_DATA], column->cells.count * sizeof *day, arena);

    vector_each (cell, &column->cells)
        *day++ = cell->kind == VALUE_NONE ? 0 : (int32_t)(cell->integer - EPOCH_ORDINAL);
    parts[COLUMN_WIDTH] = value_int(sizeof *day);
}

static void pack_decimals(const struct column *column, struct value *parts, struct arena *arena) {
    coefficient_t number;
    char *out = new_bytes(&parts[COLUMN_DATA], column->cells.count * sizeof number, arena);

    vector_each (cell, &column->cells) {
        struct decimal decimal = decimal_of(cell->kind == VALUE_NONE ? value_int(0) : *cell);

        for (; decimal.exponent > column->least_exponent; decimal.exponent--)
            decimal.coefficient *= 10;
        number = decimal.negative ? -decimal.coefficient : decimal.coefficient;
        out = mempcpy(out, &number, sizeof number);
    }
    parts[COLUMN_WIDTH] = value_int(sizeof number);
    parts[COLUMN_OFFSETS] = value_int(-column->least_exponent);
}

static void pack_texts(const struct column *column, struct value *parts, struct arena *arena) {
    char *text = new_bytes(&parts[COLUMN_DATA], column->text_size, arena);
    int32_t *offset = (int32_t *)new_bytes(&parts[COLUMN_OFFSETS],
                                           (column->cells.count + 1) * sizeof *offset, arena);

    *offset = 0;
    vector_each (cell, &column->cells) {
        size_t size = cell->kind == VALUE_NONE ? 0 : cell->size;

        if (size)
            memcpy(text + *offset, cell->text, size);
        offset[1] = *offset + (int32_t)size;
        offset++;
    }
    parts[COLUMN_WIDTH] = value_int(sizeof *offset);
}

static enum column_kind kind_of(const struct column *column) {
    switch (column->text_size > INT32_MAX ? UINT32_MAX : column->kinds & ~(1U << VALUE_NONE)) {
    case 0:
        return COLUMN_CONSTANT;
    case 1U << VALUE_BOOL:
        return COLUMN_BOOL;
    case 1U << VALUE_INT:
        return COLUMN_INT;
    case 1U << VALUE_FLOAT:
        return COLUMN_FLOAT;
    case 1U << VALUE_DATE:
        return COLUMN_DATE;
    case 1U << VALUE_DATETIME:
        return COLUMN_TIMESTAMP;
    case 1U << AWARE_DATETIME:
        return COLUMN_UTC_TIMESTAMP;
    case 1U << VALUE_TIMEDELTA:
        return COLUMN_DURATION;
    case 1U << VALUE_DECIMAL:
        return column->greatest_exponent - column->least_exponent <= MOST_PLACES ? COLUMN_DECIMAL
                                                                                 : COLUMN_VALUES;
    case 1U << VALUE_STR:
        return COLUMN_STR;
    case 1U << VALUE_BYTES:
        return COLUMN_BYTES;
    default:
        return COLUMN_VALUES;
    }
}

static struct value pack(const struct column *column, struct arena *arena) {
    struct value packed = value_sequence(VALUE_TUPLE, COLUMN_PARTS, arena), *parts = packed.items;
    enum column_kind kind = kind_of(column);

    parts[COLUMN_KIND] = value_int(kind);
    parts[COLUMN_WIDTH] = value_int(0);
    parts[COLUMN_VALIDITY] = pack_bits(column, true, arena);
    parts[COLUMN_DATA] = (struct value){.kind = VALUE_NONE};
    new_bytes(&parts[COLUMN_OFFSETS], 0, arena);

    if (kind == COLUMN_BOOL)
        parts[COLUMN_DATA] = pack_bits(column, false, arena);
    else if (kind == COLUMN_INT || kind == COLUMN_FLOAT || kind == COLUMN_DURATION)
        pack_numbers(column, 0, parts, arena);
    else if (kind == COLUMN_TIMESTAMP || kind == COLUMN_UTC_TIMESTAMP)
        pack_numbers(column, EPOCH_ORDINAL * DAY_MICROSECONDS, parts, arena);
    else if (kind == COLUMN_DATE)
        pack_dates(column, parts, arena);
    else if (kind == COLUMN_DECIMAL)
        pack_decimals(column, parts, arena);
    else if (kind == COLUMN_STR || kind == COLUMN_BYTES)
        pack_texts(column, parts, arena);
    else if (kind == COLUMN_VALUES)
        parts[COLUMN_DATA] = (struct value){.kind = VALUE_LIST,
                                            .size = (uint32_t)column->cells.count,
                                            .items = column->cells.items};
    return packed;
}

static void finish_chunk(struct column_chunks *chunks) {
    chunks->chunk =
        value_sequence(VALUE_TUPLE, CHUNK_HEAD + 2 * chunks->columns.count, &chunks->arena);

    struct value *item = chunks->chunk.items;
    *item++ = value_int((int64_t)chunks->rows);
    *item++ = value_int(chunks->naming);
    vector_each (column, &chunks->columns) {
        pad(*column, (*column)->is_kept ? chunks->rows : 0);
        *item++ = (*column)->name;
        *item++ = pack(*column, &chunks->arena);
    }
}

static void free_column(void *item) {
    struct column *column = item;

    vector_release(&column->cells);
    free(column);
}

static bool next(struct stream *stream, struct batch *batch, struct error *error) {
    struct column_chunks *chunks = CONTAINER_OF(stream, struct column_chunks, stream);

    map_release(&chunks->by_name, free_column);
    arena_reset(&chunks->arena);
    chunks->rows = chunks->bytes = chunks->kept_count = chunks->columns.count = 0;

    for (bool full = false; !full && !chunks->ended;) {
        if (chunks->taken == chunks->batch.count) {
            arena_reset(&chunks->record_arena);
            if (!stream_next(chunks->input, &chunks->batch, error))
                return false;
            chunks->taken = 0;
            chunks->ended = !chunks->batch.count;
        } else if (!add_record(chunks, &full, error)) {
            error->origin = batch_origin(&chunks->batch, chunks->taken);
            return false;
        }
    }

    finish_chunk(chunks);
    *batch = (struct batch){&chunks->chunk, chunks->rows > 0, NULL};
    return true;
}

static void free_chunks(struct stream *stream) {
    struct column_chunks *chunks = CONTAINER_OF(stream, struct column_chunks, stream);

    map_release(&chunks->by_name, free_column);
    vector_release(&chunks->columns);
    arena_release(&chunks->arena);
    arena_release(&chunks->record_arena);
    buffer_release(&chunks->encoded);
    stream_free(chunks->input);
    free(chunks);
}

struct stream *column_chunks_stream(struct stream *input, struct function *keeps) {
    if (!input)
        return NULL;

    struct column_chunks *chunks = NEW(struct column_chunks);
    chunks->stream = (struct stream){next, free_chunks};
    chunks->input = input;
    chunks->keeps = keeps;
    return &chunks->stream;
}
