#include "base/blob.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/file.h"

struct blob *blob_new(void) {
    struct blob *blob = NEW(struct blob);

    blob->references = 1;
    for (int place = 0; place < BLOB_PLACES; place++)
        blob->regions[place].fd = -1;
    return blob;
}

/* Without a descriptor to spare, it is reading the copy that fails. */
struct blob *blob_copy(const struct blob *blob) {
    struct blob *copy = blob_new();

    copy->discarded = blob->discarded;
    copy->discarded_digest = blob->discarded_digest;
    buffer_append(&copy->head, blob->head.data, blob->head.size);
    for (int place = 0; place < BLOB_PLACES; place++) {
        copy->regions[place] = blob->regions[place];
        if (blob->regions[place].fd >= 0)
            copy->regions[place].fd = fcntl(blob->regions[place].fd, F_DUPFD_CLOEXEC, 0);
    }
    return copy;
}

struct blob *blob_retain(struct blob *blob) {
    blob->references++;
    return blob;
}

void blob_release(struct blob *blob) {
    if (!blob || --blob->references)
        return;

    const struct blob_region *memory = &blob->regions[BLOB_MEMORY];
    if (blob->mapping)
        munmap(blob->mapping, memory->offset + memory->size);
    for (int place = 0; place < BLOB_PLACES; place++)
        file_close(&blob->regions[place].fd);
    buffer_release(&blob->head);
    buffer_release(&blob->meta);
    free(blob);
}

bool blob_read(const struct blob *blob, uint64_t offset, void *data, size_t size,
               struct error *error) {
    size_t done = offset < blob->head.size ? MIN(size, blob->head.size - offset) : 0;
    uint64_t start = blob->head.size;

    if (done < size && offset + done < blob->discarded)
        return error_set(error, ESTALE,
                         "a partition is too large for the cache, so its start was let go once it "
                         "had been read; open the file again, or raise --cache-disk");
    if (done)
        memcpy(data, blob->head.data + offset, done);

    for (int place = 0; place < BLOB_PLACES && done < size; place++) {
        const struct blob_region *region = &blob->regions[place];
        uint64_t within = offset + done - start;

        if (within < region->size) {
            size_t piece = MIN(size - done, region->size - within);
            ssize_t got =
                file_read_at(region->fd, (char *)data + done, piece, region->offset + within);

            if (got < 0)
                return error_system(error, "cannot read a stored partition");
            if ((size_t)got < piece)
                break;
            done += piece;
        }
        start += region->size;
    }
    return done == size || error_set(error, EIO, "a stored partition has been cut short");
}

bool blob_digest_start(const struct blob *blob, uint64_t end, struct digest *digest,
                       struct error *error) {
    char piece[32 << 10];

    *digest = blob->discarded_digest;
    for (uint64_t offset = blob->discarded; offset < end; offset += sizeof piece) {
        if (!blob_read(blob, offset, piece, sizeof piece, error))
            return false;
        *digest = digest_join(*digest, digest_of((struct slice){piece, sizeof piece}));
    }
    return true;
}

void blob_discard(struct blob *blob, uint64_t end) {
    uint64_t start = blob->head.size;

    blob->discarded = end;
    for (int place = 0; place < BLOB_PLACES && start < end; place++) {
        const struct blob_region *region = &blob->regions[place];

        if (region->size)
            fallocate(region->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)region->offset,
                      (off_t)MIN(end - start, region->size));
        start += region->size;
    }
}

const char *blob_peek(struct blob *blob, uint64_t offset, size_t size) {
    const struct blob_region *memory = &blob->regions[BLOB_MEMORY];

    if (offset + size <= blob->head.size)
        return buffer_slice(&blob->head).data + offset;
    if (offset < MAX(blob->head.size, blob->discarded) || offset + size > blob_memory_size(blob))
        return NULL;

    if (!blob->mapping) {
        size_t length = memory->offset + memory->size;
        char *none = NULL, *mapping = mmap(NULL, length, PROT_READ, MAP_SHARED, memory->fd, 0);

        if (mapping == MAP_FAILED)
            return NULL;
        if (!atomic_compare_exchange_strong(&blob->mapping, &none, mapping))
            munmap(mapping, length);
    }
    return blob->mapping + memory->offset + (offset - blob->head.size);
}

void blob_put(const struct blob *blob, struct message *message) {
    wire_put_bytes(&message->body, buffer_slice(&blob->head));
    for (int place = 0; place < BLOB_PLACES; place++) {
        const struct blob_region *region = &blob->regions[place];

        wire_put_number(&message->body, region->offset);
        wire_put_number(&message->body, region->size);
        if (region->size)
            message_attach(message, region->fd);
    }
    if (blob->is_unchecked)
        wire_put_number(&message->body, true);
}

struct blob *blob_take(struct message *message, struct error *error) {
    struct blob *blob = blob_new();
    struct wire in = message_fields(message);
    struct slice head = wire_bytes(&in);
    uint32_t taken = 0;

    buffer_append(&blob->head, head.data, head.size);
    for (int place = 0; place < BLOB_PLACES; place++) {
        struct blob_region *region = &blob->regions[place];

        region->offset = wire_number(&in);
        region->size = wire_number(&in);
        if (region->size && taken < message->fd_count) {
            region->fd = message->fds[taken];
            message->fds[taken++] = -1;
        }
        in.failed |= region->size && region->fd < 0;
    }
    blob->is_unchecked = wire_has_more(&in) && wire_number(&in);
    message_close_fds(message);

    if (!in.failed)
        return blob;
    blob_release(blob);
    error_format(error, EIO, "a stored partition arrived malformed");
    return NULL;
}
