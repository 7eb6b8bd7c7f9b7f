/*
 * A key and its value as a segment holds them:
 *
 *     key:    tag [size, if long] canonical bytes [the original, by the codec]
 *     value:  2 × zigzag + 1 for most ints; else 2 × size, and that many bytes by the codec
 *
 * so a gather hashes and groups entries without decoding them. Sizes and ints are varints.
 */
#pragma once

#include "record/codec.h"
#include "shuffle/buckets.h"
#include "shuffle/table.h"

bool entry_write_any_key(const struct key *key, struct buffer *out, struct error *error);
bool entry_write_any_value(const struct value *value, struct buffer *out, struct error *error);

/* Gives where it ends. Up to seventeen bytes are written. */
static inline char *entry_put_short_key(char *at, const struct key *key) {
    uint64_t head = key->head, tail = key->tail;

    *at = (char)(tail >> KEY_TAG_SHIFT);
    memcpy(at + 1, &head, sizeof head);
    memcpy(at + 1 + sizeof head, &tail, sizeof tail);
    return at + 1 + (tail >> KEY_TAG_SHIFT & KEY_SHORT_SIZE);
}

static inline bool entry_write_key(const struct key *key, struct buffer *out, struct error *error) {
    if (UNLIKELY(key_is_long(key) || key->original))
        return entry_write_any_key(key, out, error);
    out->size =
        (size_t)(entry_put_short_key(buffer_reserve(out, 1 + KEY_SHORT_SIZE), key) - out->data);
    return true;
}

static inline bool entry_write_value(const struct value *value, struct buffer *out,
                                     struct error *error) {
    if (value->kind != VALUE_INT || zigzag_encode(value->integer) > INT64_MAX)
        return entry_write_any_value(value, out, error);
    varint_append(out, 2 * zigzag_encode(value->integer) + 1);
    return true;
}

/* Adds an entry to the bucket that its key's hash names. */
static inline bool entry_write(struct bucket_writer *writer, const struct key *key,
                               const struct value *value, struct error *error) {
    struct bucket *bucket = bucket_of_hash(writer, key->hash);

    return entry_write_key(key, &bucket->bytes, error) &&
           entry_write_value(value, &bucket->bytes, error) &&
           bucket_writer_commit(writer, bucket, error);
}

/* Decodes a value that an entry_reader has found, and moves past it. */
static inline bool entry_decode_value(const char **at, struct arena *arena, struct value *value,
                                      struct error *error) {
    uint64_t header = varint_read(at);

    if (header & 1) {
        *value = value_int(zigzag_decode(header >> 1));
        return true;
    }

    struct slice encoded = {*at, header >> 1};
    *at += encoded.size;
    return codec_decode(&encoded, arena, value) || segment_damaged(error);
}

struct entries {
    size_t count; /* 0 at the end */
    struct key keys[TABLE_BATCH];
    struct slice values[TABLE_BATCH];
};

/* Zeroed, a reader is ready to be started, any number of times. */
struct entry_reader {
    struct span span;
    size_t window;
    struct buffer loaded;
    struct slice unread;
    struct arena arena;
};

/* Keys last until the next read. Values last until another `window` bytes have to be loaded. */
void entry_reader_start(struct entry_reader *reader, struct span span, size_t window);
bool entry_reader_next(struct entry_reader *reader, struct entries *entries, struct error *error);
void entry_reader_release(struct entry_reader *reader);
