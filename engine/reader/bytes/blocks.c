#include "reader/bytes/blocks.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <lz4.h>
#include <snappy-c.h>
#include <stdlib.h>

enum {
    LARGEST_BLOCK = 16 << 20,
    USUAL_HADOOP_BLOCK = 256 << 10,

    /* The kinds of a Snappy frame. The others, from FRAME_SKIPPABLE on, hold no text. */
    FRAME_PACKED = 0,
    FRAME_PLAIN = 1,
    FRAME_SKIPPABLE = 0x80
};

struct blocks {
    struct byte_stream stream;
    struct byte_stream *input;
    enum compression compression;
    struct buffer packed, plain;
    struct slice unread;
    uint32_t promised; /* of Hadoop's: the bytes that are still to come under the last size */
    bool ended;
};

static uint32_t word_at(const char *data) {
    uint32_t word;

    memcpy(&word, data, sizeof word);
    return word;
}

bool blocks_are_hadoops(struct slice head) {
    if (head.size <= 2 * sizeof(uint32_t))
        return false;

    uint32_t plain = be32toh(word_at(head.data));
    uint32_t packed = be32toh(word_at(head.data + sizeof(uint32_t)));
    return plain && plain <= USUAL_HADOOP_BLOCK && packed &&
           packed <= snappy_max_compressed_length(plain) && head.data[2 * sizeof(uint32_t)];
}

static bool fail(struct blocks *blocks, struct error *error) {
    return error_set(error, EDAMAGED, "cannot decompress %s: the %s data is %s",
                     blocks->stream.name, compression_name(blocks->compression),
                     blocks->stream.truncated ? "truncated" : "damaged");
}

/* Replaces `packed`. Where the data may end, no bytes at all are that end. */
static bool take(struct blocks *blocks, size_t size, bool may_end, struct error *error) {
    blocks->packed.size = 0;
    buffer_reserve(&blocks->packed, 0);
    if (size > LARGEST_BLOCK)
        return fail(blocks, error);
    if (!byte_stream_append(blocks->input, &blocks->packed, size, error))
        return false;

    blocks->ended = may_end && !blocks->packed.size;
    blocks->stream.truncated = !blocks->ended && blocks->packed.size < size;
    return !blocks->stream.truncated || fail(blocks, error);
}

static bool unpack_snappy(struct blocks *blocks, struct slice packed, size_t most) {
    size_t size;
    bool unpacked =
        snappy_uncompressed_length(packed.data, packed.size, &size) == SNAPPY_OK && size <= most &&
        snappy_uncompress(packed.data, packed.size, buffer_reserve(&blocks->plain, size), &size) ==
            SNAPPY_OK;

    blocks->unread = (struct slice){blocks->plain.data, unpacked ? size : 0};
    return unpacked;
}

static bool unpack_lz4(struct blocks *blocks, struct slice packed, size_t most) {
    int size = LZ4_decompress_safe(packed.data, buffer_reserve(&blocks->plain, most),
                                   (int)packed.size, (int)most);

    blocks->unread = (struct slice){blocks->plain.data, (size_t)MAX(size, 0)};
    return size >= 0;
}

static uint32_t masked_checksum(struct slice text) {
    uint32_t sum = ~crc32_iscsi((unsigned char *)text.data, (int)text.size, UINT32_MAX);

    return (sum >> 15 | sum << 17) + 0xa282ead8;
}

/* A kind, a size of three bytes, and then for text its checksum. */
static bool next_frame(struct blocks *blocks, struct error *error) {
    if (!take(blocks, sizeof(uint32_t), true, error) || blocks->ended)
        return blocks->ended;

    uint32_t head = le32toh(word_at(blocks->packed.data)), kind = head & 0xff, size = head >> 8;
    if (!take(blocks, size, false, error))
        return false;
    if (kind >= FRAME_SKIPPABLE)
        return true;
    if (kind > FRAME_PLAIN || size < sizeof(uint32_t))
        return fail(blocks, error);

    blocks->unread = slice_after(buffer_slice(&blocks->packed), sizeof(uint32_t));
    return ((kind != FRAME_PACKED || unpack_snappy(blocks, blocks->unread, LARGEST_BLOCK)) &&
            masked_checksum(blocks->unread) == le32toh(word_at(blocks->packed.data))) ||
           fail(blocks, error);
}

/* The size of some text, and then blocks that add up to that, each after its own size. */
static bool next_hadoop_block(struct blocks *blocks, struct error *error) {
    if (!take(blocks, sizeof(uint32_t), !blocks->promised, error) || blocks->ended)
        return blocks->ended;

    uint32_t size = be32toh(word_at(blocks->packed.data));
    if (!blocks->promised) {
        blocks->promised = size;
        return true;
    }
    if (!take(blocks, size, false, error))
        return false;

    size_t most = MIN(blocks->promised, LARGEST_BLOCK);
    if (!unpack_snappy(blocks, buffer_slice(&blocks->packed), most) &&
        !unpack_lz4(blocks, buffer_slice(&blocks->packed), most))
        return blocks->stream.given
                   ? fail(blocks, error)
                   : error_set(error, EIO,
                               "%s is not text: it has blocks as Hadoop's files do, but of neither "
                               "Snappy nor LZ4. If they are LZO, unpack it first",
                               blocks->stream.name);
    blocks->promised -= (uint32_t)blocks->unread.size;
    return true;
}

static bool read_blocks(struct byte_stream *stream, char *data, size_t size, size_t *got,
                        struct error *error) {
    struct blocks *blocks = CONTAINER_OF(stream, struct blocks, stream);

    while (!blocks->unread.size && !blocks->ended)
        if (!(blocks->compression == COMPRESSION_SNAPPY ? next_frame : next_hadoop_block)(blocks,
                                                                                          error))
            return false;

    *got = MIN(size, blocks->unread.size);
    if (*got) {
        memcpy(data, blocks->unread.data, *got);
        blocks->unread = slice_after(blocks->unread, *got);
    }
    return true;
}

static void free_blocks(struct byte_stream *stream) {
    struct blocks *blocks = CONTAINER_OF(stream, struct blocks, stream);

    byte_stream_free(blocks->input);
    buffer_release(&blocks->packed);
    buffer_release(&blocks->plain);
    free(blocks);
}

struct byte_stream *blocks_stream(struct byte_stream *input, enum compression compression) {
    struct blocks *blocks = NEW(struct blocks);

    blocks->stream =
        (struct byte_stream){.read = read_blocks, .free = free_blocks, .name = input->name};
    blocks->input = input;
    blocks->compression = compression;
    return &blocks->stream;
}
