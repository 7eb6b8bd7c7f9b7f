#include "columns/column_encoder.h"

#include <math.h>

#include "base/swar.h"
#include "base/wire.h"
#include "columns/chunk_format.h"
#include "record/codec.h"

enum {
    LONGEST_BOUND = 256, /* bytes, in a least or greatest text */
    TABLE_REPEATS = 4    /* that its entries must average, for a table of numbers to pay */
};

struct range {
    int64_t least, greatest;
};

#define EACH_USUAL(cell, builder)                                                                  \
    for (int64_t *cell = (builder)->cells.items, *end = cell + (builder)->cells.count; cell < end; \
         cell++)                                                                                   \
        if (LIKELY(!cell_is_odd(*cell)))

static unsigned width_for(uint64_t codes) {
    if (codes <= 1 << 8)
        return codes > 1;
    if (codes <= 1 << 16)
        return 2;
    return codes <= UINT32_MAX ? 4 : 8;
}

static double real_in(int64_t cell) {
    return (struct value){.integer = cell}.real;
}

static struct range find_range(const struct column_builder *builder) {
    struct range range = {INT64_MAX, INT64_MIN};

    EACH_USUAL (cell, builder) {
        range.least = MIN(range.least, *cell);
        range.greatest = MAX(range.greatest, *cell);
    }
    return range;
}

static void bound_floats(struct column *column, const struct column_builder *builder) {
    double least = INFINITY, greatest = -INFINITY;

    EACH_USUAL (cell, builder) {
        least = MIN(least, real_in(*cell));
        greatest = MAX(greatest, real_in(*cell));
    }
    column->least = value_float(least);
    column->greatest = value_float(greatest);
}

/* Gives the integer that, divided by the power, is exactly the float, if there is one. */
static bool scale_exactly(double real, double power, int64_t *scaled) {
    double product = real * power;

    if (!(fabs(product) < 0x1p50))
        return false;
    *scaled = (int64_t)(product + copysign(0.5, product));
    return (double)*scaled / power == real;
}

/* Most floats were written with a few decimal places, and are integers in disguise. */
static void try_decimals(struct column *column, struct column_builder *builder) {
    double power = 1;
    unsigned places = 0;
    int64_t scaled;

    for (const int64_t *cell = builder->cells.items, *end = cell + builder->cells.count;
         cell < end;) {
        if (cell_is_odd(*cell) || scale_exactly(real_in(*cell), power, &scaled)) {
            cell++;
            continue;
        }
        if (++places > COLUMN_MOST_PLACES)
            return;
        power *= 10;
        cell = builder->cells.items;
    }

    column->coding = CODING_DECIMALS;
    column->places = places;
    EACH_USUAL (cell, builder)
        scale_exactly(real_in(*cell), power, cell);
}

static inline bool try_scale(struct column *column, struct column_builder *builder,
                             uint64_t scale) {
    EACH_USUAL (cell, builder)
        if (((uint64_t)*cell - (uint64_t)column->base) % scale)
            return false;
    EACH_USUAL (cell, builder)
        *cell = column->base + (int64_t)(((uint64_t)*cell - (uint64_t)column->base) / scale);
    column->scale = scale;
    return true;
}

/* Numbers the distinct cells, if they are few enough to make the codes narrower. */
static void try_table(struct column *column, struct column_builder *builder,
                      struct buffer *payload) {
    size_t rows = builder->cells.count;
    size_t narrower = column->domain + column->odd_count > 1 << 16 ? 1 << 16 : 1 << 8;
    size_t most = MIN(narrower - MIN(narrower, column->odd_count), rows / TABLE_REPEATS);
    struct dictionary table = {0};
    uint16_t *numbers = memory_resize(NULL, rows, sizeof *numbers);
    size_t row = 0;

    for (; row < rows && table.count <= most && !dictionary_seems_to_exceed(&table, row, most);
         row++) {
        const int64_t *cell = &builder->cells.items[row];

        if (!cell_is_odd(*cell))
            numbers[row] =
                (uint16_t)dictionary_add(&table, (struct slice){(const char *)cell, sizeof *cell});
    }

    bool pays = row == rows && table.count <= most;
    for (size_t i = 0; pays && i < table.count; i++) {
        struct value value;
        uint64_t code;

        memcpy(&code, dictionary_entry(&table, i).data, sizeof code);
        code -= (uint64_t)column->base;
        column_decode(column, &code, 1, &value, 1, NULL);
        buffer_append(payload, &value.integer, sizeof value.integer);
    }
    if (pays) {
        EACH_USUAL (cell, builder)
            *cell = numbers[cell - builder->cells.items];
        column->coding = CODING_TABLE;
        column->domain = table.count;
        column->base = 0;
    }
    dictionary_release(&table);
    free(numbers);
}

/* Leaves each usual cell as its code plus the base. */
static void code_numbers(struct column *column, struct column_builder *builder,
                         struct buffer *payload) {
    struct range range = find_range(builder);

    if (range.least > range.greatest)
        return;
    if (column->model.kind == VALUE_FLOAT) {
        bound_floats(column, builder);
        try_decimals(column, builder);
        range = find_range(builder);
    } else if (column->model.kind != VALUE_DECIMAL) {
        column->least = column->greatest = column->model;
        column->least.integer = range.least;
        column->greatest.integer = range.greatest;
    }

    /* Times are mostly whole seconds or milliseconds. */
    column->base = range.least;
    if (value_has(column->model, KIND_TIME) && !try_scale(column, builder, 1000000))
        try_scale(column, builder, 1000);

    column->domain = ((uint64_t)range.greatest - (uint64_t)range.least) / column->scale + 1;
    if (width_for(column->domain + column->odd_count) > 1)
        try_table(column, builder, payload);
}

static bool precedes(struct slice a, struct slice b) {
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));

    return order ? order < 0 : a.size < b.size;
}

static void describe_texts(struct column *column, const struct dictionary *texts) {
    static const char NOT_ASCII[MEMORY_PADDING] = "\u00e9";
    struct slice all = buffer_slice(&texts->bytes);

    /* The codec keeps the flag that says whether a model is ASCII. */
    column->model.text = NOT_ASCII;
    column->model.size = !all.size || bytes_are_ascii(all.data, all.size) ? 0 : strlen(NOT_ASCII);
    column->domain = texts->count;
    if (!texts->count)
        return;

    struct slice least = dictionary_entry(texts, 0), greatest = least;
    for (size_t i = 1; texts->bytes.data && i < texts->count; i++) {
        struct slice text = dictionary_entry(texts, i);

        least = precedes(text, least) ? text : least;
        greatest = precedes(greatest, text) ? text : greatest;
    }
    if (MAX(least.size, greatest.size) <= LONGEST_BOUND) {
        column->least = value_str(least.data, least.size, 0);
        column->greatest = value_str(greatest.data, greatest.size, 0);
        column->least.kind = column->greatest.kind = column->model.kind;
    }
}

static void describe_fields(struct column *column, const struct column_builder *builder,
                            struct arena *arena) {
    struct value *model = &column->model;

    column->field_count = model->size = (uint32_t)builder->fields.count;
    column->domain = model->kind == VALUE_DICT ? builder->texts.count : 1;
    model->items = arena_allocate(arena, item_count(*model) * sizeof *model);
    memset(model->items, 0, item_count(*model) * sizeof *model);
    for (size_t i = 0; i < builder->keys.count; i++) {
        struct slice key = dictionary_entry(&builder->keys, i);

        model->items[2 * i] = value_str(key.data, key.size, 0);
    }
}

#define PUT_CODES(type)                                                                            \
    case sizeof(type):                                                                             \
        for (size_t row = 0; row < rows; row++) {                                                  \
            type code = (type)((uint64_t)cells[row] - (cell_is_odd(cells[row]) ? odd : usual));    \
                                                                                                   \
            memcpy(codes + row * sizeof code, &code, sizeof code);                                 \
        }                                                                                          \
        break;

static void put_codes(const struct column *column, const struct column_builder *builder,
                      struct buffer *payload) {
    size_t rows = builder->cells.count, size = padded_size_of_codes(rows, column->width);
    const int64_t *cells = builder->cells.items;
    uint64_t usual = (uint64_t)column->base, odd = (uint64_t)FIRST_ODD - column->domain;
    char *codes = buffer_reserve(payload, size);

    memset(codes + rows * column->width, 0, size - rows * column->width);
    switch (column->width) {
        PUT_CODES(uint8_t)
        PUT_CODES(uint16_t)
        PUT_CODES(uint32_t)
        PUT_CODES(uint64_t)
    default:
        break;
    }
    payload->size += size;
}

static void put_offsets(const struct dictionary *entries, struct buffer *payload) {
    buffer_append(payload, entries->count ? entries->offsets.items : &(uint32_t){0},
                  (entries->count + 1) * sizeof(uint32_t));
}

static void put_value(struct value value, struct buffer *directory) {
    struct buffer encoded = {0};
    struct error never; /* it holds no object */

    codec_encode(&value, &encoded, &never);
    wire_put_bytes(directory, buffer_slice(&encoded));
    buffer_release(&encoded);
}

static void put_description(const struct column *column, const struct column_builder *builder,
                            struct slice payload, struct buffer *directory) {
    const uint64_t numbers[] = {column->coding, column->domain,         column->odd_count,
                                column->width,  (uint64_t)column->base, column->scale,
                                column->places, column->field_count,    payload.size};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        wire_put_number(directory, numbers[i]);
    wire_put_digest(directory, digest_of(payload));
    put_value(column->model, directory);
    put_value(column->least, directory);
    put_value(column->greatest, directory);
    for (size_t code = 0; column->model.kind == VALUE_DICT && code < column->domain; code++)
        wire_put_bytes(directory, dictionary_entry(&builder->texts, code));
}

void column_encode(struct column_builder *builder, struct buffer *directory,
                   struct buffer *payloads) {
    static const struct dictionary none;
    struct column column = {.coding = builder->coding,
                            .model = builder->model,
                            .odd_count = builder->odd.count,
                            .scale = 1,
                            .is_loaded = true};
    const struct dictionary *texts = column.coding == CODING_TEXTS ? &builder->texts : &none;
    size_t start = payloads->size;
    struct arena arena = {0};

    if (column.coding == CODING_TEXTS)
        describe_texts(&column, texts);
    else if (column.coding != CODING_FIELDS)
        code_numbers(&column, builder, payloads);
    else if (builder->fields.count)
        describe_fields(&column, builder, &arena);
    else /* a dict, none of whose keys is a str */
        column = (struct column){.odd_count = builder->odd.count};

    column.width = width_for(column.domain + column.odd_count);
    put_codes(&column, builder, payloads);
    put_offsets(texts, payloads);
    put_offsets(&builder->odd, payloads);
    buffer_append(payloads, texts->bytes.data, texts->bytes.size);
    buffer_append(payloads, builder->odd.bytes.data, builder->odd.bytes.size);
    put_description(&column, builder, slice_after(buffer_slice(payloads), start), directory);
    arena_release(&arena);
}
