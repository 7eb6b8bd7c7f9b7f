/* The pages of a simple column in one row group: found, checked and decompressed. */
#pragma once

#include "reader/parquet/parquet_footer.h"

/* As parquet.thrift numbers them. */
enum parquet_encoding {
    ENCODING_PLAIN = 0,
    ENCODING_OLD_DICTIONARY = 2,
    ENCODING_RUNS = 3,
    ENCODING_BIT_PACKED = 4, /* old writers list it for levels that a simple column does not have */
    ENCODING_DICTIONARY = 8
};

struct page {
    bool is_dictionary;
    size_t count; /* of rows, or of a dictionary's entries */
    uint64_t encoding;

    /* Once it is loaded; MEMORY_PADDING follows each. */
    struct slice levels; /* runs of bits, set where a row is not null; empty in a required column */
    struct slice values;
};

/* Zero it once, for any number of starts. Its errors are causes, which name no file or column. */
struct page_reader {
    int fd;
    const char *name;
    uint64_t offset, end, codec;
    bool has_levels;
    struct buffer packed, plain;

    struct page_header {
        uint64_t kind, plain_size, packed_size, checksum;
        uint64_t level_encoding, level_size;
        bool has_checksum, is_stored;
    } header; /* of the page in hand */
};

/* Whether its compression and its encodings are among those that are read here. */
bool page_reader_can_read(const struct chunk_pages *chunk);

void page_reader_start(struct page_reader *reader, int fd, const char *name,
                       const struct chunk_pages *chunk, bool has_levels);
void page_reader_release(struct page_reader *reader);

/* Reads only the next page's header. There must be one. */
bool page_reader_next(struct page_reader *reader, struct page *page, struct error *error);

/* Reads the rest of that page, which lasts until the next is loaded. */
bool page_reader_load(struct page_reader *reader, struct page *page, struct error *error);

/* Returns false. */
bool page_fail_damaged(struct error *error);
