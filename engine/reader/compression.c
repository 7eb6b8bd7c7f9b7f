#include "reader/compression.h"

#include <stdint.h>

static const struct {
    const char *name, *suffix;
} compressions[COMPRESSIONS] = {
    [COMPRESSION_NONE] = {"plain", ""},      [COMPRESSION_GZIP] = {"gzip", ".gz"},
    [COMPRESSION_BZIP2] = {"bzip2", ".bz2"}, [COMPRESSION_XZ] = {"xz", ".xz"},
    [COMPRESSION_ZSTD] = {"zstd", ".zst"},
};

/* A question mark is any byte. "BZh" alone could be text, so the mark of a block must follow. */
static const struct signature {
    enum compression compression;
    uint8_t size;
    const char *bytes;
} signatures[] = {
    {COMPRESSION_GZIP, 2, "\x1f\x8b"},
    {COMPRESSION_BZIP2, 10, "BZh?1AY&SY"},
    {COMPRESSION_BZIP2, 10, "BZh?\x17\x72\x45\x38\x50\x90"}, /* of no blocks */
    {COMPRESSION_XZ, 6, "\xfd\x37zXZ\0"},
    {COMPRESSION_ZSTD, 4, "\x28\xb5\x2f\xfd"},
    {COMPRESSION_ZSTD, 4, "P*M\x18"}, /* a skippable frame, as pzstd writes first */
};

static bool begins_with(struct slice head, const struct signature *signature) {
    if (head.size < signature->size)
        return false;

    for (size_t i = 0; i < signature->size; i++)
        if (signature->bytes[i] != '?' && signature->bytes[i] != head.data[i])
            return false;
    return true;
}

enum compression compression_of(struct slice head) {
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (begins_with(head, &signatures[i]))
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
