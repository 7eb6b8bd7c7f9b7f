#include "reader/bytes/compression.h"

#include <endian.h>

#include "reader/bytes/blocks.h"
#include "reader/text/utf8_repair.h"

static const struct {
    const char *name, *suffix;
} compressions[COMPRESSIONS] = {
    [COMPRESSION_NONE] = {"plain", ""},          [COMPRESSION_GZIP] = {"gzip", ".gz"},
    [COMPRESSION_BZIP2] = {"bzip2", ".bz2"},     [COMPRESSION_XZ] = {"xz", ".xz"},
    [COMPRESSION_ZSTD] = {"zstd", ".zst"},       [COMPRESSION_LZ4] = {"lz4", ".lz4"},
    [COMPRESSION_COMPRESS] = {"compress", ".Z"}, [COMPRESSION_TAR] = {"tar", ".tar"},
    [COMPRESSION_ZIP] = {"zip", ".zip"},         [COMPRESSION_7Z] = {"7z", ".7z"},
    [COMPRESSION_ZLIB] = {"zlib", ".zz"},        [COMPRESSION_LZMA] = {"lzma", ".lzma"},
    [COMPRESSION_LZIP] = {"lzip", ".lz"},        [COMPRESSION_SNAPPY] = {"Snappy", ""},
    [COMPRESSION_HADOOP] = {"Hadoop", ""},
};

/* A question mark is any byte. "BZh" alone could be text, so the mark of a block must follow. */
static const struct signature {
    enum compression compression;
    uint8_t size;
    uint16_t offset;
    const char *bytes;
} signatures[] = {
    {COMPRESSION_GZIP, 2, 0, "\x1f\x8b"},
    {COMPRESSION_BZIP2, 10, 0, "BZh?1AY&SY"},
    {COMPRESSION_BZIP2, 10, 0, "BZh?\x17\x72\x45\x38\x50\x90"}, /* of no blocks */
    {COMPRESSION_XZ, 6, 0, "\xfd\x37zXZ\0"},
    {COMPRESSION_ZSTD, 4, 0, "\x28\xb5\x2f\xfd"},
    {COMPRESSION_LZ4, 4, 0, "\x04\x22\x4d\x18"},
    {COMPRESSION_LZ4, 4, 0, "\x02\x21\x4c\x18"}, /* of lz4 -l */
    {COMPRESSION_ZLIB, 2, 0, "x\x9c"},
    {COMPRESSION_ZLIB, 2, 0, "x\xda"},
    {COMPRESSION_LZMA, 13, 0,
     "]\0\0??\xff\xff\xff\xff\xff\xff\xff\xff"}, /* of a size that is not told */
    {COMPRESSION_LZMA, 5, 0, "]\0\0\x80\0"},
    {COMPRESSION_LZIP, 5, 0, "LZIP\1"},
    {COMPRESSION_SNAPPY, 10, 0, "\xff\6\0\0sNaPpY"},
    {COMPRESSION_COMPRESS, 2, 0, "\x1f\x9d"},
    {COMPRESSION_ZIP, 4, 0, "PK\x03\x04"},
    {COMPRESSION_ZIP, 4, 0, "PK\x05\x06"}, /* of no members */
    {COMPRESSION_7Z, 6, 0, "7z\xbc\xaf\x27\x1c"},
    {COMPRESSION_TAR, 6, 257, "ustar\0"},
    {COMPRESSION_TAR, 8, 257, "ustar  \0"}, /* GNU's */
};

static bool has_signature(struct slice head, const struct signature *signature) {
    if (head.size < (size_t)signature->offset + signature->size)
        return false;

    head = slice_after(head, signature->offset);
    for (size_t i = 0; i < signature->size; i++)
        if (signature->bytes[i] != '?' && signature->bytes[i] != head.data[i])
            return false;
    return true;
}

uint64_t compression_skippable_size(struct slice head) {
    uint32_t words[2];

    if (head.size < sizeof words)
        return 0;
    memcpy(words, head.data, sizeof words);
    return le32toh(words[0]) >> 4 == 0x184d2a5 ? sizeof words + le32toh(words[1]) : 0;
}

/* At its lower levels zlib starts as a line may, but what follows is no text. */
static bool is_quick_zlib(struct slice head) {
    const size_t cut_character = 3;

    return (slice_starts_with(head, slice_of("x^")) || slice_starts_with(head, slice_of("x\1"))) &&
           (utf8_valid_size(head) + cut_character < head.size || memchr(head.data, 0, head.size));
}

enum compression compression_of(struct slice head) {
    uint64_t skipped = compression_skippable_size(head);

    if (skipped)
        return skipped < head.size && compression_of(slice_after(head, skipped)) == COMPRESSION_LZ4
                   ? COMPRESSION_LZ4
                   : COMPRESSION_ZSTD;

    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (has_signature(head, &signatures[i]))
            return signatures[i].compression;
    if (is_quick_zlib(head))
        return COMPRESSION_ZLIB;
    return blocks_are_hadoops(head) ? COMPRESSION_HADOOP : COMPRESSION_NONE;
}

enum compression compression_claimed(const char *path) {
    const char *suffix = strrchr(path, '.');

    for (size_t i = 0; suffix && i < COMPRESSIONS; i++)
        if (strcmp(suffix, compressions[i].suffix) == 0)
            return (enum compression)i;
    return COMPRESSION_NONE;
}

const char *compression_name(enum compression compression) {
    return compressions[compression].name;
}
