#include "source/live/live_hash.h"

enum {
    NOTE_SPANS = 256,
    NOTE_BYTES = DIGEST_SPAN * NOTE_SPANS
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

static struct digest note_key(const struct live_file *file, uint64_t offset) {
    return digest_join_number(digest_join_text(file->text.stream, "blocks"), offset / NOTE_BYTES);
}

/* Adds a range that lies within the spans of one note. */
static bool add_range(struct hashing *hashing, uint64_t begin, uint64_t end, struct error *error) {
    const struct live_file *file = hashing->file;
    struct digest key = note_key(file, begin);
    struct digest spans[NOTE_SPANS] = {{0}};
    bool learnt = false;

    live_store_get(file->store, key, spans, sizeof spans);
    for (size_t size; begin < end; begin += size) {
        size = MIN(end - begin, DIGEST_SPAN - begin % DIGEST_SPAN);

        struct digest part = {0};
        struct digest *digest =
            size == DIGEST_SPAN ? &spans[begin / DIGEST_SPAN % NOTE_SPANS] : &part;
        if (!digest_known(*digest)) {
            if (!hash_bytes(hashing, begin, size, digest, error))
                return false;
            learnt |= size == DIGEST_SPAN;
        }
        hashing->digest = digest_join(hashing->digest, *digest);
    }

    if (!live_file_check(file, hashing->fd, error))
        return false;
    if (learnt)
        live_store_put(file->store, key, spans, sizeof spans);
    return true;
}

bool live_hash_range(const struct live_file *file, int fd, uint64_t begin, uint64_t end,
                     struct digest *digest, struct error *error) {
    struct hashing hashing = {.file = file, .fd = fd};
    bool good = true;

    for (uint64_t next; good && begin < end; begin = next) {
        next = MIN(end, (begin / NOTE_BYTES + 1) * NOTE_BYTES);
        good = add_range(&hashing, begin, next, error);
    }
    *digest = hashing.digest;
    buffer_release(&hashing.bytes);
    return good;
}

void live_hash_forget(const struct live_file *file, uint64_t begin, uint64_t end) {
    for (uint64_t offset = begin - begin % NOTE_BYTES; offset < end; offset += NOTE_BYTES)
        live_store_put(file->store, note_key(file, offset), "", 0);
}
