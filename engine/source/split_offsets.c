#include "source/split_offsets.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "reader/error_location.h"
#include "source/record_boundary.h"

#define NOT_FOUND UINT64_MAX

struct cut {
    pthread_mutex_t lock; /* held while it is sought, so that other cuts are not held up */
    _Atomic uint64_t offset;
};

struct cuts {
    const struct source_options *options;
    const struct snapshot *file;
    uint64_t split_size, count;
    bool moved;
    bool laid_out;        /* under the lock of the first cut */
    struct layout layout; /* constant once laid out */
    uint64_t rows_begin;  /* the same: where a CSV file's data starts */
    struct cut items[];   /* count + 1; the last is the file's end */
};

uint64_t cuts_count(const struct source_options *options, const struct snapshot *file,
                    uint64_t split_size) {
    bool compressed = file->compression != COMPRESSION_NONE && !format_is_binary(options);

    if (file->size == 0)
        return format_is_whole(options);
    if (compressed || !format_can_be_cut(options) || file->size <= split_size)
        return 1;

    /* The last split may be a tenth larger than the others. */
    return file->size / split_size + (file->size % split_size > split_size / 10);
}

struct cuts *cuts_new(const struct source_options *options, const struct snapshot *file,
                      uint64_t split_size) {
    uint64_t count = cuts_count(options, file, split_size);
    struct cuts *cuts = memory_new(1, sizeof *cuts + (count + 1) * sizeof *cuts->items);

    *cuts = (struct cuts){.options = options, .file = file, .split_size = split_size};
    cuts->count = count;
    for (uint64_t i = 0; i <= count; i++) {
        pthread_mutex_init(&cuts->items[i].lock, NULL);
        atomic_init(&cuts->items[i].offset, i == 0 ? 0 : i == count ? file->size : NOT_FOUND);
    }
    return cuts;
}

void cuts_free(struct cuts *cuts) {
    if (!cuts)
        return;

    for (uint64_t i = 0; i <= cuts->count; i++)
        pthread_mutex_destroy(&cuts->items[i].lock);
    layout_release(&cuts->layout);
    free(cuts);
}

static struct feed *feed_whole_file(const struct cuts *cuts, int fd) {
    return feed_from_file(fd, cuts->file->name, 0, cuts->file->size, NULL);
}

static bool lay_out(struct cuts *cuts, int fd, struct error *error) {
    pthread_mutex_lock(&cuts->items[0].lock);
    if (!cuts->laid_out) {
        struct window window;

        window_init(&window, feed_whole_file(cuts, fd), !format_needs_decoder(cuts->options));
        cuts->laid_out = layout_find(&cuts->layout, &window, cuts->options, error);
        cuts->rows_begin = MIN(window_offset(&window), cuts->file->size);
        window_release(&window);

        if (!cuts->laid_out && error->origin)
            blame_append(feed_whole_file(cuts, fd), error->origin - 1, 0, error);
    }

    bool laid_out = cuts->laid_out;
    pthread_mutex_unlock(&cuts->items[0].lock);
    return laid_out;
}

static bool seek(const struct cuts *cuts, uint64_t index, int fd, uint64_t *offset,
                 struct error *error) {
    struct boundary_search search = {.fd = fd,
                                     .name = cuts->file->name,
                                     .size = cuts->file->size,
                                     .after = index * cuts->split_size};
    uint64_t previous = cuts->items[index - 1].offset;

    if (cuts->options->format == SOURCE_FIXED) {
        uint64_t size = cuts->options->record_size;

        *offset = (search.after + size - 1) / size * size;
        return true;
    }

    /* One long record, or a CSV file's header, may cover several splits. */
    *offset = MAX(previous, cuts->rows_begin);
    if (previous != NOT_FOUND && *offset > search.after)
        return true;

    if (cuts->options->format == SOURCE_CSV)
        return boundary_of_row(&search, *offset, cuts->layout.separator[0], offset, error);
    return boundary_of_line(&search, offset, error);
}

static bool find_one(struct cuts *cuts, uint64_t index, int fd, struct error *error) {
    struct cut *cut = &cuts->items[index];
    uint64_t offset;

    pthread_mutex_lock(&cut->lock);
    if (cut->offset == NOT_FOUND && seek(cuts, index, fd, &offset, error))
        cut->offset = offset;

    bool found = cut->offset != NOT_FOUND;
    pthread_mutex_unlock(&cut->lock);
    return found;
}

static bool find(struct cuts *cuts, uint64_t index, int fd, struct error *error) {
    uint64_t first = index;

    if (cuts->items[index].offset != NOT_FOUND)
        return true;

    /* Whether a line end is inside quotes depends on all that comes before it. */
    while (cuts->options->format == SOURCE_CSV && cuts->items[first - 1].offset == NOT_FOUND)
        first--;

    for (uint64_t i = first; i <= index; i++)
        if (!find_one(cuts, i, fd, error))
            return false;
    return true;
}

bool cuts_describe(struct cuts *cuts, uint64_t index, int fd, struct split *split,
                   struct error *error) {
    bool shares_layout = cuts->options->format == SOURCE_CSV && cuts->count > 1;

    if ((shares_layout && !lay_out(cuts, fd, error)) || !find(cuts, index, fd, error) ||
        !find(cuts, index + 1, fd, error))
        return false;

    *split = (struct split){.options = *cuts->options,
                            .name = (char *)cuts->file->name,
                            .begin = cuts->items[index].offset,
                            .end = cuts->items[index + 1].offset,
                            .laid_out = shares_layout,
                            .layout = cuts->layout};
    split->options.path = cuts->file->path.written;
    if (!format_is_binary(cuts->options))
        split->compression = cuts->file->compression;
    return split->begin <= split->end || feed_stale(split->name, "overwritten", error);
}

bool cuts_move(struct cuts *cuts, uint64_t index, uint64_t offset) {
    if (index == 0 || offset == 0 || offset < cuts->items[index - 1].offset ||
        offset > cuts->file->size)
        return false;

    cuts->items[index].offset = offset;
    cuts->moved = true;
    return true;
}

struct digest cuts_identity(const struct cuts *cuts, uint64_t index) {
    uint64_t range[] = {index * cuts->split_size, (index + 1) * cuts->split_size, cuts->moved};

    if (index + 1 == cuts->count)
        range[1] = cuts->file->size;
    if (cuts->moved) {
        range[0] = cuts->items[index].offset;
        range[1] = cuts->items[index + 1].offset;
    }
    return digest_of((struct slice){(const char *)range, sizeof range});
}
