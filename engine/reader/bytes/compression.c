#include "reader/bytes/compression.h"

#include <stdint.h>

static const struct {
    const char *name, *suffix;
} compressions[COMPRESSIONS] = {
    [COMPRESSION_NONE] = {"plain", ""},          [COMPRESSION_GZIP] = {"gzip", ".gz"},
    [COMPRESSION_BZIP2] = {"bzip2", ".bz2"},     [COMPRESSION_XZ] = {"xz", ".xz"},
    [COMPRESSION_ZSTD] = {"zstd", ".zst"},       [COMPRESSION_LZ4] = {"lz4", ".lz4"},
    [COMPRESSION_COMPRESS] = {"compress", ".Z"}, [COMPRESSION_TAR] = {"tar", ".tar"},
    [COMPRESSION_ZIP] = {"zip", ".zip"},         [COMPRESSION_7Z] = {"7z", ".7z"},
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
    {COMPRESSION_ZSTD, 4, 0, "P*M\x18"}, /* a skippable frame, as pzstd writes first */
    {COMPRESSION_LZ4, 4, 0, "\x04\x22\x4d\x18"},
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

enum compression compression_of(struct slice head) {
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (has_signature(head, &signatures[i]))
            return signatures[i].compression;
    return COMPRESSION_NONE;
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
