#include "source/source.h"

#include <inttypes.h>

#include "base/file.h"
#include "reader/error_location.h"
#include "source/input_states.h"
#include "source/split_hashes.h"

enum {
    LARGEST_SPLIT = 32 << 20,
    MOST_SPLITS = 10 * 1000 * 1000,
    CHEAP_TO_HASH = 256 << 10
};

struct input {
    struct snapshot snapshot;
    uint64_t first, count; /* its splits, among the source's */
    struct parquet_splits parquet;
    struct split_offsets *offsets;
    struct split_hashes *hashes;
};

struct source {
    struct source_options options;
    struct digest plan_digest, format;
    struct renames renames;
    struct input *inputs;
    size_t input_count;
    uint64_t split_count;
};

/* One split: its file, and its number there. */
struct part {
    const struct input *input;
    uint64_t index;
};

static struct part find_part(const struct source *source, uint64_t split) {
    size_t low = 0, high = source->input_count;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (source->inputs[middle].first <= split)
            low = middle;
        else
            high = middle;
    }
    return (struct part){&source->inputs[low], split - source->inputs[low].first};
}

static bool check_file(const struct source_options *options, struct snapshot *file,
                       struct error *error) {
    enum compression claimed = compression_claimed(file->name);

    if (options->format == SOURCE_FIXED && file->size % options->record_size)
        return error_set(error, EIO,
                         "%s has %" PRIu64 " bytes, which is no multiple of recordLength=%" PRIu64,
                         file->name, file->size, options->record_size);

    if (!claimed || file->compression || !file->size || format_is_binary(options))
        return file_kind_check(file->kind, file->name, options, error);

    file->compression = claimed; /* so that its reader finds it damaged, and may skip it */
    return options->skip_damaged_files ||
           error_set(error, EIO,
                     "%s does not start as %s files do: it is damaged, or else plain text that "
                     "needs another name",
                     file->name, compression_name(claimed));
}

static bool take_snapshots(struct source *source, struct file_list *listing,
                           const struct source_place *place, struct error *error) {
    source->inputs = memory_new(listing->files.count, sizeof *source->inputs);

    vector_each (path, &listing->files) {
        struct snapshot *file = &source->inputs[source->input_count++].snapshot;

        file->path = *path;
        file->name = path_shorten(path->written, place->folder);
        file->renames = &source->renames;
        *path = (struct path){0};
        if (!input_states_snapshot(file, place, error) ||
            !check_file(&source->options, file, error))
            return false;
    }
    return true;
}

static uint64_t choose_split_size(const struct source *source) {
    uint64_t total = 0;

    for (size_t i = 0; i < source->input_count; i++)
        total += source->inputs[i].snapshot.size;
    return MAX(1, MIN(total / MAX(source->options.min_partitions, 1), LARGEST_SPLIT));
}

static bool find_row_groups(struct source *source, uint64_t split_size, struct error *error) {
    struct input *end = source->inputs + source->input_count;
    struct text_keys keys = {0};
    bool good = true;

    for (struct input *input = source->inputs; input < end; input++)
        text_keys_add(&keys, input->snapshot.name);
    for (struct input *input = source->inputs; good && input < end; input++)
        good = parquet_splits_find(&input->parquet, &input->snapshot, split_size, &keys, error);
    text_keys_release(&keys);
    return good;
}

static bool divide(struct source *source, struct error *error) {
    uint64_t split_size = choose_split_size(source);
    bool is_parquet = source->options.format == SOURCE_PARQUET;

    if (is_parquet && !find_row_groups(source, split_size, error))
        return false;

    for (size_t i = 0; i < source->input_count; i++) {
        struct input *input = &source->inputs[i];
        struct split split;

        input->first = source->split_count;
        input->count = is_parquet
                           ? input->parquet.all.count
                           : split_offsets_count(&source->options, &input->snapshot, split_size);
        source->split_count += input->count;
        if (source->split_count > MOST_SPLITS)
            return error_set(error, EIO,
                             "this input would have more than %d partitions; lower minPartitions",
                             MOST_SPLITS);

        input->offsets =
            is_parquet
                ? split_offsets_of_parquet(&source->options, &input->snapshot, &input->parquet)
                : split_offsets_new(&source->options, &input->snapshot, split_size);
        input->hashes = split_hashes_new(&input->snapshot, input->offsets, input->count);

        /* The samples of a tiny file are all of it. */
        if (input->count == 1 && input->snapshot.size <= SNAPSHOT_TINY &&
            split_offsets_describe(input->offsets, 0, -1, &split, error))
            split_hashes_learn(input->hashes, 0, split_key(&split, input->snapshot.ends));
    }
    return true;
}

struct source *source_new(const struct source_options *options, const struct source_place *place,
                          struct watchlist *watch, struct error *error) {
    struct source *source = NEW(struct source);
    struct file_list listing = {.enters_folders = options->format == SOURCE_PARQUET};

    source_options_copy(&source->options, options);
    source->format = format_digest(options);
    source->plan_digest = digest_join_number(digest_join_text(source->format, options->path),
                                             options->min_partitions);
    renames_init(&source->renames);

    bool good = format_check(options, error) &&
                input_states_list(&listing, options->path, place, watch, error);
    if (good) {
        watchlist_settle(watch);
        good = take_snapshots(source, &listing, place, error) && divide(source, error);
    }
    file_list_release(&listing);

    if (good)
        return source;
    source_free(source);
    return NULL;
}

void source_free(struct source *source) {
    if (!source)
        return;

    for (size_t i = 0; i < source->input_count; i++) {
        split_hashes_free(source->inputs[i].hashes);
        split_offsets_free(source->inputs[i].offsets);
        parquet_splits_release(&source->inputs[i].parquet);
        path_release(&source->inputs[i].snapshot.path);
    }
    free(source->inputs);
    renames_release(&source->renames);
    source_options_release(&source->options);
    free(source);
}

size_t source_file_count(const struct source *source) {
    return source->input_count;
}

const char *source_file_path(const struct source *source, size_t file) {
    return source->inputs[file].snapshot.path.written;
}

uint64_t source_split_count(const struct source *source) {
    return source->split_count;
}

const char *source_split_name(const struct source *source, uint64_t split) {
    return find_part(source, split).input->snapshot.name;
}

bool source_lines_before(struct source *source, uint64_t split, uint64_t *lines) {
    struct part part = find_part(source, split);
    struct split description;
    struct error ignored;
    int fd = snapshot_open(&part.input->snapshot, &ignored);
    bool found = fd >= 0 && split_offsets_describe(part.input->offsets, part.index, fd,
                                                   &description, &ignored);

    if (found)
        *lines = error_location_count_lines(
            byte_stream_from_file(fd, description.name, 0, description.begin, NULL));
    file_close(&fd);
    return found;
}

struct digest source_plan_digest(const struct source *source) {
    return source->plan_digest;
}

static bool put_offsets(const struct input *input, struct buffer *out, struct error *error) {
    int fd = snapshot_open(&input->snapshot, error);
    bool good = fd >= 0;

    for (uint64_t index = 1; good && index < input->count; index++) {
        struct split split;

        good = split_offsets_describe(input->offsets, index, fd, &split, error);
        wire_put_number(out, input->first + index);
        wire_put_text(out, input->snapshot.path.written);
        wire_put_number(out, good ? split.begin : 0);
        wire_put_number(out, input->snapshot.size);
    }
    file_close(&fd);
    return good;
}

bool source_put_offsets(struct source *source, struct buffer *out, struct error *error) {
    for (size_t i = 0; i < source->input_count; i++)
        if (source->inputs[i].count > 1 && !put_offsets(&source->inputs[i], out, error))
            return false;
    return true;
}

bool source_move_splits(struct source *source, struct wire *in, struct error *error) {
    while (wire_has_more(in)) {
        uint64_t split = wire_below(in, source->split_count);
        uint64_t offset = wire_number(in);

        if (in->failed)
            break;

        struct part part = find_part(source, split);
        if (!split_offsets_move(part.input->offsets, part.index, offset))
            return error_set(error, EIO, "the cuts of %s are out of order",
                             part.input->snapshot.name);
    }
    return !in->failed || error_set(error, EIO, "the new cuts of an input are malformed");
}

struct digest source_identity(const struct source *source, uint64_t split) {
    struct part part = find_part(source, split);
    const struct snapshot *file = &part.input->snapshot;
    struct digest identity = digest_join(source->format, file->identity);

    /* The samples are there anyway, and guard against a filesystem with coarse times. */
    identity = digest_join(identity, file->ends);
    if (format_shows_path(&source->options))
        identity = digest_join_text(identity, file->path.written);
    return digest_join(identity, split_offsets_identity(part.input->offsets, part.index));
}

struct digest source_key(struct source *source, uint64_t split) {
    struct part part = find_part(source, split);

    return split_hashes_key(part.input->hashes, part.index);
}

void source_learn(struct source *source, uint64_t split, struct digest key) {
    struct part part = find_part(source, split);

    split_hashes_learn(part.input->hashes, part.index, key);
}

bool source_hash(struct source *source, uint64_t split, struct error *error) {
    struct part part = find_part(source, split);

    if (digest_known(split_hashes_key(part.input->hashes, part.index)))
        return true;

    int fd = snapshot_open(&part.input->snapshot, error);
    bool good = fd >= 0 && split_hashes_hash(part.input->hashes, part.index, fd, error);
    file_close(&fd);
    return good;
}

struct digest source_head_digest(const struct source *source, uint64_t split) {
    const struct snapshot *file = &find_part(source, split).input->snapshot;

    return file->size > CHEAP_TO_HASH ? file->head : (struct digest){0};
}

bool source_open(struct source *source, uint64_t split, struct message *message,
                 struct error *error) {
    struct part part = find_part(source, split);
    struct split description;
    int fd = snapshot_open(&part.input->snapshot, error);

    if (fd < 0 ||
        !split_hashes_check(part.input->hashes, part.index, fd, (struct digest){0}, error) ||
        !split_offsets_describe(part.input->offsets, part.index, fd, &description, error)) {
        file_close(&fd);
        return false;
    }

    split_put(&description, &message->body);
    message_attach(message, fd);
    return true;
}

bool source_confirm(struct source *source, uint64_t split, struct digest read,
                    struct error *error) {
    struct part part = find_part(source, split);

    if (split_hashes_match(part.input->hashes, part.index, read))
        return true;

    int fd = snapshot_open(&part.input->snapshot, error);
    bool good = fd >= 0 && split_hashes_check(part.input->hashes, part.index, fd, read, error);
    file_close(&fd);
    return good;
}
