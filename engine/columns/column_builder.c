#include "columns/column_builder.h"

#include <math.h>

#include "base/swar.h"
#include "record/codec.h"
#include "record/cpython.h"
#include "record/shape.h"

enum {
    MOST_LAYOUTS = 250,
    MOST_SOUGHT_TEXTS = 1 << 17, /* among more, a chunk has too few repeats to look for them */
    MOST_MODELS = 2              /* after which a column takes no model of fields */
};

/* By depth. A dict with more keys than this is a table, and not a record. */
static const size_t MOST_FIELDS[CHUNK_MOST_DEPTH + 1] = {COLUMN_MOST_FIELDS, 64, 16, 8, 0};

static const struct value absent = {.kind = VALUE_PRIVATE};

struct column_builder *column_builder_new(unsigned depth) {
    struct column_builder *builder = NEW(struct column_builder);

    builder->depth = depth;
    return builder;
}

static void forget_model(struct column_builder *builder) {
    while (builder->fields.count)
        column_builder_free(vector_pop(&builder->fields));
    dictionary_clear(&builder->keys);
    builder->coding = CODING_INTEGERS;
    builder->model = (struct value){.kind = VALUE_NONE};
}

void column_builder_free(struct column_builder *builder) {
    forget_model(builder);
    vector_release(&builder->fields);
    vector_release(&builder->cells);
    dictionary_release(&builder->texts);
    dictionary_release(&builder->odd);
    dictionary_release(&builder->keys);
    free(builder);
}

static bool survives_pickling(struct value object, struct arena *arena) {
    struct value answer;
    struct error ignored;

    return cpython_call_named("rddfs.capture.closures", "survives_pickling", &object, 1, arena,
                              &answer, &ignored) &&
           answer.integer;
}

/* Whether it would come back as just what it is, which a pickle need not. */
static bool is_exact(struct value value, struct arena *arena) {
    for (size_t i = 0; i < item_count(value); i++)
        if (!is_exact(value.items[i], arena))
            return false;
    return is_scalar(value) || has_items(value) ||
           (value.kind == VALUE_OBJECT && survives_pickling(value, arena));
}

static bool add_odd(struct column_builder *builder, const struct value *value, int64_t *cell,
                    struct building *building) {
    struct buffer *encoded = &building->encoded;
    uint32_t known = builder->odd.count;

    encoded->size = 0;
    buffer_reserve(encoded, 0);
    if (!is_absent(*value) && !codec_encode(value, encoded, building->error))
        return false;
    if (encoded->size > UINT32_MAX - builder->odd.bytes.size)
        return error_set(building->error, EIO, "some records are too large to be stored");

    struct slice bytes = buffer_slice(encoded);
    *cell = FIRST_ODD + dictionary_add(&builder->odd, bytes);
    builder->misfits += !is_absent(*value) && value->kind != VALUE_NONE;
    if (builder->odd.count == known)
        return true;

    struct value copy;
    building->bytes += bytes.size;
    if (!building->is_inexact && !is_absent(*value) && !is_exact(*value, &building->arena))
        building->is_inexact =
            !codec_decode(&bytes, &building->arena, &copy) || !is_exact(copy, &building->arena);
    return true;
}

static struct column_builder *add_field(struct column_builder *builder, size_t rows,
                                        struct building *building) {
    struct column_builder *field = column_builder_new(builder->depth + 1);
    int64_t cell = 0;

    if (rows)
        add_odd(field, &absent, &cell, building);
    while (field->cells.count < rows)
        vector_push(&field->cells, cell);
    for (size_t i = 0; i < BUILDER_BATCH; i++)
        field->batch[i] = &absent;
    vector_push(&builder->fields, field);
    return field;
}

/* Inside a record, a list is usually of any length, and an enum's member is best kept whole. */
static bool has_fields(const struct column_builder *builder, struct value value) {
    if (!has_items(value) || !value.size || value.size > MOST_FIELDS[builder->depth] ||
        builder->models >= MOST_MODELS)
        return false;
    if (value.kind != VALUE_INSTANCE)
        return value.kind != VALUE_LIST || builder->depth == 0;

    const struct shape *shape = shape_of(value);
    return shape->kind != SHAPE_MEMBER && shape->kind != SHAPE_VALUE && !shape_is_struct(shape);
}

static void consider_model(struct column_builder *builder, struct value value, size_t rows,
                           struct building *building) {
    if (value_has(value, KIND_TEXT)) {
        builder->coding = CODING_TEXTS;
        builder->model = (struct value){.kind = value.kind, .text = ""};
    } else if (is_number(value)) {
        builder->model = (struct value){.kind = value.kind};
    } else if (value_has(value, KIND_PACKED)) {
        builder->model = value;
    } else if (has_fields(builder, value)) {
        builder->coding = CODING_FIELDS;
        builder->model = (struct value){
            value.kind, value.kind == VALUE_INSTANCE ? value.flags : 0, value.size, {0}};
        while (value.kind != VALUE_DICT && builder->fields.count < value.size)
            add_field(builder, rows, building);
    }
}

static bool add_numbers(struct column_builder *builder, size_t first, size_t count, int64_t *cells,
                        struct building *building) {
    struct value model = builder->model;
    bool is_packed = value_has(model, KIND_PACKED);

    for (size_t i = first; i < count; i++) {
        const struct value *value = builder->batch[i];

        if (LIKELY(value->kind == model.kind && !cell_is_odd(value->integer) &&
                   (!is_packed || (value->flags == model.flags && value->size == model.size)) &&
                   (model.kind != VALUE_FLOAT || !isnan(value->real)) &&
                   (model.kind != VALUE_DECIMAL || value->integer >= 0)))
            cells[i] = value->integer;
        else if (!add_odd(builder, value, &cells[i], building))
            return false;
    }
    return true;
}

static bool add_texts(struct column_builder *builder, size_t first, size_t count, int64_t *cells,
                      struct building *building) {
    struct dictionary *texts = &builder->texts;
    uint64_t hashes[BUILDER_BATCH] = {0};
    size_t before = texts->bytes.size, rows = (size_t)(cells - builder->cells.items);

    builder->seldom_repeats |= dictionary_seems_to_exceed(texts, rows, MOST_SOUGHT_TEXTS);
    for (size_t i = first; i < count && !builder->seldom_repeats; i++) {
        bool is_text = builder->batch[i]->kind == builder->model.kind;

        hashes[i] = is_text ? dictionary_hash(value_slice(*builder->batch[i])) : 0;
    }
    if (!builder->seldom_repeats)
        dictionary_expect(texts, hashes + first, count - first);
    for (size_t i = first; i < count; i++) {
        const struct value *value = builder->batch[i];

        if (LIKELY(value->kind == builder->model.kind &&
                   value->size <= UINT32_MAX - texts->bytes.size))
            cells[i] = builder->seldom_repeats
                           ? dictionary_append(texts, value_slice(*value))
                           : dictionary_add_hashed(texts, value_slice(*value), hashes[i]);
        else if (!add_odd(builder, value, &cells[i], building))
            return false;
    }
    building->bytes += texts->bytes.size - before;
    return true;
}

static bool has_layout(const struct column_builder *builder, struct value dict, uint32_t number) {
    struct slice layout = dictionary_entry(&builder->texts, number);

    if (layout.size != dict.size)
        return false;
    for (size_t i = 0; i < layout.size; i++) {
        const struct value *key = &dict.items[2 * i];
        struct slice known = dictionary_entry(&builder->keys, (unsigned char)layout.data[i]);

        if (key->kind != VALUE_STR || key->size != known.size ||
            !bytes_equal(key->text, known.data, known.size))
            return false;
    }
    return true;
}

/* Makes the dict's layout the latest. False if the dict is to be odd. */
static bool find_layout(struct column_builder *builder, struct value dict, size_t rows,
                        struct building *building) {
    size_t most = MOST_FIELDS[builder->depth];
    char layout[COLUMN_MOST_FIELDS + MEMORY_PADDING] = "";

    if (!dict.size || dict.size > most)
        return false;
    for (size_t i = 0; i < dict.size; i++) {
        struct value key = dict.items[2 * i];
        size_t number =
            key.kind == VALUE_STR ? dictionary_find(&builder->keys, value_slice(key)) : most;

        if (number >= most)
            return false;
        if (number == builder->fields.count) {
            dictionary_add(&builder->keys, value_slice(key));
            add_field(builder, rows, building);
        }
        layout[i] = (char)number;
    }

    struct slice whole = {layout, dict.size};
    if (dictionary_find(&builder->texts, whole) == MOST_LAYOUTS)
        return false;
    builder->latest_layout = dictionary_add(&builder->texts, whole);
    return true;
}

/* Puts the value's fields in their builders' batches. False if it is to be odd. */
static bool deal_fields(struct column_builder *builder, size_t i, int64_t *cell, size_t rows,
                        struct building *building) {
    struct value value = *builder->batch[i], model = builder->model;

    if (value.kind != model.kind)
        return false;
    if (value.kind != VALUE_DICT) {
        if (value.size != model.size ||
            (value.kind == VALUE_INSTANCE && value.flags != model.flags))
            return false;
        for (size_t field = 0; field < value.size; field++)
            builder->fields.items[field]->batch[i] = &value.items[field];
        *cell = 0;
        return true;
    }

    if (!(builder->texts.count && has_layout(builder, value, builder->latest_layout)) &&
        !find_layout(builder, value, rows, building))
        return false;

    struct slice layout = dictionary_entry(&builder->texts, builder->latest_layout);
    for (size_t key = 0; key < layout.size; key++)
        builder->fields.items[(unsigned char)layout.data[key]]->batch[i] =
            &value.items[2 * key + 1];
    *cell = builder->latest_layout;
    return true;
}

static bool add_fields(struct column_builder *builder, size_t first, size_t count, int64_t *cells,
                       struct building *building) {
    size_t rows = (size_t)(cells - builder->cells.items);

    vector_each (field, &builder->fields)
        for (size_t i = 0; i < count; i++)
            (*field)->batch[i] = &absent;
    for (size_t i = first; i < count; i++)
        if (!deal_fields(builder, i, &cells[i], rows, building) &&
            !add_odd(builder, builder->batch[i], &cells[i], building))
            return false;
    vector_each (field, &builder->fields)
        if (!column_builder_add(*field, count, building))
            return false;
    return true;
}

static bool unbox_batch(struct column_builder *builder, size_t count, struct building *building) {
    for (size_t i = 0; i < count; i++) {
        if (LIKELY(builder->batch[i]->kind != VALUE_OBJECT))
            continue;

        struct value *copy = arena_copy(&building->arena, builder->batch[i], sizeof *copy);
        if (!cpython_unbox(copy, &building->arena, building->error))
            return false;
        builder->batch[i] = copy;
    }
    return true;
}

bool column_builder_add(struct column_builder *builder, size_t count, struct building *building) {
    size_t rows = builder->cells.count, first = 0;

    ASSERT(count <= BUILDER_BATCH && rows + count <= CHUNK_MOST_ROWS);
    builder->cells.count += count;
    builder->cells.items = vector_make_room(builder->cells.items, builder->cells.count,
                                            &builder->cells.capacity, sizeof(int64_t));
    building->bytes += count * sizeof(int64_t);
    if (!unbox_batch(builder, count, building))
        return false;

    int64_t *cells = builder->cells.items + rows;
    for (; first < count && builder->model.kind == VALUE_NONE; first++) {
        consider_model(builder, *builder->batch[first], rows, building);
        if (builder->model.kind != VALUE_NONE)
            break;
        if (!add_odd(builder, builder->batch[first], &cells[first], building))
            return false;
    }

    if (builder->coding == CODING_TEXTS)
        return add_texts(builder, first, count, cells, building);
    if (builder->coding == CODING_FIELDS)
        return add_fields(builder, first, count, cells, building);
    return add_numbers(builder, first, count, cells, building);
}

static bool has_bad_model(const struct column_builder *builder) {
    return builder->model.kind != VALUE_NONE && builder->models < MOST_MODELS &&
           builder->misfits > builder->cells.count / 4 * 3;
}

bool column_builder_is_misled(const struct column_builder *builder) {
    vector_each (field, &builder->fields)
        if (column_builder_is_misled(*field))
            return true;
    return has_bad_model(builder);
}

void column_builder_clear(struct column_builder *builder, bool start_afresh) {
    if (start_afresh || has_bad_model(builder)) {
        builder->models = start_afresh ? 0 : builder->models + 1;
        forget_model(builder);
    }
    vector_each (field, &builder->fields)
        column_builder_clear(*field, false);
    builder->cells.count = builder->misfits = 0;
    builder->seldom_repeats = false;
    dictionary_clear(&builder->texts);
    dictionary_clear(&builder->odd);
}
