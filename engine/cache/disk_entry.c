/* Writes and verifies the files of the disk tier. */
#include "cache/disk_entry.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
    PIECE = 256 << 10 /* stays in the processor's cache between hashing and copying */
};

/* In this machine's byte order: to a machine of the other, the format number is wrong. */
struct header {
    char magic[8];
    uint64_t format;
    struct digest key;
    uint64_t meta_size, size;
    struct digest checksum; /* of the header with zero here, the metadata and the bytes */
};

static struct header header_for(struct digest key, uint64_t meta_size, uint64_t size) {
    return (struct header){"rddfs\0\r\n", CACHE_FORMAT, key, meta_size, size, {0, 0}};
}

static struct hasher *checksum_start(const struct header *header, struct slice meta) {
    struct hasher *hasher = hasher_new();

    hasher_add(hasher, header, sizeof *header);
    hasher_add(hasher, meta.data, meta.size);
    return hasher;
}

uint64_t disk_entry_file_size(const struct blob *blob) {
    return sizeof(struct header) + blob->meta.size + blob_size(blob);
}

bool disk_entry_write(int fd, struct digest key, const struct blob *blob,
                      struct throttle *throttle) {
    struct slice meta = buffer_slice(&blob->meta);
    struct header header = header_for(key, meta.size, blob_size(blob));
    struct hasher *hasher = checksum_start(&header, meta);
    char *piece = memory_resize(NULL, MIN(header.size, PIECE), 1);
    bool written = file_write_at(fd, meta.data, meta.size, sizeof header);
    struct error error;

    for (uint64_t offset = 0; written && offset < header.size; offset += PIECE) {
        size_t size = MIN(header.size - offset, PIECE);

        written = (!throttle || throttle->proceed(throttle)) &&
                  blob_read(blob, offset, piece, size, &error) &&
                  file_write_at(fd, piece, size, sizeof header + meta.size + offset);
        if (written)
            hasher_add(hasher, piece, size);
    }
    header.checksum = hasher_digest(hasher);
    hasher_free(hasher);
    free(piece);
    return written && file_write_at(fd, &header, sizeof header, 0);
}

static bool sound(bool condition) {
    if (!condition)
        errno = EBADMSG;
    return condition;
}

static bool read_exactly(int fd, void *data, size_t size, uint64_t offset) {
    return sound(file_read_at(fd, data, size, offset) == (ssize_t)size);
}

static bool read_into(int fd, struct buffer *buffer, size_t size, uint64_t offset) {
    if (size && !read_exactly(fd, buffer_reserve(buffer, size), size, offset))
        return false;
    buffer->size = size;
    return true;
}

static bool read_header(int fd, struct digest key, struct header *header) {
    struct stat status;

    if (fstat(fd, &status) != 0 || !read_exactly(fd, header, sizeof *header, 0))
        return false;

    uint64_t rest = (uint64_t)status.st_size - sizeof *header;
    struct header expected = header_for(key, header->meta_size, rest - header->meta_size);

    return sound(header->meta_size <= rest &&
                 memcmp(header, &expected, offsetof(struct header, checksum)) == 0);
}

/* Hashes the bytes at `stored`, and gives them to the blob in memory if wanted and possible. */
static bool read_region(struct blob *blob, struct blob_region stored, bool into_memory,
                        struct hasher *hasher) {
    int memory = into_memory ? memfd_create("rddfs-cached", MFD_CLOEXEC) : -1;
    char *piece = memory_resize(NULL, PIECE, 1);
    bool whole = true;

    for (uint64_t offset = 0; offset < stored.size; offset += PIECE) {
        size_t size = MIN(stored.size - offset, PIECE);

        whole = read_exactly(stored.fd, piece, size, stored.offset + offset);
        if (!whole)
            break;
        hasher_add(hasher, piece, size);
        if (memory >= 0 && !file_write_at(memory, piece, size, offset))
            file_close(&memory);
    }
    free(piece);

    if (memory >= 0) {
        blob->regions[BLOB_MEMORY] = (struct blob_region){memory, 0, stored.size};
        return whole;
    }
    stored.fd = whole ? fcntl(stored.fd, F_DUPFD_CLOEXEC, 0) : -1;
    blob->regions[BLOB_DISK] = stored;
    return stored.fd >= 0;
}

static bool read_contents(int fd, struct header header, uint64_t allowance, struct blob *blob) {
    struct blob_region stored = {fd, sizeof header + header.meta_size, header.size};
    struct digest checksum = header.checksum;

    if (!read_into(fd, &blob->meta, header.meta_size, sizeof header))
        return false;
    if (allowance == DISK_ENTRY_UNCHECKED && stored.size > BLOB_HEAD_LIMIT) {
        stored.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        blob->regions[BLOB_DISK] = stored;
        blob->is_unchecked = true;
        return stored.fd >= 0;
    }

    header.checksum = (struct digest){0};
    struct hasher *hasher = checksum_start(&header, buffer_slice(&blob->meta));
    bool whole;

    if (stored.size <= BLOB_HEAD_LIMIT) {
        whole = read_into(fd, &blob->head, stored.size, stored.offset);
        hasher_add(hasher, buffer_slice(&blob->head).data, blob->head.size);
    } else {
        whole = read_region(blob, stored, header.meta_size + stored.size <= allowance, hasher);
    }
    whole = whole && sound(digest_equal(hasher_digest(hasher), checksum));
    hasher_free(hasher);
    return whole;
}

bool disk_entry_read_meta(int fd, struct digest key, struct buffer *meta) {
    struct header header;

    return read_header(fd, key, &header) && read_into(fd, meta, header.meta_size, sizeof header);
}

struct blob *disk_entry_read(int fd, struct digest key, uint64_t allowance) {
    struct blob *blob = blob_new();
    struct header header;

    if (read_header(fd, key, &header) && read_contents(fd, header, allowance, blob))
        return blob;
    blob_release(blob);
    return NULL;
}
