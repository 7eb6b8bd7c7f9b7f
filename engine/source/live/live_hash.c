#include "source/live/live_hash.h"

enum {
    BLOCK = 128 << 10,
    NOTE_BLOCKS = 256,
    NOTE_SPAN = BLOCK * NOTE_BLOCKS
};

struct hashing {
    const struct live_file *file;
    int fd;
    struct buffer bytes;
    struct digest digest; /* so far */
};

static bool hash_bytes(struct hashing *hashing, uint64_t begin, size_t size, struct digest *digest,
                       struct error *error) {
    char *bytes = buffer_reserve(&hashing->bytes, size);

    if (!byte_stream_read_exactly(hashing->fd, hashing->file->name, bytes, size, begin, error))
        return false;
    *digest = digest_of((struct slice){bytes, size});
    return true;
}

/* Adds a range that lies within the blocks of one note. */
static bool add_span(struct hashing *hashing, uint64_t begin, uint64_t end, struct error *error) {
    const struct live_file *file = hashing->file;
    struct digest key =
        digest_join_number(digest_join_text(file->text.stream, "blocks"), begin / NOTE_SPAN);
    struct digest blocks[NOTE_BLOCKS] = {{0}};
    bool learnt = false;

    live_store_get(file->store, key, blocks, sizeof blocks);
    for (size_t size; begin < end; begin += size) {
        size = MIN(end - begin, BLOCK - begin % BLOCK);

        struct digest part = {0};
        struct digest *digest = size == BLOCK ? &blocks[begin / BLOCK % NOTE_BLOCKS] : &part;
        if (!digest_known(*digest)) {
            if (!hash_bytes(hashing, begin, size, digest, error))
                return false;
            learnt |= size == BLOCK;
        }
        hashing->digest = digest_join(hashing->digest, *digest);
    }

    if (!live_file_check(file, hashing->fd, error))
        return false;
    if (learnt)
        live_store_put(file->store, key, blocks, sizeof blocks);
    return true;
}

bool live_hash_range(const struct live_file *file, int fd, uint64_t begin, uint64_t end,
                     struct digest *digest, struct error *error) {
    struct hashing hashing = {.file = file, .fd = fd};
    bool good = true;

    for (uint64_t next; good && begin < end; begin = next) {
        next = MIN(end, (begin / NOTE_SPAN + 1) * NOTE_SPAN);
        good = add_span(&hashing, begin, next, error);
    }
    *digest = hashing.digest;
    buffer_release(&hashing.bytes);
    return good;
}
