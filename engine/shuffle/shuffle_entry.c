#include "shuffle/shuffle_entry.h"

bool entry_write_any_key(const struct key *key, struct buffer *out, struct error *error) {
    buffer_append_byte(out, (char)(key_tag(key) | (key->original ? KEY_HAS_ORIGINAL : 0)));
    if (key_is_long(key)) {
        varint_append(out, (uint32_t)key->tail);
        buffer_append(out, key->bytes, (uint32_t)key->tail);
    } else {
        buffer_append(out, (uint64_t[]){key->head, key->tail}, key_tag(key) & KEY_SHORT_SIZE);
    }
    return !key->original || codec_encode(key->original, out, error);
}

bool entry_write_any_value(const struct value *value, struct buffer *out, struct error *error) {
    size_t start = out->size;

    /* Most sizes take one byte. The value is moved for those that take more. */
    buffer_append_byte(out, 0);
    if (!codec_encode(value, out, error))
        return false;

    size_t size = out->size - start - 1;
    if (2 * size < VARINT_MORE) {
        out->data[start] = (char)(2 * size);
        return true;
    }

    char header[VARINT_MOST_BYTES];
    size_t header_size = (size_t)(varint_write(header, 2 * size) - header);
    buffer_reserve(out, header_size);
    memmove(out->data + start + header_size, out->data + start + 1, size);
    memcpy(out->data + start, header, header_size);
    out->size = start + header_size + size;
    return true;
}

/* Returns where the key ends, or NULL if it is damaged. */
static const char *read_any_key(const char *at, const char *end, struct arena *arena,
                                struct key *key) {
    unsigned tag = (uint8_t)*at++;
    uint64_t size = tag & KEY_LONG ? varint_read(&at) : tag & KEY_SHORT_SIZE;

    if (at > end || size > (size_t)(end - at))
        return NULL;
    if (tag & KEY_LONG) {
        uint64_t tail = (uint64_t)(tag & ~KEY_HAS_ORIGINAL) << KEY_TAG_SHIFT | size;

        *key = (struct key){.bytes = at, .tail = tail};
        key->hash = key_hash(key);
    } else {
        key_set_short(key, tag & KEY_FORM, at, size);
    }
    at += size;
    if (!(tag & KEY_HAS_ORIGINAL))
        return (tag & KEY_LONG) && (tag & KEY_OPAQUE) ? NULL : at;

    struct slice rest = {at, (size_t)(end - at)};
    struct value *original = arena_allocate(arena, sizeof *original);
    key->original = original;
    return codec_decode(&rest, arena, original) ? rest.data : NULL;
}

static bool parse(struct entry_reader *reader, struct entries *entries, struct error *error) {
    const char *at = reader->unread.data, *end = at + reader->unread.size;
    size_t count = 0;

    for (; count < TABLE_BATCH && at < end; count++) {
        unsigned tag = (uint8_t)*at;

        if (LIKELY(tag < KEY_LONG)) {
            key_set_short(&entries->keys[count], tag & KEY_FORM, at + 1, tag & KEY_SHORT_SIZE);
            at += 1 + (tag & KEY_SHORT_SIZE);
        } else if (!(at = read_any_key(at, end, &reader->arena, &entries->keys[count]))) {
            return segment_damaged(error);
        }

        const char *value = at;
        uint64_t header = varint_read(&at);
        uint64_t size = header & 1 ? 0 : header >> 1;
        if (UNLIKELY(at > end || size > (size_t)(end - at)))
            return segment_damaged(error);
        at += size;
        entries->values[count] = (struct slice){value, (size_t)(at - value)};
    }
    entries->count = count;
    reader->unread = (struct slice){at, (size_t)(end - at)};
    return true;
}

void entry_reader_start(struct entry_reader *reader, struct span span, size_t window) {
    reader->span = span;
    reader->window = window;
    reader->unread = slice_of("");
}

bool entry_reader_next(struct entry_reader *reader, struct entries *entries, struct error *error) {
    if (reader->unread.size == 0 && reader->span.count) {
        if (!span_load(&reader->span, reader->window, &reader->loaded, error))
            return false;
        reader->unread = buffer_slice(&reader->loaded);
    }
    arena_reset(&reader->arena);
    return parse(reader, entries, error);
}

void entry_reader_release(struct entry_reader *reader) {
    buffer_release(&reader->loaded);
    arena_release(&reader->arena);
}
