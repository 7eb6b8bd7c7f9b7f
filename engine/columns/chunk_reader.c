#include "columns/chunk_reader.h"

#include "base/wire.h"
#include "columns/chunk_format.h"
#include "record/codec.h"
#include "record/scalar.h"

struct payload {
    uint64_t offset, size;
    struct digest digest;
};

static bool fail_damaged(struct error *error) {
    return error_set(error, EIO, "a stored column is damaged");
}

uint64_t chunk_size(struct slice bytes) {
    struct chunk_head head;

    if (bytes.size < sizeof head)
        return 0;
    memcpy(&head, bytes.data, sizeof head);
    return sizeof head + head.directory_size + MIN(head.payload_size, UINT64_MAX / 2);
}

/* Takes so many items off the front, or gives NULL. */
static const void *take(struct slice *rest, uint64_t count, size_t size) {
    const char *items = rest->data;

    if (!items || count > rest->size / size) {
        *rest = (struct slice){0};
        return NULL;
    }
    *rest = slice_after(*rest, count * size);
    return items;
}

static bool take_entries(struct slice *rest, struct entries_of_bytes *entries, size_t count) {
    const uint32_t *offsets = entries->offsets;
    unsigned descents = 0;

    if (!offsets)
        return false;
    for (size_t i = 0; i < count; i++)
        descents |= offsets[i] > offsets[i + 1];
    entries->bytes = take(rest, offsets[count], 1);
    return entries->bytes && !descents;
}

/* The compiler makes vectors of a loop of a fixed length. */
#define FIND_GREATEST(type)                                                                        \
    static uint64_t greatest_##type(const type *codes, size_t count) {                             \
        type greatest[64] = {0};                                                                   \
        size_t done = 0;                                                                           \
                                                                                                   \
        for (; done + COUNT_OF(greatest) <= count; done += COUNT_OF(greatest))                     \
            for (size_t i = 0; i < COUNT_OF(greatest); i++)                                        \
                greatest[i] = MAX(greatest[i], codes[done + i]);                                   \
        for (; done < count; done++)                                                               \
            greatest[0] = MAX(greatest[0], codes[done]);                                           \
        for (size_t i = 1; i < COUNT_OF(greatest); i++)                                            \
            greatest[0] = MAX(greatest[0], greatest[i]);                                           \
        return greatest[0];                                                                        \
    }
FIND_GREATEST(uint8_t)
FIND_GREATEST(uint16_t)
FIND_GREATEST(uint32_t)
FIND_GREATEST(uint64_t)

static uint64_t greatest_code(const struct column *column) {
    size_t rows = column->chunk->rows;

    switch (column->width) {
    case 0:
        return 0;
    case 1:
        return greatest_uint8_t(column->codes, rows);
    case 2:
        return greatest_uint16_t(column->codes, rows);
    case 4:
        return greatest_uint32_t(column->codes, rows);
    default:
        return greatest_uint64_t(column->codes, rows);
    }
}

static bool can_hold(struct value model, int64_t integer) {
    model.integer = integer;
    if (model.kind == VALUE_BOOL)
        return (uint64_t)integer <= 1;
    return !value_has(model, KIND_PACKED) || scalar_is_valid(model);
}

static bool has_sound_table(const struct column *column) {
    for (size_t code = 0; column->coding == CODING_TABLE && code < column->domain; code++)
        if (!can_hold(column->model, column->table[code]))
            return false;
    return true;
}

static bool divide_payload(struct column *column, struct slice rest) {
    size_t text_count = column->coding == CODING_TEXTS ? column->domain : 0;

    if (column->coding == CODING_TABLE)
        column->table = take(&rest, column->domain, sizeof *column->table);
    column->codes = take(&rest, padded_size_of_codes(column->chunk->rows, column->width), 1);
    column->texts.offsets = take(&rest, text_count + 1, sizeof(uint32_t));
    column->odd.offsets = take(&rest, column->odd_count + 1, sizeof(uint32_t));
    return take_entries(&rest, &column->texts, text_count) &&
           take_entries(&rest, &column->odd, column->odd_count) && has_sound_table(column) &&
           greatest_code(column) < column->domain + column->odd_count;
}

static bool load(struct column *column, struct error *error) {
    struct chunk_reader *reader = CONTAINER_OF(column->chunk, struct chunk_reader, chunk);
    const struct payload *payload = &reader->payloads[column->number];

    if (reader->used_buffers == reader->buffers.count)
        vector_push(&reader->buffers, (struct buffer){0});

    char *bytes = buffer_reserve(&reader->buffers.items[reader->used_buffers++], payload->size);
    struct slice whole = {bytes, payload->size};
    if (!blob_read(reader->blob, payload->offset, bytes, payload->size, error))
        return false;
    return (digest_equal(digest_of(whole), payload->digest) && divide_payload(column, whole)) ||
           fail_damaged(error);
}

static struct value take_value(struct wire *in, struct arena *arena) {
    struct slice bytes = wire_bytes(in);
    struct value value = {0};

    in->failed |= !codec_decode(&bytes, arena, &value);
    return in->failed ? (struct value){0} : value;
}

static bool has_sound_integers(const struct column *column) {
    int64_t last;

    return !column->domain ||
           (column->domain - 1 <= UINT64_MAX / MAX(column->scale, 1) &&
            !__builtin_add_overflow(column->base, (column->domain - 1) * column->scale, &last) &&
            can_hold(column->model, column->base) && can_hold(column->model, last) &&
            (column->model.kind != VALUE_DECIMAL || (column->base < 0) == (last < 0)));
}

static bool is_sound(const struct column *column) {
    struct value model = column->model;
    bool is_listed = column->domain <= CHUNK_MOST_ROWS;

    if ((column->width & (column->width - 1)) || column->domain > UINT64_MAX - CHUNK_MOST_ROWS - 1)
        return false;
    if (column->coding == CODING_FIELDS)
        return has_items(model) && model.size == column->field_count && model.size &&
               (model.kind == VALUE_DICT ? is_listed : column->domain <= 1);
    if (column->field_count)
        return false;
    if (column->coding == CODING_TEXTS)
        return value_has(model, KIND_TEXT) && is_listed;
    if (column->coding == CODING_DECIMALS)
        return model.kind == VALUE_FLOAT;
    return is_inline(model) &&
           (column->coding == CODING_TABLE ? is_listed : has_sound_integers(column));
}

static void take_keys(struct column *column, struct wire *in, struct arena *arena) {
    struct value *keys = arena_allocate(arena, column->field_count * sizeof *keys);

    for (size_t i = 0; i < column->field_count; i++) {
        keys[i] = column->model.items[2 * i];
        in->failed |= keys[i].kind != VALUE_STR;
    }
    column->keys = keys;
}

static void take_layouts(struct column *column, struct wire *in, struct arena *arena) {
    uint32_t *offsets = arena_allocate(arena, (column->domain + 1) * sizeof *offsets);
    struct buffer bytes = {0};

    offsets[0] = 0;
    for (size_t code = 0; code < column->domain && !in->failed; code++) {
        struct slice layout = wire_bytes(in);

        in->failed |= !layout.size || layout.size > column->field_count;
        for (size_t i = 0; i < layout.size; i++)
            in->failed |= (unsigned char)layout.data[i] >= column->field_count;
        buffer_append(&bytes, layout.data, layout.size);
        offsets[code + 1] = (uint32_t)bytes.size;
    }
    column->layouts = (struct entries_of_bytes){offsets, arena_copy(arena, bytes.data, bytes.size)};
    buffer_release(&bytes);
}

static void take_column(struct column *column, struct payload *payload, struct wire *in,
                        struct arena *arena) {
    column->coding = wire_below(in, CODING_COUNT);
    column->domain = wire_number(in);
    column->odd_count = (uint32_t)wire_below(in, CHUNK_MOST_ROWS + 1);
    column->width = (unsigned)wire_below(in, sizeof(uint64_t) + 1);
    column->base = (int64_t)wire_number(in);
    column->scale = wire_number(in);
    column->places = (unsigned)wire_below(in, COLUMN_MOST_PLACES + 1);
    column->field_count = (uint32_t)wire_below(in, COLUMN_MOST_FIELDS + 1);
    payload->size = wire_number(in);
    payload->digest = wire_digest(in);
    column->model = take_value(in, arena);
    column->least = take_value(in, arena);
    column->greatest = take_value(in, arena);

    in->failed |= !is_sound(column) || !is_scalar(column->least) || !is_scalar(column->greatest);
    if (!in->failed && column->model.kind == VALUE_DICT) {
        take_keys(column, in, arena);
        take_layouts(column, in, arena);
    }
}

static size_t depth_of(const struct column *column) {
    return column->parent ? 1 + depth_of(column->parent) : 0;
}

/* The payloads must lie between the two offsets. */
static bool take_directory(struct chunk_reader *reader, struct wire in, uint64_t offset,
                           uint64_t end) {
    struct chunk *chunk = &reader->chunk;

    chunk->rows = (uint32_t)wire_below(&in, CHUNK_MOST_ROWS + 1);
    chunk->column_count = (uint32_t)wire_count(&in);

    size_t placed = 1 + wire_below(&in, 2), count = chunk->column_count;
    chunk->columns = arena_allocate(&reader->arena, count * sizeof *chunk->columns);
    memset(chunk->columns, 0, count * sizeof *chunk->columns);
    chunk->origins = placed > 1 ? &chunk->columns[1] : NULL;
    reader->payloads = arena_allocate(&reader->arena, count * sizeof *reader->payloads);

    for (uint32_t number = 0; number < MIN(placed, count); number++) {
        struct column *column = &chunk->columns[number];
        struct payload *payload = &reader->payloads[number];

        column->chunk = chunk;
        column->number = number;
        take_column(column, payload, &in, &reader->arena);
        if (in.failed || payload->size > end - offset || placed + column->field_count > count ||
            depth_of(column) > CHUNK_MOST_DEPTH)
            return false;

        payload->offset = offset;
        offset += payload->size;
        column->fields = chunk->columns + placed;
        for (size_t i = 0; i < column->field_count; i++)
            chunk->columns[placed++].parent = column;
    }
    return !in.failed && placed == count && chunk->rows && offset == end;
}

struct chunk *chunk_reader_open(struct chunk_reader *reader, const struct blob *blob,
                                uint64_t *offset, struct error *error) {
    struct chunk_head head;

    arena_reset(&reader->arena);
    reader->blob = blob;
    reader->used_buffers = 0;
    reader->chunk.load = load;
    reader->chunk.failed = reader->chunk.is_skipped = false;
    if (!blob_read(blob, *offset, &head, sizeof head, error))
        return NULL;

    uint64_t start = *offset + sizeof head;
    uint64_t size = chunk_size((struct slice){(const char *)&head, sizeof head});
    if (size > blob_size(blob) - *offset) {
        fail_damaged(error);
        return NULL;
    }
    *offset += size;

    char *bytes = arena_allocate(&reader->arena, head.directory_size);
    struct slice directory = {bytes, head.directory_size};
    if (!blob_read(blob, start, bytes, directory.size, error))
        return NULL;
    if (digest_equal(digest_of(directory), head.directory_digest) &&
        take_directory(reader, wire_over(directory), start + directory.size, *offset))
        return &reader->chunk;
    fail_damaged(error);
    return NULL;
}

void chunk_reader_release(struct chunk_reader *reader) {
    arena_release(&reader->arena);
    vector_each (buffer, &reader->buffers)
        buffer_release(buffer);
    vector_release(&reader->buffers);
}
