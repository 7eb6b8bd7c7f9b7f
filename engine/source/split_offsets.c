#include "source/split_offsets.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "reader/error_location.h"
#include "source/record_boundary.h"

#define NOT_FOUND UINT64_MAX

struct boundary {
    pthread_mutex_t lock; /* held while it is sought, so that other boundaries are not held up */
    _Atomic uint64_t offset;
};

struct split_offsets {
    const struct source_options *options;
    const struct snapshot *file;
    uint64_t split_size, count;
    const struct parquet_splits *parquet; /* or NULL */
    bool moved;
    bool has_dialect;           /* under the lock of the first boundary */
    struct csv_dialect dialect; /* constant once found */
    uint64_t rows_begin;        /* the same: where a CSV file's data starts */
    struct boundary items[];    /* count + 1; the last is the file's end */
};

uint64_t split_offsets_count(const struct source_options *options, const struct snapshot *file,
                             uint64_t split_size) {
    bool compressed = file->compression != COMPRESSION_NONE && !format_is_binary(options);

    if (file->size == 0)
        return format_is_whole(options);
    if (compressed || !format_can_be_cut(options) || file->size <= split_size)
        return 1;

    /* The last split may be a tenth larger than the others. */
    return file->size / split_size + (file->size % split_size > split_size / 10);
}

static struct split_offsets *make(const struct source_options *options, const struct snapshot *file,
                                  uint64_t split_size, uint64_t count) {
    struct split_offsets *offsets =
        memory_new(1, sizeof *offsets + (count + 1) * sizeof *offsets->items);

    *offsets = (struct split_offsets){.options = options, .file = file, .split_size = split_size};
    offsets->count = count;
    for (uint64_t i = 0; i <= count; i++) {
        pthread_mutex_init(&offsets->items[i].lock, NULL);
        atomic_init(&offsets->items[i].offset, i == 0 ? 0 : i == count ? file->size : NOT_FOUND);
    }
    return offsets;
}

struct split_offsets *split_offsets_new(const struct source_options *options,
                                        const struct snapshot *file, uint64_t split_size) {
    return make(options, file, split_size, split_offsets_count(options, file, split_size));
}

struct split_offsets *split_offsets_of_parquet(const struct source_options *options,
                                               const struct snapshot *file,
                                               const struct parquet_splits *splits) {
    struct split_offsets *offsets = make(options, file, 0, splits->all.count);

    offsets->parquet = splits;
    for (size_t i = 1; i < splits->all.count; i++)
        offsets->items[i].offset = splits->all.items[i].begin;
    return offsets;
}

void split_offsets_free(struct split_offsets *offsets) {
    if (!offsets)
        return;

    for (uint64_t i = 0; i <= offsets->count; i++)
        pthread_mutex_destroy(&offsets->items[i].lock);
    csv_dialect_release(&offsets->dialect);
    free(offsets);
}

static struct byte_stream *open_whole_file(const struct split_offsets *offsets, int fd) {
    return byte_stream_from_file(fd, offsets->file->name, 0, offsets->file->size, NULL);
}

static bool find_dialect(struct split_offsets *offsets, int fd, struct error *error) {
    pthread_mutex_lock(&offsets->items[0].lock);
    if (!offsets->has_dialect) {
        struct line_window window;

        line_window_init(&window, open_whole_file(offsets, fd),
                         !format_needs_decoder(offsets->options));
        offsets->has_dialect =
            csv_dialect_find(&offsets->dialect, &window, offsets->options, error);
        offsets->rows_begin = MIN(line_window_offset(&window), offsets->file->size);
        line_window_release(&window);

        if (!offsets->has_dialect && error->origin)
            error_location_append(open_whole_file(offsets, fd), error->origin - 1, error);
    }

    bool has_dialect = offsets->has_dialect;
    pthread_mutex_unlock(&offsets->items[0].lock);
    return has_dialect;
}

static bool seek(const struct split_offsets *offsets, uint64_t index, int fd, uint64_t *offset,
                 struct error *error) {
    struct boundary_search search = {.fd = fd,
                                     .name = offsets->file->name,
                                     .size = offsets->file->size,
                                     .after = index * offsets->split_size};
    uint64_t previous = offsets->items[index - 1].offset;

    if (offsets->options->format == SOURCE_FIXED) {
        uint64_t size = offsets->options->record_size;

        *offset = (search.after + size - 1) / size * size;
        return true;
    }

    /* One long record, or a CSV file's header, may cover several splits. */
    *offset = MAX(previous, offsets->rows_begin);
    if (previous != NOT_FOUND && *offset > search.after)
        return true;

    if (offsets->options->format == SOURCE_CSV) {
        struct csv_syntax syntax = csv_dialect_syntax(&offsets->dialect, offsets->options);

        return boundary_of_row(&search, *offset, &syntax, offsets->options->skip_bad_lines, offset,
                               error);
    }
    if (offsets->options->line_separator.size)
        return boundary_of_record(&search, buffer_slice(&offsets->options->line_separator), offset,
                                  error);
    return boundary_of_line(&search, offset, error);
}

static bool find_one(struct split_offsets *offsets, uint64_t index, int fd, struct error *error) {
    struct boundary *boundary = &offsets->items[index];
    uint64_t offset;

    pthread_mutex_lock(&boundary->lock);
    if (boundary->offset == NOT_FOUND && seek(offsets, index, fd, &offset, error))
        boundary->offset = offset;

    bool found = boundary->offset != NOT_FOUND;
    pthread_mutex_unlock(&boundary->lock);
    return found;
}

static bool find(struct split_offsets *offsets, uint64_t index, int fd, struct error *error) {
    uint64_t first = index;

    if (offsets->items[index].offset != NOT_FOUND)
        return true;

    /* Whether a line end is inside quotes depends on all that comes before it. */
    while (offsets->options->format == SOURCE_CSV && offsets->items[first - 1].offset == NOT_FOUND)
        first--;

    for (uint64_t i = first; i <= index; i++)
        if (!find_one(offsets, i, fd, error))
            return false;
    return true;
}

bool split_offsets_describe(struct split_offsets *offsets, uint64_t index, int fd,
                            struct split *split, struct error *error) {
    bool shares_dialect = offsets->options->format == SOURCE_CSV && offsets->count > 1;

    if ((shares_dialect && !find_dialect(offsets, fd, error)) || !find(offsets, index, fd, error) ||
        !find(offsets, index + 1, fd, error))
        return false;

    *split = (struct split){.options = *offsets->options,
                            .name = (char *)offsets->file->name,
                            .begin = offsets->items[index].offset,
                            .end = offsets->items[index + 1].offset,
                            .has_dialect = shares_dialect,
                            .dialect = offsets->dialect};
    if (offsets->parquet)
        split->run = offsets->parquet->all.items[index].run;
    split->options.path = offsets->file->path.written;
    if (!format_is_binary(offsets->options))
        split->compression = offsets->file->compression;
    return split->begin <= split->end || byte_stream_stale(split->name, "overwritten", error);
}

bool split_offsets_move(struct split_offsets *offsets, uint64_t index, uint64_t offset) {
    if (index == 0 || offset == 0 || offset < offsets->items[index - 1].offset ||
        offset > offsets->file->size)
        return false;

    offsets->items[index].offset = offset;
    offsets->moved = true;
    return true;
}

struct digest split_offsets_identity(const struct split_offsets *offsets, uint64_t index) {
    uint64_t range[] = {index * offsets->split_size, (index + 1) * offsets->split_size,
                        offsets->moved};

    if (offsets->parquet)
        return parquet_run_digest(&offsets->parquet->all.items[index].run);
    if (index + 1 == offsets->count)
        range[1] = offsets->file->size;
    if (offsets->moved) {
        range[0] = offsets->items[index].offset;
        range[1] = offsets->items[index + 1].offset;
    }
    return digest_of((struct slice){(const char *)range, sizeof range});
}
