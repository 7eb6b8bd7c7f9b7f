/* Fills a blob's head and regions in order, gathering small writes into large ones. */
#include "work/output.h"

#include <fcntl.h>
#include <lz4.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "record/stream.h"
#include "work/daemon_socket.h"

enum {
    REPORT_SIZE = 1 << 20,
    UNTRIED_BLOCKS = 15
};

#define REPORT_INTERVAL (4 * MILLISECOND)

struct output {
    struct blob *blob;
    const char *scratch; /* NULL if it is only a buffer */
    uint64_t allowance;
    bool is_headless;
    struct buffer pending; /* follows the blob's bytes */
    struct buffer packed;  /* a block being compressed */
    unsigned untried;      /* blocks to come that are stored as they are */

    /* Only for a task's own output. */
    struct hasher *hasher;
    size_t hashed; /* of `pending` */
    uint64_t reported;
    int64_t reported_at;
};

struct output *output_new(const char *scratch, uint64_t allowance) {
    struct output *output = NEW(struct output);

    output->blob = blob_new();
    output->scratch = scratch;
    output->allowance = MAX(allowance, BLOB_HEAD_LIMIT);
    return output;
}

struct output *output_new_headless(const char *scratch, uint64_t allowance) {
    struct output *output = output_new(scratch, allowance);

    output->is_headless = true;
    return output;
}

struct output *output_new_reported(const char *scratch, uint64_t allowance) {
    struct output *output = output_new(scratch, allowance);

    output->hasher = hasher_new();
    output->reported_at = clock_now();
    return output;
}

struct output *output_new_buffered(void) {
    return output_new(NULL, 0);
}

void output_free(struct output *output) {
    if (!output)
        return;

    blob_release(output->blob);
    buffer_release(&output->pending);
    buffer_release(&output->packed);
    if (output->hasher)
        hasher_free(output->hasher);
    free(output);
}

uint64_t output_size(const struct output *output) {
    return blob_size(output->blob) + output->pending.size;
}

struct digest output_digest(const struct output *output) {
    return hasher_digest(output->hasher);
}

static bool extend_region(struct output *output, enum blob_place place, struct slice bytes,
                          struct error *error) {
    struct blob_region *region = &output->blob->regions[place];

    if (!bytes.size)
        return true;
    if (region->fd < 0)
        region->fd = place == BLOB_MEMORY ? memfd_create("rddfs", MFD_CLOEXEC)
                                          : file_open_nameless(output->scratch);

    if (region->fd < 0 || !file_write_at(region->fd, bytes.data, bytes.size, region->size)) {
        if (place == BLOB_MEMORY)
            return error_system(error, "cannot keep a partition in memory");
        error_format_system(error, "cannot write a scratch file in %s", output->scratch);
        if (error->code == ENOSPC)
            error_append(error, "; make room there, or choose another --cache-dir");
        return false;
    }

    region->size += bytes.size;
    if (place == BLOB_DISK)
        task_metrics.spill_bytes += bytes.size;
    return true;
}

static struct slice take_front(struct slice *bytes, uint64_t most) {
    struct slice front = {bytes->data, MIN(bytes->size, most)};

    *bytes = (struct slice){bytes->data + front.size, bytes->size - front.size};
    return front;
}

static bool store(struct output *output, struct slice bytes, struct error *error) {
    struct blob *blob = output->blob;
    bool has_head = !output->is_headless || blob_size(blob) + bytes.size <= BLOB_HEAD_LIMIT;
    struct slice head = take_front(&bytes, has_head ? BLOB_HEAD_LIMIT - blob->head.size : 0);

    buffer_append(&blob->head, head.data, head.size);

    struct slice memory = take_front(&bytes, output->allowance - blob_memory_size(blob));
    return extend_region(output, BLOB_MEMORY, memory, error) &&
           extend_region(output, BLOB_DISK, bytes, error);
}

/* Hashes what has been appended in place, and then `more`. */
static void hash(struct output *output, struct slice more) {
    struct slice pending = buffer_slice(&output->pending);

    if (!output->hasher)
        return;
    if (pending.size > output->hashed)
        hasher_add(output->hasher, pending.data + output->hashed, pending.size - output->hashed);
    if (more.size)
        hasher_add(output->hasher, more.data, more.size);
    output->hashed = pending.size;
}

static bool drain(struct output *output, struct error *error) {
    struct slice pending = buffer_slice(&output->pending);

    hash(output, (struct slice){0});
    output->pending.size = output->hashed = 0;
    return store(output, pending, error);
}

bool output_report(struct output *output, struct error *error) {
    const struct blob *blob = output->blob;

    if (output->reported == output_size(output))
        return true;
    if (!drain(output, error))
        return false;

    struct message message = {0};
    struct buffer *fields = message_start(&message, MESSAGE_OUTPUT);
    struct slice head = buffer_slice(&blob->head);
    take_front(&head, output->reported);
    wire_put_bytes(fields, head);

    uint64_t start = blob->head.size;
    for (int place = 0; place < BLOB_PLACES; place++) {
        const struct blob_region *region = &blob->regions[place];

        wire_put_number(fields, region->size);
        if (region->size && output->reported <= start)
            message_attach(&message, region->fd);
        start += region->size;
    }
    wire_put_number(fields, task_metrics.input_bytes);

    daemon_socket_send(&message);
    message_release(&message);
    output->reported = blob_size(blob);
    output->reported_at = clock_now();
    return true;
}

bool output_report_if_due(struct output *output, struct error *error) {
    return output->reported == output_size(output) ||
           clock_now() - output->reported_at < REPORT_INTERVAL || output_report(output, error);
}

struct buffer *output_buffer(struct output *output) {
    return &output->pending;
}

bool output_commit(struct output *output, struct error *error) {
    if (!output->scratch)
        return true;
    if (output->hasher && output_size(output) - output->reported >= REPORT_SIZE)
        return output_report(output, error);
    return output->pending.size < OUTPUT_WRITE_SIZE || drain(output, error);
}

bool output_copy(struct output *output, const struct blob *blob, uint64_t offset,
                 struct error *error) {
    for (size_t size; offset < blob_size(blob); offset += size) {
        size = MIN(blob_size(blob) - offset, OUTPUT_WRITE_SIZE);
        if (!blob_read(blob, offset, buffer_reserve(&output->pending, size), size, error))
            return false;
        output->pending.size += size;
        if (!output_commit(output, error))
            return false;
    }
    return true;
}

/* Writes `bytes`, and hashes `meaning` in their place. */
static bool put(struct output *output, struct slice bytes, struct slice meaning,
                struct error *error) {
    hash(output, meaning);
    if (bytes.size >= OUTPUT_WRITE_SIZE / 4)
        return drain(output, error) && store(output, bytes, error) && output_commit(output, error);

    buffer_append(&output->pending, bytes.data, bytes.size);
    output->hashed = output->pending.size;
    return output_commit(output, error);
}

bool output_write_index(struct output *output, struct slice bytes, struct error *error) {
    return put(output, bytes, (struct slice){0}, error);
}

/* Gives the bytes themselves where compressing them gains nothing. A block that shrinks by less
 * than a third took longer than it saves, so the next few are not tried. */
static struct slice compress(struct output *output, struct slice bytes) {
    if (bytes.size < 2 || bytes.size > LZ4_MAX_INPUT_SIZE)
        return bytes;
    if (output->untried) {
        output->untried--;
        return bytes;
    }

    char *room = buffer_reserve(&output->packed, bytes.size);
    int size = LZ4_compress_default(bytes.data, room, (int)bytes.size, (int)bytes.size - 1);
    if (size <= 0 || (size_t)size > bytes.size / 3 * 2)
        output->untried = UNTRIED_BLOCKS;
    return size > 0 ? (struct slice){room, (size_t)size} : bytes;
}

bool output_write_block(struct output *output, struct slice bytes, struct block *block,
                        struct error *error) {
    if (bytes.size > UINT32_MAX)
        return error_set(error, EIO, "a record is larger than 4 GiB; split it into smaller ones");

    uint64_t offset = output_size(output);
    bool reaches_disk = offset + bytes.size > output->allowance;
    struct slice stored = reaches_disk ? compress(output, bytes) : bytes;

    *block = (struct block){offset, (uint32_t)bytes.size, (uint32_t)stored.size};
    return put(output, stored, bytes, error);
}

struct blob *output_finish(struct output *output, struct error *error) {
    struct blob *blob = drain(output, error) ? blob_retain(output->blob) : NULL;

    output_free(output);
    return blob;
}

static bool read_compressed(const struct blob *blob, struct block block, char *bytes,
                            struct error *error) {
    char *packed = memory_resize(NULL, block.stored_size, 1);
    bool ok = blob_read(blob, block.offset, packed, block.stored_size, error);

    if (ok && (block.size > LZ4_MAX_INPUT_SIZE || block.stored_size > block.size ||
               LZ4_decompress_safe(packed, bytes, (int)block.stored_size, (int)block.size) !=
                   (int)block.size))
        ok = error_set(error, EIO, "a stored block is damaged");
    free(packed);
    return ok;
}

bool block_read(const struct blob *blob, struct block block, struct buffer *out,
                struct error *error) {
    char *bytes = buffer_reserve(out, block.size);
    bool ok = block.stored_size == block.size
                  ? blob_read(blob, block.offset, bytes, block.size, error)
                  : read_compressed(blob, block, bytes, error);

    if (ok)
        out->size += block.size;
    return ok;
}
