#include "base/wire.h"

#include <endian.h>

enum {
    NUMBER = 'n',
    BYTES = 'b',
    HEAD_SIZE = 1 + sizeof(uint64_t)
};

static void put_head(struct buffer *out, char tag, uint64_t number) {
    number = htole64(number);
    buffer_append_byte(out, tag);
    buffer_append(out, &number, sizeof number);
}

void wire_put_number(struct buffer *out, uint64_t number) {
    put_head(out, NUMBER, number);
}

void wire_put_bytes_head(struct buffer *out, size_t size) {
    put_head(out, BYTES, size);
}

void wire_put_bytes(struct buffer *out, struct slice bytes) {
    wire_put_bytes_head(out, bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}

void wire_put_text(struct buffer *out, const char *text) {
    wire_put_bytes(out, slice_of(text));
}

void wire_put_digest(struct buffer *out, struct digest digest) {
    wire_put_bytes(out, (struct slice){(const char *)&digest, sizeof digest});
}

static bool require(struct wire *in, bool condition) {
    in->failed |= !condition;
    return !in->failed;
}

static const char *take(struct wire *in, size_t size) {
    const char *start = in->rest.data;

    in->rest = (struct slice){start + size, in->rest.size - size};
    return start;
}

static uint64_t take_head(struct wire *in, char tag) {
    uint64_t number = 0;

    if (require(in, in->rest.size >= HEAD_SIZE && in->rest.data[0] == tag))
        memcpy(&number, take(in, HEAD_SIZE) + 1, sizeof number);
    return le64toh(number);
}

uint64_t wire_number(struct wire *in) {
    return take_head(in, NUMBER);
}

uint64_t wire_below(struct wire *in, uint64_t limit) {
    uint64_t number = wire_number(in);

    return require(in, number < limit) ? number : 0;
}

size_t wire_count(struct wire *in) {
    return wire_below(in, in->rest.size / HEAD_SIZE);
}

struct slice wire_bytes(struct wire *in) {
    uint64_t size = take_head(in, BYTES);

    return require(in, size <= in->rest.size) ? (struct slice){take(in, size), size} : slice_of("");
}

struct buffer wire_buffer(struct wire *in) {
    struct slice bytes = wire_bytes(in);
    struct buffer copy = {0};

    if (bytes.size)
        buffer_append(&copy, bytes.data, bytes.size);
    return copy;
}

char *wire_text(struct wire *in) {
    return slice_copy(wire_bytes(in));
}

struct digest wire_digest(struct wire *in) {
    struct slice bytes = wire_bytes(in);
    struct digest digest = {0};

    if (require(in, bytes.size == sizeof digest))
        memcpy(&digest, bytes.data, sizeof digest);
    return digest;
}
