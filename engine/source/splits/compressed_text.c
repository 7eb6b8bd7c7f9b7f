#include "source/splits/compressed_text.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/map.h"
#include "source/source_state.h"
#include "source/splits/text_cursor.h"

enum {
    MOST_CURSORS = 64,
    MOST_WAITING_BYTES = 4 * SPLIT_MOST_BYTES
};

/* One decompression, between two blocks unless a thread is at work on it. */
struct pass {
    struct digest text;
    uint64_t next; /* block */
    struct text_cursor *cursor;
    bool is_busy;
};

/* Tasks do not come for their blocks quite in order, so one that is passed over waits a while. */
struct waiting {
    struct digest name;
    struct blob *block;
};

struct unpacking {
    struct cache *cache;
    const char *folder;
    _Atomic uint64_t bytes;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t advanced;
    VECTOR(struct pass *) passes;   /* oldest first */
    VECTOR(struct waiting) waiting; /* the same */
    uint64_t waiting_bytes;
};

struct unpacking *unpacking_new(struct cache *cache, const char *folder) {
    struct unpacking *unpacking = NEW(struct unpacking);

    *unpacking = (struct unpacking){.cache = cache,
                                    .folder = folder,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .advanced = PTHREAD_COND_INITIALIZER};
    return unpacking;
}

static struct blob *take_waiting(struct unpacking *unpacking, size_t index) {
    struct waiting *items = unpacking->waiting.items;
    struct blob *block = items[index].block;

    memmove(items + index, items + index + 1, (--unpacking->waiting.count - index) * sizeof *items);
    unpacking->waiting_bytes -= blob_size(block);
    return block;
}

static void end_pass(struct unpacking *unpacking, struct pass *pass) {
    size_t kept = 0;

    vector_each (other, &unpacking->passes)
        if (*other != pass)
            unpacking->passes.items[kept++] = *other;
    unpacking->passes.count = kept;
    text_cursor_free(pass->cursor);
    free(pass);
}

/* Under the lock. */
static void keep_within(struct unpacking *unpacking, size_t passes, uint64_t bytes) {
    while (unpacking->waiting.count &&
           (unpacking->waiting_bytes > bytes || unpacking->waiting.count > passes))
        blob_release(take_waiting(unpacking, 0));

    for (size_t i = 0; i < unpacking->passes.count && unpacking->passes.count > passes;)
        if (unpacking->passes.items[i]->is_busy)
            i++;
        else
            end_pass(unpacking, unpacking->passes.items[i]);
}

void unpacking_trim(struct unpacking *unpacking) {
    pthread_mutex_lock(&unpacking->lock);
    keep_within(unpacking, 0, 0);
    pthread_mutex_unlock(&unpacking->lock);
}

void unpacking_free(struct unpacking *unpacking) {
    unpacking_trim(unpacking);
    vector_release(&unpacking->passes);
    vector_release(&unpacking->waiting);
    pthread_cond_destroy(&unpacking->advanced);
    pthread_mutex_destroy(&unpacking->lock);
    free(unpacking);
}

uint64_t unpacking_bytes(struct unpacking *unpacking) {
    return unpacking->bytes;
}

/* Stands for a file and all that decides how its text is cut. */
static struct digest name_of_text(const struct input *input) {
    const struct source_options *options = split_offsets_options(input->offsets);
    struct digest name = digest_join(input->snapshot.identity, input->snapshot.ends);

    name = digest_join(digest_join_text(name, "text"), format_digest(options));
    return digest_join_number(digest_join_number(name, options->min_partitions), input->count);
}

/* The nearest that has not gone past the block, or a new one. */
static struct pass *find_pass(struct unpacking *unpacking, struct digest text, uint64_t index) {
    struct pass *best = NULL;

    vector_each (pass, &unpacking->passes)
        if (digest_equal((*pass)->text, text) && (*pass)->next <= index &&
            (!best || (*pass)->next > best->next))
            best = *pass;
    if (!best) {
        best = NEW(struct pass);
        best->text = text;
        vector_push(&unpacking->passes, best);
    }
    return best;
}

/* Makes the pass's next block. The lock is released meanwhile. */
static struct blob *advance(struct unpacking *unpacking, struct pass *pass,
                            const struct input *input, struct error *error) {
    pass->is_busy = true;
    pthread_mutex_unlock(&unpacking->lock);

    if (!pass->cursor)
        pass->cursor = text_cursor_new(&input->snapshot, unpacking->folder, error);
    struct blob *block = pass->cursor ? text_cursor_next(pass->cursor, &input->snapshot,
                                                         input->offsets, pass->next, error)
                                      : NULL;
    if (block)
        unpacking->bytes += blob_size(block) - (pass->next > 0);

    pthread_mutex_lock(&unpacking->lock);
    pthread_cond_broadcast(&unpacking->advanced);
    pass->is_busy = false;
    if (!block || ++pass->next == input->count)
        end_pass(unpacking, pass);
    return block;
}

static struct blob *find_waiting(struct unpacking *unpacking, struct digest name) {
    for (size_t i = 0; i < unpacking->waiting.count; i++)
        if (digest_equal(unpacking->waiting.items[i].name, name))
            return take_waiting(unpacking, i);
    return NULL;
}

static struct blob *decompress(struct unpacking *unpacking, struct file_split wanted,
                               struct digest text, struct error *error) {
    struct blob *block;

    pthread_mutex_lock(&unpacking->lock);
    while (!(block = find_waiting(unpacking, digest_join_number(text, wanted.index)))) {
        struct pass *pass = find_pass(unpacking, text, wanted.index);
        uint64_t index = pass->next;

        if (pass->is_busy) {
            pthread_cond_wait(&unpacking->advanced, &unpacking->lock);
            continue;
        }
        block = advance(unpacking, pass, wanted.input, error);
        if (!block || index == wanted.index)
            break;

        keep_within(unpacking, MOST_CURSORS, MOST_WAITING_BYTES);
        vector_push(&unpacking->waiting, (struct waiting){digest_join_number(text, index), block});
        unpacking->waiting_bytes += blob_size(block);
    }
    keep_within(unpacking, MOST_CURSORS, UINT64_MAX);
    pthread_mutex_unlock(&unpacking->lock);
    return block;
}

/* One that comes from the disk tier may lie on the heap, or after an entry's header. */
static int open_block(const struct blob *block, struct error *error) {
    const struct blob_region *region =
        &block->regions[block->regions[BLOB_DISK].size ? BLOB_DISK : BLOB_MEMORY];
    bool is_whole_file = region->fd >= 0 && !region->offset;
    int fd = is_whole_file ? fcntl(region->fd, F_DUPFD_CLOEXEC, 0)
                           : memfd_create("rddfs-text", MFD_CLOEXEC);

    if (fd >= 0 && !is_whole_file &&
        !(region->fd >= 0 ? file_copy(region->fd, region->offset, region->size, fd)
                          : file_write_at(fd, block->head.data, block->head.size, 0)))
        file_close(&fd);
    if (fd < 0)
        error_format_system(error, "cannot read the stored text of a compressed file");
    return fd;
}

/* Writing to the disk what does not fit in memory would slow the very reading that brings it. */
static enum storage_level level_for(struct unpacking *unpacking, const struct input *input) {
    uint64_t size = split_offsets_after(input->offsets, input->count - 1);

    return size < cache_counters(unpacking->cache).memory_limit / 2 ? STORAGE_MEMORY_AND_DISK
                                                                    : STORAGE_MEMORY;
}

int compressed_text_open(struct unpacking *unpacking, struct file_split found, struct text_use use,
                         struct split *split, struct error *error) {
    const struct input *input = found.input;
    struct digest text = name_of_text(input), name = digest_join_number(text, found.index);
    int file = snapshot_open(&input->snapshot, error);
    bool described = file >= 0 && split_offsets_describe_text(input->offsets, file, split, error);

    file_close(&file);
    if (!described)
        return -1;

    struct blob *block = cache_get(unpacking->cache, name, STORAGE_MEMORY_AND_DISK, use.job);
    if (!block) {
        block = decompress(unpacking, found, text, error);
        if (!block)
            return -1;
        if (use.keeps)
            cache_put(unpacking->cache, name, block, level_for(unpacking, input), use.job);
    }

    struct wire meta = wire_over(buffer_slice(&block->meta));
    split->lines_before = wire_number(&meta);
    split->begin = found.index > 0;
    split->end = blob_size(block);

    int fd = open_block(block, error);
    blob_release(block);
    return fd;
}
