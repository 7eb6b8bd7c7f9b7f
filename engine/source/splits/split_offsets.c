#include "source/splits/split_offsets.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "reader/error_location.h"
#include "source/splits/record_boundary.h"
#include "source/splits/text_size.h"

#define NOT_FOUND UINT64_MAX

enum {
    SMALLEST_FREE = 16 << 10,
    /* The rows that decide a CSV file's dialect may still be arriving in a smaller one. */
    DIALECT_SETTLES = 16 << 20
};

struct boundary {
    pthread_mutex_t lock; /* held while it is sought, so that other boundaries are not held up */
    uint64_t after;
    _Atomic uint64_t offset;
};

struct split_offsets {
    const struct source_options *options;
    const struct snapshot *file;
    uint64_t count;
    const struct parquet_splits *parquet; /* or NULL */
    bool moved, are_fixed;
    bool has_dialect;           /* under the lock of the first boundary */
    struct csv_dialect dialect; /* constant once found */
    uint64_t rows_begin;        /* the same: where a CSV file's data starts */
    struct boundary items[];    /* count + 1; the last is the file's end */
};

uint64_t split_offsets_count(const struct source_options *options, const struct snapshot *file,
                             uint64_t split_size) {
    bool compressed = file->compression != COMPRESSION_NONE && !format_is_binary(options);
    uint64_t length = snapshot_length(file);

    if (length == 0)
        return format_is_whole(options);
    if (compressed || !format_can_be_cut(options) || length <= split_size)
        return 1;

    /* The last split may be a tenth larger than the others. */
    return length / split_size + (length % split_size > split_size / 10);
}

static struct split_offsets *make(const struct source_options *options, const struct snapshot *file,
                                  uint64_t split_size, uint64_t count) {
    struct split_offsets *offsets =
        memory_new(1, sizeof *offsets + (count + 1) * sizeof *offsets->items);

    *offsets = (struct split_offsets){.options = options, .file = file, .count = count};
    offsets->are_fixed = split_size == SPLIT_MOST_BYTES;
    for (uint64_t i = 0; i <= count; i++) {
        pthread_mutex_init(&offsets->items[i].lock, NULL);
        offsets->items[i].after = file->padding + i * split_size;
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

struct split_offsets *split_offsets_at(const struct split_offsets *original,
                                       const struct cuts *cuts) {
    struct split_offsets *offsets =
        make(original->options, original->file, 0, cuts->after.count + 1);

    offsets->are_fixed = cuts->are_fixed;
    offsets->items[0].offset = cuts->begin;
    offsets->items[offsets->count].offset = split_offsets_end(original);
    for (size_t i = 0; i < cuts->after.count; i++)
        offsets->items[i + 1].after = cuts->after.items[i];
    return offsets;
}

uint64_t split_offsets_splits(const struct split_offsets *offsets) {
    return offsets->count;
}

const struct source_options *split_offsets_options(const struct split_offsets *offsets) {
    return offsets->options;
}

uint64_t split_offsets_after(const struct split_offsets *offsets, uint64_t index) {
    return index < offsets->count ? offsets->items[index].after : SPLIT_NO_CUT;
}

uint64_t split_offsets_rows_begin(const struct split_offsets *offsets) {
    return offsets->rows_begin;
}

uint64_t split_offsets_end(const struct split_offsets *offsets) {
    return offsets->items[offsets->count].offset;
}

bool split_offsets_are_free(const struct split_offsets *offsets) {
    return format_can_be_live(offsets->options) && !offsets->options->lists_rejects &&
           !offsets->file->compression && !offsets->moved &&
           snapshot_length(offsets->file) >= SMALLEST_FREE;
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
    const struct snapshot *file = offsets->file;

    return file->compression
               ? text_stream(file, fd, file->size)
               : byte_stream_from_file(fd, file->name, file->padding, file->size, NULL);
}

/* What was read of a live file counts only if the file has not been truncated meanwhile. */
static bool check_live(const struct split_offsets *offsets, int fd, struct error *error) {
    return !offsets->file->live || live_file_check(offsets->file->live, fd, error);
}

static bool find_dialect(struct split_offsets *offsets, int fd, struct error *error) {
    pthread_mutex_lock(&offsets->items[0].lock);
    if (!offsets->has_dialect) {
        struct line_window window;

        line_window_init(&window, open_whole_file(offsets, fd),
                         !format_needs_decoder(offsets->options));
        offsets->has_dialect =
            csv_dialect_find(&offsets->dialect, &window, offsets->options, error);
        offsets->rows_begin = MIN(offsets->file->padding + line_window_offset(&window),
                                  offsets->file->compression ? UINT64_MAX : offsets->file->size);
        line_window_release(&window);

        if (!offsets->has_dialect && error->origin)
            error_location_append(open_whole_file(offsets, fd), error->origin - 1, error);
        if (!check_live(offsets, fd, error)) {
            csv_dialect_release(&offsets->dialect);
            offsets->dialect = (struct csv_dialect){0};
            offsets->has_dialect = false;
        }
    }

    bool has_dialect = offsets->has_dialect;
    pthread_mutex_unlock(&offsets->items[0].lock);
    return has_dialect;
}

/* `previous` is where an earlier record starts, or for any format but CSV may be NOT_FOUND. */
static bool seek(const struct split_offsets *offsets, int fd, uint64_t previous, uint64_t after,
                 uint64_t *offset, struct error *error) {
    struct boundary_search search = {fd, offsets->file->name, offsets->file->size, after};

    if (offsets->options->format == SOURCE_FIXED) {
        uint64_t size = offsets->options->record_size;

        *offset = (search.after + size - 1) / size * size;
        return true;
    }

    struct split from = {.options = *offsets->options,
                         .begin = previous == NOT_FOUND ? 0 : MAX(previous, offsets->rows_begin),
                         .dialect = offsets->dialect};
    return boundary_of_split(&search, &from, offset, error);
}

static bool seek_checked(const struct split_offsets *offsets, int fd, uint64_t previous,
                         uint64_t after, uint64_t *found, struct error *error) {
    bool good = seek(offsets, fd, previous, after, found, error);

    return check_live(offsets, fd, error) && good;
}

/* Those of a live CSV file are remembered, since each takes reading all that is before it. */
static bool is_remembered(const struct split_offsets *offsets) {
    return offsets->file->live && offsets->are_fixed && offsets->options->format == SOURCE_CSV;
}

static struct digest note_key(const struct split_offsets *offsets, uint64_t index) {
    struct digest key = digest_join(offsets->file->identity, format_digest(offsets->options));

    return digest_join_number(digest_join_text(key, "row"), offsets->items[index].after);
}

static bool is_known(struct split_offsets *offsets, uint64_t index) {
    struct boundary *boundary = &offsets->items[index];
    uint64_t offset;

    if (boundary->offset == NOT_FOUND && is_remembered(offsets) &&
        live_store_get(offsets->file->live->store, note_key(offsets, index), &offset,
                       sizeof offset))
        boundary->offset = offset;
    return boundary->offset != NOT_FOUND;
}

static bool find_one(struct split_offsets *offsets, uint64_t index, int fd, struct error *error) {
    struct boundary *boundary = &offsets->items[index];
    uint64_t offset;

    pthread_mutex_lock(&boundary->lock);
    if (boundary->offset == NOT_FOUND &&
        seek_checked(offsets, fd, boundary[-1].offset, boundary->after, &offset, error)) {
        boundary->offset = offset;
        if (is_remembered(offsets))
            live_store_put(offsets->file->live->store, note_key(offsets, index), &offset,
                           sizeof offset);
    }

    bool found = boundary->offset != NOT_FOUND;
    pthread_mutex_unlock(&boundary->lock);
    return found;
}

static bool find(struct split_offsets *offsets, uint64_t index, int fd, struct error *error) {
    uint64_t first = index;

    if (is_known(offsets, index))
        return true;

    /* Whether a line end is inside quotes depends on all that comes before it. */
    while (offsets->options->format == SOURCE_CSV && !is_known(offsets, first - 1))
        first--;

    for (uint64_t i = first; i <= index; i++)
        if (!find_one(offsets, i, fd, error))
            return false;
    return true;
}

bool split_offsets_describe_text(struct split_offsets *offsets, int fd, struct split *split,
                                 struct error *error) {
    bool shares_dialect =
        offsets->options->format == SOURCE_CSV &&
        (offsets->count > 1 || offsets->items[0].offset || split_offsets_are_free(offsets));

    if (shares_dialect && !find_dialect(offsets, fd, error))
        return false;

    *split = (struct split){.options = *offsets->options,
                            .name = (char *)offsets->file->name,
                            .has_dialect = shares_dialect,
                            .dialect = offsets->dialect};
    split->options.path = offsets->file->path.written;
    return true;
}

bool split_offsets_describe(struct split_offsets *offsets, uint64_t index, int fd,
                            struct split *split, struct error *error) {
    const struct live_file *live = offsets->file->live;

    if (!split_offsets_describe_text(offsets, fd, split, error) ||
        !find(offsets, index, fd, error) || !find(offsets, index + 1, fd, error))
        return false;

    split->begin = offsets->items[index].offset;
    split->end = offsets->items[index + 1].offset;
    if (offsets->parquet)
        split->groups = offsets->parquet->all.items[index].groups;
    if (live) {
        split->padding = offsets->file->padding;
        split->head = (struct buffer){(char *)live->text.head, live->text.head_size, 0};
    }
    if (!format_is_binary(offsets->options))
        split->compression = offsets->file->compression;
    return split->begin <= split->end || byte_stream_stale(split->name, "overwritten", error);
}

bool split_offsets_move(struct split_offsets *offsets, uint64_t index, uint64_t offset) {
    if (index == 0 || (offset == 0 && !offsets->file->live) ||
        offset < offsets->items[index - 1].offset || offset > offsets->file->size)
        return false;

    offsets->items[index].offset = offset;
    offsets->moved = true;
    return true;
}

struct digest split_offsets_identity(const struct split_offsets *offsets, uint64_t index) {
    const struct snapshot *file = offsets->file;
    const struct boundary *first = &offsets->items[index], *last = first + 1;
    bool exact[] = {offsets->moved || index == 0, offsets->moved || index + 1 == offsets->count};
    bool may_change = offsets->options->format == SOURCE_CSV && file->size < DIALECT_SETTLES;
    const uint64_t range[] = {exact[0], exact[0] ? first->offset : first->after, exact[1],
                              exact[1] ? last->offset : last->after, may_change ? file->size : 0};

    if (offsets->parquet)
        return row_groups_digest(&offsets->parquet->all.items[index].groups);
    return digest_of((struct slice){(const char *)range, sizeof range});
}
