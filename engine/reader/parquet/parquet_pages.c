#include "reader/parquet/parquet_pages.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

#include "base/assertion.h"
#include "reader/bytes/byte_stream.h"
#include "record/stream.h"

/* The numbers in this file are those of parquet.thrift. */
enum codec {
    CODEC_NONE = 0,
    CODEC_SNAPPY = 1,
    CODEC_GZIP = 2,
    CODEC_ZSTD = 6,
    CODEC_LZ4 = 7
};

enum page_kind {
    PAGE_DATA,
    PAGE_INDEX,
    PAGE_DICTIONARY,
    PAGE_DATA_V2
};

enum {
    HEADER_KIND = 1,
    HEADER_PLAIN_SIZE = 2,
    HEADER_PACKED_SIZE = 3,
    HEADER_CHECKSUM = 4,
    HEADER_OF_DATA = 5,
    HEADER_OF_DICTIONARY = 7,
    HEADER_OF_DATA_V2 = 8,

    DETAIL_COUNT = 1,
    DETAIL_ENCODING = 2,
    DETAIL_LEVEL_ENCODING = 3,
    V2_ENCODING = 4,
    V2_LEVEL_SIZE = 5,
    V2_IS_COMPRESSED = 7,

    BEST_RATIO = 1 << 16, /* beyond any codec */
    USUAL_HEADER_SIZE = 256,
    LARGEST_HEADER_SIZE = 16 << 20
};

bool page_fail_damaged(struct error *error) {
    return error_set(error, EIO, "a page is damaged");
}

bool page_reader_can_read(const struct chunk_pages *chunk) {
    const uint64_t known = 1 << ENCODING_PLAIN | 1 << ENCODING_OLD_DICTIONARY | 1 << ENCODING_RUNS |
                           1 << ENCODING_BIT_PACKED | 1 << ENCODING_DICTIONARY;
    bool has_old_levels =
        chunk->encodings & 1 << ENCODING_BIT_PACKED && !(chunk->encodings & 1 << ENCODING_RUNS);

    return chunk->size && chunk->encodings && !(chunk->encodings & ~known) && !has_old_levels &&
           (chunk->codec == CODEC_NONE || chunk->codec == CODEC_SNAPPY ||
            chunk->codec == CODEC_GZIP || chunk->codec == CODEC_ZSTD || chunk->codec == CODEC_LZ4);
}

void page_reader_start(struct page_reader *reader, int fd, const char *name,
                       const struct chunk_pages *chunk, bool has_levels) {
    ASSERT(page_reader_can_read(chunk));
    *reader = (struct page_reader){.fd = fd,
                                   .name = name,
                                   .offset = chunk->begin,
                                   .end = chunk->begin + chunk->size,
                                   .codec = chunk->codec,
                                   .has_levels = has_levels,
                                   .packed = reader->packed,
                                   .plain = reader->plain};
}

void page_reader_release(struct page_reader *reader) {
    buffer_release(&reader->packed);
    buffer_release(&reader->plain);
}

static bool read_at(struct page_reader *reader, uint64_t offset, size_t size, struct error *error) {
    reader->packed.size = 0;
    buffer_reserve(&reader->packed, size);
    reader->packed.size = size;
    return byte_stream_read_exactly(reader->fd, reader->name, reader->packed.data, size, offset,
                                    error);
}

static void take_details(struct thrift *in, bool is_v2, struct page_header *header,
                         struct page *page) {
    thrift_each_field (field, in) {
        header->is_stored |= is_v2 && thrift_is(field, V2_IS_COMPRESSED, THRIFT_FALSE);
        if (thrift_is(field, DETAIL_COUNT, THRIFT_I32))
            page->count = thrift_integer(in);
        else if (thrift_is(field, is_v2 ? V2_ENCODING : DETAIL_ENCODING, THRIFT_I32))
            page->encoding = thrift_integer(in);
        else if (!is_v2 && thrift_is(field, DETAIL_LEVEL_ENCODING, THRIFT_I32))
            header->level_encoding = thrift_integer(in);
        else if (is_v2 && thrift_is(field, V2_LEVEL_SIZE, THRIFT_I32))
            header->level_size = thrift_integer(in);
        else
            thrift_skip(in, field.type);
    }
}

static void take_header(struct thrift *in, struct page_header *header, struct page *page) {
    *header = (struct page_header){.level_encoding = ENCODING_RUNS};
    *page = (struct page){0};

    thrift_each_field (field, in) {
        header->has_checksum |= field.number == HEADER_CHECKSUM;
        if (thrift_is(field, HEADER_KIND, THRIFT_I32))
            header->kind = thrift_integer(in);
        else if (thrift_is(field, HEADER_PLAIN_SIZE, THRIFT_I32))
            header->plain_size = thrift_integer(in);
        else if (thrift_is(field, HEADER_PACKED_SIZE, THRIFT_I32))
            header->packed_size = thrift_integer(in);
        else if (thrift_is(field, HEADER_CHECKSUM, THRIFT_I32))
            header->checksum = thrift_integer(in);
        else if (thrift_is(field, HEADER_OF_DATA, THRIFT_STRUCT) ||
                 thrift_is(field, HEADER_OF_DICTIONARY, THRIFT_STRUCT) ||
                 thrift_is(field, HEADER_OF_DATA_V2, THRIFT_STRUCT))
            take_details(in, field.number == HEADER_OF_DATA_V2, header, page);
        else
            thrift_skip(in, field.type);
    }
    page->is_dictionary = header->kind == PAGE_DICTIONARY;
}

/* A header does not tell its size, and may hold long statistics. */
bool page_reader_next(struct page_reader *reader, struct page *page, struct error *error) {
    const struct page_header *header = &reader->header;
    uint64_t left = reader->end - reader->offset;
    struct thrift in;

    for (size_t size = USUAL_HEADER_SIZE;; size *= 16) {
        if (!read_at(reader, reader->offset, MIN(size, left), error))
            return false;
        in = (struct thrift){buffer_slice(&reader->packed), false};
        take_header(&in, &reader->header, page);
        if (!in.failed || size >= MIN(left, LARGEST_HEADER_SIZE))
            break;
    }

    size_t size = reader->packed.size - in.rest.size;
    if (in.failed || header->packed_size > left - size || header->plain_size > INT32_MAX ||
        header->packed_size > INT32_MAX || header->plain_size / BEST_RATIO > header->packed_size ||
        page->count > INT32_MAX ||
        header->level_size > MIN(header->packed_size, header->plain_size))
        return page_fail_damaged(error);
    reader->offset += size + header->packed_size;
    return true;
}

/* A page may be several members. */
static bool inflate(struct slice packed, char *plain, size_t size) {
    static struct inflate_state state;

    isal_inflate_init(&state);
    state.next_in = (uint8_t *)packed.data;
    state.avail_in = (uint32_t)packed.size;
    state.next_out = (uint8_t *)plain;
    state.avail_out = (uint32_t)size;
    while (state.avail_in) {
        isal_inflate_reset(&state);
        state.crc_flag = ISAL_GZIP;
        if (isal_inflate(&state) != ISAL_DECOMP_OK || state.block_state != ISAL_BLOCK_FINISH)
            return false;
    }
    return !state.avail_out;
}

static bool decompress(enum codec codec, struct slice packed, char *plain, size_t size) {
    static ZSTD_DCtx *zstd; /* a worker reads on one thread at a time */
    size_t got = size;

    switch (codec) {
    case CODEC_SNAPPY:
        return snappy_uncompress(packed.data, packed.size, plain, &got) == SNAPPY_OK && got == size;
    case CODEC_GZIP:
        return inflate(packed, plain, size);
    case CODEC_ZSTD:
        zstd = zstd ?: ZSTD_createDCtx();
        return zstd && ZSTD_decompressDCtx(zstd, plain, size, packed.data, packed.size) == size;
    default:
        return LZ4_decompress_safe(packed.data, plain, (int)packed.size, (int)size) == (int)size;
    }
}

bool page_reader_load(struct page_reader *reader, struct page *page, struct error *error) {
    const struct page_header *header = &reader->header;

    if (!read_at(reader, reader->offset - header->packed_size, header->packed_size, error))
        return false;
    task_metrics.input_bytes += header->packed_size;

    struct slice bytes = buffer_slice(&reader->packed);
    if (header->has_checksum &&
        (uint32_t)header->checksum != crc32_gzip_refl(0, (const uint8_t *)bytes.data, bytes.size))
        return error_set(error, EIO, "a page's checksum is wrong");

    /* The second version of a page keeps its levels out of the compression. */
    page->levels = (struct slice){bytes.data, header->level_size};
    page->values = slice_after(bytes, header->level_size);
    if (reader->codec != CODEC_NONE && !header->is_stored) {
        size_t size = header->plain_size - header->level_size;

        if (size &&
            !decompress(reader->codec, page->values, buffer_reserve(&reader->plain, size), size))
            return page_fail_damaged(error);
        page->values = (struct slice){buffer_reserve(&reader->plain, size), size};
    }
    if (header->kind != PAGE_DATA || !reader->has_levels)
        return true;

    uint32_t size;
    memcpy(&size, page->values.data, sizeof size);
    size = le32toh(size);
    if (header->level_encoding != ENCODING_RUNS || sizeof size + size > page->values.size)
        return page_fail_damaged(error);
    page->levels = (struct slice){page->values.data + sizeof size, size};
    page->values = slice_after(page->values, sizeof size + size);
    return true;
}
