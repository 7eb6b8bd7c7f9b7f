/* Bytes to values; encoding.h has the layout. Nothing here needs Python, or trusts its input. */
#include <stdlib.h>

#include "base/swar.h"
#include "base/varint.h"
#include "record/codec.h"
#include "record/encoding.h"
#include "record/scalar.h"
#include "record/shape.h"

/* A group has its own copy of its bytes, because Python may keep it after the batch has gone. */
struct stored_group {
    struct group group;
    size_t size;
    char bytes[];
};

struct group_reader {
    struct stream stream;
    struct group *group;
    struct slice rest;
    uint64_t unread;
    struct arena arena;
};

static bool group_reader_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct group_reader *reader = CONTAINER_OF(stream, struct group_reader, stream);
    size_t count = MIN(reader->unread, BATCH_RECORDS);

    arena_reset(&reader->arena);

    struct value *records = arena_allocate(&reader->arena, count * sizeof *records);
    for (size_t i = 0; i < count; i++)
        if (!codec_decode(&reader->rest, &reader->arena, &records[i]))
            return error_set(error, EIO, "a stored group is malformed");

    reader->unread -= count;
    *batch = (struct batch){records, count, NULL};
    return true;
}

static void group_reader_free(struct stream *stream) {
    struct group_reader *reader = CONTAINER_OF(stream, struct group_reader, stream);

    arena_release(&reader->arena);
    group_release(reader->group);
    free(reader);
}

static struct stream *stored_group_open(struct group *group) {
    struct stored_group *stored = CONTAINER_OF(group, struct stored_group, group);
    struct group_reader *reader = NEW(struct group_reader);

    group->references++;
    reader->stream = (struct stream){.next = group_reader_next, .free = group_reader_free};
    reader->group = group;
    reader->rest = (struct slice){stored->bytes, stored->size};
    reader->unread = group->count;
    return &reader->stream;
}

static void stored_group_free(struct group *group) {
    free(CONTAINER_OF(group, struct stored_group, group));
}

static void release_group(void *group) {
    group_release(group);
}

/* Each of these returns where its value ends, or NULL. */
static const char *decode(const char *at, const char *end, unsigned depth, struct arena *arena,
                          struct value *value);

static const char *take_number(const char *at, const char *end, unsigned width,
                               enum value_kind kind, struct value *value) {
    unsigned unused = 64 - 8 * width;

    if ((size_t)(end - at) < width)
        return NULL;
    *value = (struct value){.kind = kind, .integer = (int64_t)(word_at(at) << unused) >> unused};
    return at + width;
}

static const char *take_size(const char *at, const char *end, uint32_t *size) {
    uint64_t number = varint_read(&at);

    *size = (uint32_t)number;
    return at <= end && number <= UINT32_MAX ? at : NULL;
}

static const char *take_text(const char *at, const char *end, struct value *value) {
    value->text = at;
    return (size_t)(end - at) < value->size ? NULL : at + value->size;
}

static const char *take_items(const char *at, const char *end, unsigned depth, struct arena *arena,
                              struct value *value) {
    size_t count = (size_t)value->size * (value->kind == VALUE_DICT ? 2 : 1);

    if (depth >= VALUE_MOST_DEPTH || (size_t)(end - at) < count)
        return NULL;

    struct value *items = value->items = arena_allocate(arena, count * sizeof *items);
    for (size_t i = 0; at && i < count; i++)
        at = decode(at, end, depth + 1, arena, &items[i]);
    return at;
}

static const char *take_group(const char *at, const char *end, struct arena *arena,
                              struct value *value) {
    if ((size_t)(end - at) < 2 * sizeof(uint64_t))
        return NULL;

    uint64_t count = word_at(at), size = word_at(at + sizeof count);
    at += sizeof count + sizeof size;
    if (size > (size_t)(end - at) || count > size)
        return NULL;

    struct stored_group *stored = memory_resize(NULL, sizeof *stored + size + MEMORY_PADDING, 1);
    stored->group = (struct group){.references = 1,
                                   .count = count,
                                   .fits = true,
                                   .open = stored_group_open,
                                   .free = stored_group_free};
    stored->size = size;
    memcpy(stored->bytes, at, size);
    arena_defer(arena, release_group, &stored->group);
    *value = (struct value){.kind = VALUE_GROUP, .group = &stored->group};
    return at + size;
}

static const char *take_scalar(enum value_kind kind, const char *at, const char *end,
                               struct value *value) {
    uint32_t flags, size;

    at = take_size(at, end, &flags);
    at = at ? take_size(at, end, &size) : NULL;
    if (!at || at == end || flags > UINT16_MAX)
        return NULL;

    unsigned tag = (unsigned char)*at++;
    if (tag >= TAG_SMALL_INT && tag < TAG_SHORT_ASCII)
        *value = (struct value){.kind = kind, .integer = tag - TAG_SMALL_INT};
    else if (tag < TAG_INT || tag >= TAG_SHORT_TUPLE ||
             !(at = take_number(at, end, tag - TAG_INT + 1, kind, value)))
        return NULL;
    value->flags = (uint16_t)flags;
    value->size = size;
    return scalar_is_valid(*value) ? at : NULL;
}

static const char *take_instance(const char *at, const char *end, unsigned depth,
                                 struct arena *arena, struct value *value) {
    struct value description;

    at = take_size(at, end, &description.size);
    at = at ? take_text(at, end, &description) : NULL;

    const struct shape *shape = at ? shape_intern(value_slice(description)) : NULL;
    if (!shape)
        return NULL;
    *value = (struct value){
        .kind = VALUE_INSTANCE, .flags = shape->number, .size = (uint32_t)shape->field_count};
    return take_items(at, end, depth, arena, value);
}

static const char *take_sized(enum tag tag, const char *at, const char *end, unsigned depth,
                              struct arena *arena, struct value *value) {
    static const uint16_t kinds[] = {
        [TAG_ASCII] = VALUE_STR,       [TAG_UTF8] = VALUE_STR,    [TAG_BYTES] = VALUE_BYTES,
        [TAG_PICKLED] = VALUE_PICKLED, [TAG_TUPLE] = VALUE_TUPLE, [TAG_LIST] = VALUE_LIST,
        [TAG_DICT] = VALUE_DICT};

    *value = (struct value){.kind = kinds[tag], .flags = tag == TAG_ASCII ? VALUE_ASCII : 0};
    at = take_size(at, end, &value->size);
    if (!at)
        return NULL;
    return tag < TAG_TUPLE ? take_text(at, end, value) : take_items(at, end, depth, arena, value);
}

static const char *decode(const char *at, const char *end, unsigned depth, struct arena *arena,
                          struct value *value) {
    if (at == end)
        return NULL;

    unsigned tag = (unsigned char)*at++;
    switch (tag) {
    case TAG_SHORT_ASCII ... TAG_END - 1:
        *value = value_str(at, tag - TAG_SHORT_ASCII, VALUE_ASCII);
        return take_text(at, end, value);
    case TAG_SMALL_INT ... TAG_SHORT_ASCII - 1:
        *value = value_int(tag - TAG_SMALL_INT);
        return at;
    case TAG_SHORT_TUPLE ... TAG_SMALL_INT - 1:
        *value = (struct value){.kind = VALUE_TUPLE, .size = tag - TAG_SHORT_TUPLE};
        return take_items(at, end, depth, arena, value);
    case TAG_INT ... TAG_SHORT_TUPLE - 1:
        return take_number(at, end, tag - TAG_INT + 1, VALUE_INT, value);
    case TAG_FLOAT:
        return take_number(at, end, sizeof value->real, VALUE_FLOAT, value);
    case TAG_ASCII ... TAG_DICT:
        return take_sized(tag, at, end, depth, arena, value);
    case TAG_GROUP:
        return take_group(at, end, arena, value);
    case TAG_INSTANCE:
        return take_instance(at, end, depth, arena, value);
    case TAG_DATE ... TAG_DECIMAL:
        return take_scalar(VALUE_DATE + (tag - TAG_DATE), at, end, value);
    case TAG_FALSE:
    case TAG_TRUE:
        *value = value_bool(tag == TAG_TRUE);
        return at;
    case TAG_NONE:
        *value = (struct value){.kind = VALUE_NONE};
        return at;
    default:
        return NULL;
    }
}

bool codec_decode_any(struct slice *in, struct arena *arena, struct value *value) {
    if (!in->size)
        return false;

    const char *end = in->data + in->size;
    const char *next = decode(in->data, end, 0, arena, value);
    if (next)
        *in = (struct slice){next, (size_t)(end - next)};
    return next != NULL;
}
