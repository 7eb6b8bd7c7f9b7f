/* Values to bytes; encoding.h has the layout. */
#include <endian.h>

#include "base/swar.h"
#include "base/varint.h"
#include "record/aliases.h"
#include "record/codec.h"
#include "record/cpython.h"
#include "record/encoding.h"
#include "record/shape.h"

/* Holds unboxed objects. Pickling runs Python, which may encode too, hence the count. */
static struct {
    struct arena arena;
    size_t users;
} scratch;

/* The record that is being written. Only its first object brings a search for aliases. */
static struct whole {
    const struct value *unsearched;
    bool has_alias; /* which is why writing it has failed */
} whole;

static bool encode(const struct value *value, unsigned depth, struct buffer *out,
                   struct error *error);
static bool encode_whole(const struct value *value, unsigned depth, struct buffer *out,
                         struct error *error);

/* Each of these needs room for MOST_HEAD_BYTES, and gives where it has ended. */
static inline char *write_word(char *at, unsigned tag, uint64_t word, size_t width) {
    word = htole64(word);
    at[0] = (char)tag;
    memcpy(at + 1, &word, sizeof word);
    return at + 1 + width;
}

static inline char *write_integer(char *at, int64_t integer) {
    if (integer >= 0 && integer < TAG_SHORT_ASCII - TAG_SMALL_INT) {
        *at = (char)(TAG_SMALL_INT + integer);
        return at + 1;
    }

    unsigned width = 8 - (unsigned)__builtin_clrsbll(integer) / 8;
    return write_word(at, TAG_INT + width - 1, (uint64_t)integer, width);
}

static void put_word(struct buffer *out, unsigned tag, uint64_t word, size_t width) {
    write_word(buffer_reserve(out, MOST_HEAD_BYTES), tag, word, width);
    out->size += 1 + width;
}

static void put_size(struct buffer *out, enum tag tag, uint32_t size) {
    buffer_append_byte(out, (char)tag);
    varint_append(out, size);
}

static void put_integer(struct buffer *out, int64_t integer) {
    char *at = buffer_reserve(out, MOST_HEAD_BYTES);

    out->size += (size_t)(write_integer(at, integer) - at);
}

static inline void put_str(struct buffer *out, const struct value *text) {
    bool ascii = (text->flags & VALUE_ASCII) || bytes_are_ascii(text->text, text->size);

    if (!ascii || text->size >= TAG_END - TAG_SHORT_ASCII) {
        put_size(out, ascii ? TAG_ASCII : TAG_UTF8, text->size);
        buffer_append(out, text->text, text->size);
        return;
    }

    /* Both sides have padding enough for what bytes_copy() adds. */
    char *at = buffer_reserve(out, 1 + text->size);
    *at = (char)(TAG_SHORT_ASCII + text->size);
    bytes_copy(at + 1, text->text, text->size);
    out->size += 1 + text->size;
}

static void put_bytes(struct buffer *out, enum tag tag, struct slice bytes) {
    put_size(out, tag, (uint32_t)bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}

static bool put_items(const struct value *value, unsigned depth, struct buffer *out,
                      struct error *error) {
    size_t count = value->size;

    if (value->kind == VALUE_DICT) {
        put_size(out, TAG_DICT, value->size);
        count *= 2;
    } else if (value->kind == VALUE_INSTANCE) {
        put_bytes(out, TAG_INSTANCE, shape_of(*value)->description);
    } else if (value->kind == VALUE_TUPLE && count < TAG_SMALL_INT - TAG_SHORT_TUPLE) {
        buffer_append_byte(out, (char)(TAG_SHORT_TUPLE + count));
    } else {
        put_size(out, value->kind == VALUE_TUPLE ? TAG_TUPLE : TAG_LIST, value->size);
    }

    for (size_t i = 0; i < count; i++) {
        const struct value *item = &value->items[i];

        if (item->kind == VALUE_STR)
            put_str(out, item);
        else if (item->kind == VALUE_INT)
            put_integer(out, item->integer);
        else if (!encode(item, depth + 1, out, error))
            return false;
    }
    return true;
}

/* Gives where its values start. */
static size_t begin_group(uint64_t count, struct buffer *out) {
    uint64_t size = 0;

    put_word(out, TAG_GROUP, count, sizeof count);
    buffer_append(out, &size, sizeof size);
    return out->size;
}

static void end_group(size_t start, struct buffer *out) {
    uint64_t size = htole64(out->size - start);

    memcpy(out->data + start - sizeof size, &size, sizeof size);
}

bool codec_encode_group(const struct value *values, size_t count, struct buffer *out,
                        struct error *error) {
    size_t start = begin_group(count, out);

    for (size_t i = 0; i < count; i++)
        if (!encode_whole(&values[i], 1, out, error))
            return false;
    end_group(start, out);
    return true;
}

static bool put_group(struct group *group, unsigned depth, struct buffer *out,
                      struct error *error) {
    size_t start = begin_group(group->count, out);
    struct stream *values = group->open(group);
    struct batch batch;
    bool ok;
    do {
        ok = stream_next(values, &batch, error);
        for (size_t i = 0; ok && i < batch.count; i++)
            ok = encode_whole(&batch.records[i], depth + 1, out, error);
    } while (ok && batch.count);
    stream_free(values);
    end_group(start, out);
    return ok;
}

static bool put_pickle(struct object *object, struct buffer *out, struct error *error) {
    struct buffer pickle = {0};
    bool ok = cpython_pickle(object, &pickle, error);

    if (ok && pickle.size > UINT32_MAX)
        ok = error_set(error, EIO, "a record is larger than 4 GiB; split it into smaller ones");
    if (ok)
        put_bytes(out, TAG_PICKLED, buffer_slice(&pickle));
    buffer_release(&pickle);
    return ok;
}

static bool has_only_a_pickle(struct value value) {
    return value.kind == VALUE_INSTANCE && shape_is_struct(shape_of(value));
}

/* An object, or anything that is nested too deeply for the decoder. */
static bool put_object(struct value value, unsigned depth, struct buffer *out,
                       struct error *error) {
    if (whole.unsearched) {
        whole = (struct whole){.has_alias = aliases_within(*whole.unsearched)};
        if (whole.has_alias)
            return false;
    }
    scratch.users++;

    bool ok = depth < VALUE_MOST_DEPTH && !has_only_a_pickle(value)
                  ? cpython_unbox(&value, &scratch.arena, error)
                  : cpython_box(&value, &scratch.arena, error);
    if (ok && value.kind == VALUE_OBJECT)
        ok = put_pickle(value.object, out, error);
    else if (ok)
        ok = encode(&value, depth, out, error);

    if (scratch.users == 1)
        arena_reset(&scratch.arena);
    scratch.users--;
    return ok;
}

static bool encode(const struct value *value, unsigned depth, struct buffer *out,
                   struct error *error) {
    switch (value->kind) {
    case VALUE_NONE:
        buffer_append_byte(out, TAG_NONE);
        return true;
    case VALUE_BOOL:
        buffer_append_byte(out, value->integer ? TAG_TRUE : TAG_FALSE);
        return true;
    case VALUE_INT:
        put_integer(out, value->integer);
        return true;
    case VALUE_FLOAT:
        put_word(out, TAG_FLOAT, (uint64_t)value->integer, sizeof value->real);
        return true;
    case CASE_PACKED:
        put_size(out, TAG_DATE + (value->kind - VALUE_DATE), value->flags);
        varint_append(out, value->size);
        put_integer(out, value->integer);
        return true;
    case VALUE_STR:
        put_str(out, value);
        return true;
    case VALUE_BYTES:
    case VALUE_PICKLED:
        put_bytes(out, value->kind == VALUE_BYTES ? TAG_BYTES : TAG_PICKLED, value_slice(*value));
        return true;
    default:
        if (value->kind == VALUE_OBJECT || depth >= VALUE_MOST_DEPTH || has_only_a_pickle(*value))
            return put_object(*value, depth, out, error);
        if (value->kind == VALUE_GROUP)
            return put_group(value->group, depth, out, error);
        return put_items(value, depth, out, error);
    }
}

static __attribute__((noinline)) bool put_as_one_pickle(struct value value, struct buffer *out,
                                                        struct error *error) {
    struct arena arena = {0};
    bool ok = cpython_box(&value, &arena, error) && put_pickle(value.object, out, error);

    arena_release(&arena);
    return ok;
}

static inline bool encode_whole(const struct value *value, unsigned depth, struct buffer *out,
                                struct error *error) {
    const struct value *outer = whole.unsearched;
    size_t start = out->size;

    whole.unsearched = value;
    bool ok = encode(value, depth, out, error);
    if (UNLIKELY(!ok && whole.has_alias)) {
        whole.has_alias = false;
        out->size = start;
        ok = put_as_one_pickle(*value, out, error);
    }
    whole.unsearched = outer;
    return ok;
}

bool codec_encode(const struct value *value, struct buffer *out, struct error *error) {
    return encode_whole(value, 0, out, error);
}

/* NULL unless it is flat. */
static inline char *write_flat(char *at, const struct value *value) {
    if (value->kind == VALUE_STR) {
        if (value->size >= TAG_END - TAG_SHORT_ASCII ||
            !((value->flags & VALUE_ASCII) || bytes_are_ascii(value->text, value->size)))
            return NULL;
        *at = (char)(TAG_SHORT_ASCII + value->size);
        return bytes_copy(at + 1, value->text, value->size);
    }
    if (value->kind == VALUE_DATE)
        at = write_word(at, TAG_DATE, 0, 2); /* its flags and size */
    return value->kind == VALUE_DATE || value->kind == VALUE_INT ? write_integer(at, value->integer)
                                                                 : NULL;
}

struct slice codec_encode_flat(const struct value *value, struct arena *arena) {
    enum {
        MOST_ITEMS = 8,
        ROOM = 1 + MOST_ITEMS * (TAG_END - TAG_SHORT_ASCII) + COPY_SLACK
    };
    char *start = arena_allocate(arena, ROOM), *end = NULL;

    if (value->kind == VALUE_DATE) {
        end = write_flat(start, value);
    } else if (value->kind == VALUE_TUPLE && value->size <= MOST_ITEMS) {
        *start = (char)(TAG_SHORT_TUPLE + value->size);
        end = start + 1;
        for (size_t i = 0; end && i < value->size; i++)
            end = write_flat(end, &value->items[i]);
    }

    size_t size = end ? (size_t)(end - start) : 0;
    arena->next = start + ((size + 7) & ~(size_t)7);
    return (struct slice){start, size};
}
