/* From a column's codes to values and records. */
#include "columns/chunk.h"

#include "record/codec.h"
#include "record/shape.h"

static const double POWERS_OF_TEN[COLUMN_MOST_PLACES + 1] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};

bool column_load(struct column *column) {
    struct chunk *chunk = column->chunk;

    if (!column->is_loaded && !chunk->failed) {
        column->is_loaded = chunk->load(column, &chunk->failure);
        chunk->failed = !column->is_loaded;
    }
    return !chunk->failed;
}

struct value column_damaged(const struct column *column) {
    column->chunk->failed = true;
    error_format(&column->chunk->failure, EIO, "a stored column is damaged");
    return (struct value){.kind = VALUE_NONE};
}

void column_codes(const struct column *column, const uint32_t *rows, size_t count, uint64_t *out) {
    ASSERT(column->is_loaded);
    if (!column->width)
        memset(out, 0, count * sizeof *out);
    WITH_CODES(column, for (size_t i = 0; i < count; i++) out[i] = codes[rows[i]])
}

static struct value decode_odd(const struct column *column, uint64_t code, struct arena *arena) {
    ASSERT(code >= column->domain && code - column->domain < column->odd_count);

    struct slice bytes = entry_at(column->odd, code - column->domain);
    struct value value = ABSENT;
    return !bytes.size || codec_decode(&bytes, arena, &value) ? value : column_damaged(column);
}

static inline __attribute__((always_inline)) void
decode_as(enum coding coding, const struct column *column, const uint64_t *codes, size_t count,
          struct value *values, size_t stride, struct arena *arena) {
    /* Copies, which no store can alias. */
    const struct value model = column->model;
    const struct entries_of_bytes texts = column->texts;
    const int64_t *table = column->table;
    const uint64_t domain = column->domain, base = (uint64_t)column->base, scale = column->scale;
    const double divisor = POWERS_OF_TEN[column->places];

    for (size_t i = 0; i < count; i++, values += stride) {
        uint64_t code = codes[i];

        if (UNLIKELY(code >= domain)) {
            *values = decode_odd(column, code, arena);
        } else if (coding == CODING_TEXTS) {
            struct slice text = entry_at(texts, code);

            __builtin_prefetch(text.data);
            value_store(values, (struct value){model.kind, model.flags, (uint32_t)text.size,
                                               .text = text.data});
        } else {
            int64_t integer = coding == CODING_TABLE ? table[code] : (int64_t)(base + code * scale);

            if (coding == CODING_DECIMALS)
                integer = value_float((double)integer / divisor).integer;
            value_store(values, (struct value){model.kind, model.flags, model.size, {integer}});
        }
    }
}

void column_decode(const struct column *column, const uint64_t *codes, size_t count,
                   struct value *values, size_t stride, struct arena *arena) {
    ASSERT(column->is_loaded);
    if (column->coding == CODING_TEXTS)
        decode_as(CODING_TEXTS, column, codes, count, values, stride, arena);
    else if (column->coding == CODING_TABLE)
        decode_as(CODING_TABLE, column, codes, count, values, stride, arena);
    else if (column->coding == CODING_DECIMALS)
        decode_as(CODING_DECIMALS, column, codes, count, values, stride, arena);
    else
        decode_as(CODING_INTEGERS, column, codes, count, values, stride, arena);
}

void column_integers(const struct column *column, const uint32_t *rows, size_t count,
                     int64_t *integers) {
    const int64_t *table = column->table;
    const uint64_t base = (uint64_t)column->base, scale = column->scale;
    const double divisor = POWERS_OF_TEN[column->places];

    column_codes(column, rows, count, (uint64_t *)integers);
    for (size_t i = 0; column->coding == CODING_TABLE && i < count; i++)
        integers[i] = table[integers[i]];
    for (size_t i = 0; column->coding != CODING_TABLE && i < count; i++)
        integers[i] = (int64_t)(base + (uint64_t)integers[i] * scale);
    for (size_t i = 0; column->coding == CODING_DECIMALS && i < count; i++)
        integers[i] = value_float((double)integers[i] / divisor).integer;
}

struct slice column_layout(const struct column *column, uint64_t code) {
    static unsigned char in_order[COLUMN_MOST_FIELDS];

    ASSERT(column->coding == CODING_FIELDS && code < column->domain);
    if (column->model.kind == VALUE_DICT)
        return entry_at(column->layouts, code);
    for (size_t i = in_order[1] ? COLUMN_MOST_FIELDS : 0; i < COLUMN_MOST_FIELDS; i++)
        in_order[i] = (unsigned char)i;
    return (struct slice){(const char *)in_order, column->field_count};
}

struct value column_frame(const struct column *column, struct slice layout, struct arena *arena) {
    struct value frame = column->model;

    frame.size = (uint32_t)layout.size;
    frame.items = arena_allocate(arena, item_count(frame) * sizeof frame);
    for (size_t i = 0; frame.kind == VALUE_DICT && i < layout.size; i++)
        frame.items[2 * i] = column->keys[(unsigned char)layout.data[i]];
    return frame;
}

/* Makes the values of rows that all have one layout, end to end, a field at a time. */
static struct value get_alike(struct column *column, struct slice layout, const uint32_t *rows,
                              size_t count, struct arena *arena) {
    struct value first = column->model;

    first.size = (uint32_t)layout.size;

    size_t width = item_count(first);
    first.items = arena_allocate(arena, count * width * sizeof first);
    for (size_t i = 0; i < layout.size; i++) {
        size_t number = (unsigned char)layout.data[i];
        struct column *field = &column->fields[number];
        struct value *items = column_item(first, i);

        for (size_t row = 0; first.kind == VALUE_DICT && row < count; row++)
            (items - 1)[row * width] = column->keys[number];
        column_get(field, rows, count, items, width, arena);
        for (size_t row = 0; field->odd_count && row < count; row++)
            if (is_absent(items[row * width]))
                items[row * width] = column_damaged(column);
    }
    return first;
}

static void get_fields(struct column *column, const uint32_t *rows, uint64_t *codes, size_t count,
                       struct value *values, size_t stride, struct arena *arena) {
    const uint64_t done = UINT64_MAX;
    uint32_t alike[BATCH_RECORDS];
    uint16_t places[BATCH_RECORDS];

    for (size_t i = 0; i < count; i++) {
        uint64_t code = codes[i];
        size_t found = 0;

        if (code >= column->domain) {
            if (code != done)
                values[i * stride] = decode_odd(column, code, arena);
            continue;
        }
        for (size_t other = i; other < count; other++) {
            bool is_alike = codes[other] == code;

            alike[found] = rows[other];
            places[found] = (uint16_t)other;
            found += is_alike;
            codes[other] = is_alike ? done : codes[other];
        }

        struct value value = get_alike(column, column_layout(column, code), alike, found, arena);
        for (size_t each = 0, width = item_count(value); each < found; each++, value.items += width)
            value_store(&values[places[each] * stride], value);
    }
}

void column_get(struct column *column, const uint32_t *rows, size_t count, struct value *values,
                size_t stride, struct arena *arena) {
    uint64_t codes[BATCH_RECORDS];

    ASSERT(count <= BATCH_RECORDS);
    if (!column_load(column)) {
        for (size_t i = 0; i < count; i++)
            values[i * stride] = (struct value){.kind = VALUE_NONE};
        return;
    }

    column_codes(column, rows, count, codes);
    if (column->coding == CODING_FIELDS)
        get_fields(column, rows, codes, count, values, stride, arena);
    else
        column_decode(column, codes, count, values, stride, arena);
}

void chunk_get(struct chunk *chunk, const uint32_t *rows, size_t count, struct value *records,
               struct arena *arena) {
    column_get(chunk->columns, rows, count, records, 1, arena);
    for (size_t i = 0; chunk->columns->odd_count && i < count; i++)
        if (is_absent(records[i]))
            records[i] = column_damaged(chunk->columns);
}

static void column_describe(const struct column *column, struct buffer *out) {
    const struct column *parent = column->parent;

    if (!parent)
        return;
    column_describe(parent, out);

    size_t place = (size_t)(column - parent->fields);
    const struct value *names =
        parent->model.kind == VALUE_INSTANCE ? shape_of(parent->model)->names : parent->keys;
    if (!names) {
        buffer_format(out, "[%zu]", place);
        return;
    }
    if (parent->parent)
        buffer_append_byte(out, '.');
    buffer_append_escaped(out, value_slice(names[place]));
}

void chunk_list_loaded(const struct chunk *chunk, struct buffer *out) {
    for (uint32_t i = 0; i < chunk->column_count; i++) {
        const struct column *column = &chunk->columns[i];

        if (column->is_loaded && column->parent && column->coding != CODING_FIELDS) {
            column_describe(column, out);
            buffer_append_byte(out, '\n');
        }
    }
}
