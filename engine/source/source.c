#include "source/source.h"

#include <inttypes.h>

#include "base/file.h"
#include "reader/error_location.h"
#include "source/input_states.h"
#include "source/source_state.h"

enum {
    MOST_SPLITS = 10 * 1000 * 1000,
    CHEAP_TO_HASH = 256 << 10
};

struct file_split source_find_split(const struct source *source, uint64_t split) {
    size_t low = 0, high = source->input_count;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (source->inputs[middle].first <= split)
            low = middle;
        else
            high = middle;
    }
    return (struct file_split){&source->inputs[low], split - source->inputs[low].first};
}

static bool check_live_file(const struct source *source, const struct snapshot *file,
                            struct error *error) {
    if (source->on_cluster && file->live->compression)
        return error_set(error, EIO,
                         "%s is compressed, so with --master it can be neither live nor followed",
                         file->name);
    return file_kind_check(file->kind, file->name, &source->options, error);
}

static bool check_file(const struct source_options *options, struct snapshot *file,
                       struct error *error) {
    enum compression claimed = compression_claimed(file->name);

    if (options->format == SOURCE_FIXED && file->size % options->record_size)
        return error_set(error, EIO,
                         "%s has %" PRIu64 " bytes, which is no multiple of recordLength=%" PRIu64,
                         file->name, file->size, options->record_size);

    if (!claimed || file->compression || !file->size || format_is_binary(options) ||
        file_kind_is_known(file->kind))
        return file_kind_check(file->kind, file->name, options, error);

    file->compression = claimed; /* so that its reader finds it damaged, and may skip it */
    return options->skip_damaged_files ||
           error_set(error, EIO,
                     "%s does not start as %s files do: it is damaged, or else of another format "
                     "and needs another name",
                     file->name, compression_name(claimed));
}

/* Takes the path, and the live file unless that is NULL or not to be read as one. */
static bool add_file(struct source *source, struct path *path, struct live_file **live,
                     const struct source_place *place, struct watchlist *watch,
                     struct error *error) {
    struct snapshot *file = &source->inputs[source->input_count++].snapshot;
    bool taken;

    file->path = *path;
    file->name = path_shorten(path->written, place->folder);
    file->renames = &source->renames;
    *path = (struct path){0};

    if (live && !(*live)->is_foreign) {
        taken = snapshot_take_live(file, *live, &source->options, error) &&
                check_live_file(source, file, error);
        *live = NULL;
    } else {
        watchlist_settle(watch);
        taken =
            input_states_snapshot(file, place, error) && check_file(&source->options, file, error);
    }
    source->size += snapshot_length(file);
    return taken;
}

static bool declares_any_live(const struct source_place *place, const struct file_list *listing) {
    vector_each (path, &listing->files)
        if (place_declares_live(place, path->written))
            return true;
    return false;
}

/* Decides, too, whether the source is live. */
static bool list_files(struct source *source, struct live_list *list,
                       const struct source_place *place, struct watchlist *watch,
                       struct error *error) {
    struct source_options *options = &source->options;
    bool may_be_live = place->live && format_can_be_live(options);
    bool all_are_live = may_be_live && (options->live || place->all_are_live);

    if (!all_are_live) {
        list->listing.enters_folders = options->format == SOURCE_PARQUET;
        if (!input_states_list(&list->listing, options->path, place, watch, error))
            return false;
        if (!may_be_live || !declares_any_live(place, &list->listing))
            return true;
        live_list_release(list);
    }
    options->live = true;
    return input_states_list_live(list, options->path, place, all_are_live, watch, error);
}

static bool add_files(struct source *source, struct live_list *list,
                      const struct source_place *place, struct watchlist *watch,
                      struct error *error) {
    bool good = true;

    source->dangling = list->listing.dangling;
    list->listing.dangling = (struct paths){0};
    source->inputs = memory_new(list->listing.files.count, sizeof *source->inputs);
    for (size_t i = 0; good && i < list->listing.files.count; i++)
        if (!list->files || list->files[i])
            good = add_file(source, &list->listing.files.items[i],
                            list->files ? &list->files[i] : NULL, place, watch, error);
    return good;
}

static bool take_snapshots(struct source *source, const struct source_place *place,
                           struct watchlist *watch, struct error *error) {
    struct live_list list = {0};
    bool good = list_files(source, &list, place, watch, error) &&
                add_files(source, &list, place, watch, error);

    live_list_release(&list);
    return good;
}

static bool find_row_groups(struct source *source, uint64_t split_size, struct error *error) {
    struct input *end = source->inputs + source->input_count;
    struct parquet_table table = {
        .options = &source->options, .split_size = split_size, .on_cluster = source->on_cluster};
    bool good = true;

    for (struct input *input = source->inputs; good && input < end; input++)
        good = parquet_splits_find(&input->parquet, &input->snapshot, &table, error);
    for (struct input *input = source->inputs; good && input < end; input++)
        parquet_splits_finish(&input->parquet, &input->snapshot, &table);
    parquet_table_release(&table);
    return good;
}

static bool divide(struct source *source, struct error *error) {
    uint64_t split_size =
        MAX(1, MIN(source->size / MAX(source->options.min_partitions, 1), SPLIT_MOST_BYTES));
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
        if (input->count == 1 && input->snapshot.size <= SNAPSHOT_TINY && !input->snapshot.live &&
            split_offsets_describe(input->offsets, 0, -1, &split, error))
            split_hashes_learn(input->hashes, 0, split_key(&split, input->snapshot.ends));
    }
    return true;
}

static struct source *make(const struct source_options *options, const struct source_place *place) {
    struct source *source = NEW(struct source);

    source_options_copy(&source->options, options);
    source->plan_digest = digest_join_number(
        digest_join_text(format_digest(options), options->path), options->min_partitions);
    source->on_cluster = place->on_cluster;
    source->store = place->live;
    renames_init(&source->renames);
    pthread_mutex_init(&source->lock, NULL);
    return source;
}

struct source *source_new(const struct source_options *options, const struct source_place *place,
                          struct watchlist *watch, struct error *error) {
    struct source *source = make(options, place);

    if (format_check(options, error) && take_snapshots(source, place, watch, error) &&
        divide(source, error)) {
        source->format = format_digest(&source->options);
        return source;
    }
    source_free(source);
    return NULL;
}

struct source *source_new_like(const struct source *like, struct live_list *list,
                               const char *folder, struct error *error) {
    struct source_place place = {folder, .on_cluster = like->on_cluster};
    struct source *source = make(&like->options, &place);

    source->format = like->format;
    if (add_files(source, list, &place, NULL, error) && divide(source, error))
        return source;
    source_free(source);
    return NULL;
}

struct source *source_new_division(struct source *source, enum division division) {
    struct source *made = NEW(struct source);

    *made = (struct source){.options = source->options,
                            .plan_digest = source->plan_digest,
                            .format = source->format,
                            .division = division,
                            .store = source->store,
                            .lock = PTHREAD_MUTEX_INITIALIZER};

    pthread_mutex_lock(&source->lock);
    vector_push(&source->divisions, made);
    pthread_mutex_unlock(&source->lock);
    return made;
}

struct input *source_add_input(struct source *division, const struct input *original,
                               struct split_offsets *offsets) {
    division->inputs =
        memory_resize(division->inputs, division->input_count + 1, sizeof *division->inputs);

    struct input *input = &division->inputs[division->input_count++];
    *input = *original;
    input->first = division->split_count;
    input->shares_splits = !offsets;
    if (offsets) {
        input->count = split_offsets_splits(offsets);
        input->division = division->division;
        input->settled = 0;
        input->offsets = offsets;
        input->hashes = split_hashes_new(&original->snapshot, offsets, input->count);
    }
    division->split_count += input->count;
    return input;
}

static void free_splits(struct source *source) {
    for (struct input *input = source->inputs; input < source->inputs + source->input_count;
         input++) {
        if (!input->shares_splits) {
            split_hashes_free(input->hashes);
            split_offsets_free(input->offsets);
        }
    }
    pthread_mutex_destroy(&source->lock);
}

static void free_division(struct source *division) {
    free_splits(division);
    free(division->inputs);
    free(division);
}

void source_drop_division(struct source *source, struct source *division) {
    pthread_mutex_lock(&source->lock);
    vector_each (known, &source->divisions)
        if (*known == division)
            *known = vector_pop(&source->divisions);
    pthread_mutex_unlock(&source->lock);
    free_division(division);
}

void source_free(struct source *source) {
    if (!source)
        return;

    vector_each (division, &source->divisions)
        free_division(*division);
    vector_release(&source->divisions);

    free_splits(source);
    for (size_t i = 0; i < source->input_count; i++) {
        parquet_splits_release(&source->inputs[i].parquet);
        live_file_free(source->inputs[i].snapshot.live);
        path_release(&source->inputs[i].snapshot.path);
    }
    free(source->inputs);
    vector_each (name, &source->dangling.all)
        free(*name);
    vector_release(&source->dangling.all);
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

const struct paths *source_dangling_links(const struct source *source) {
    return &source->dangling;
}

uint64_t source_split_count(const struct source *source) {
    return source->split_count;
}

uint64_t source_size(const struct source *source) {
    return source->size;
}

bool source_is_live(const struct source *source) {
    for (size_t i = 0; i < source->input_count; i++)
        if (!source->inputs[i].snapshot.live)
            return false;
    return source->options.live;
}

bool source_split_is_live(const struct source *source, uint64_t split) {
    return source_find_split(source, split).input->snapshot.live;
}

bool source_is_parsed(const struct source *source) {
    return source->options.format == SOURCE_CSV;
}

const char *source_split_name(const struct source *source, uint64_t split) {
    return source_find_split(source, split).input->snapshot.name;
}

int input_open_split(struct file_split found, struct text_use use, struct split *split,
                     struct error *error) {
    if (found.input->unpacking)
        return compressed_text_open(found.input->unpacking, found, use, split, error);

    int fd = snapshot_open(&found.input->snapshot, error);
    if (fd >= 0 && !split_offsets_describe(found.input->offsets, found.index, fd, split, error))
        file_close(&fd);
    return fd;
}

bool source_lines_before(struct source *source, uint64_t split, uint64_t *lines) {
    struct split description;
    struct error ignored;
    int fd = input_open_split(source_find_split(source, split), (struct text_use){0}, &description,
                              &ignored);

    if (fd < 0)
        return false;
    *lines = description.lines_before + error_location_count_lines(byte_stream_from_file(
                                            fd, description.name, 0, description.begin, NULL));
    file_close(&fd);
    return true;
}

struct digest source_plan_digest(const struct source *source) {
    return source->plan_digest;
}

struct digest source_identity(const struct source *source, uint64_t split) {
    struct file_split found = source_find_split(source, split);
    const struct snapshot *file = &found.input->snapshot;
    struct digest identity = digest_join(source->format, file->identity);

    /* The samples are there anyway, and guard against a filesystem with coarse times. */
    identity = digest_join(identity, file->ends);
    if (format_shows_path(&source->options))
        identity = digest_join_text(identity, file->path.written);
    return digest_join(identity, split_offsets_identity(found.input->offsets, found.index));
}

struct digest source_place_in_file(const struct source *source, uint64_t split) {
    struct file_split found = source_find_split(source, split);
    const struct snapshot *file = &found.input->snapshot;
    const uint64_t numbers[] = {file->path.status.st_dev, file->path.status.st_ino,
                                found.input->division, source->options.min_partitions, found.index};

    return digest_join(source->format,
                       digest_of((struct slice){(const char *)numbers, sizeof numbers}));
}

struct digest source_place_in_text(const struct source *source, uint64_t split) {
    struct file_split found = source_find_split(source, split);
    const struct input *input = found.input;
    uint64_t place = split_offsets_after(input->offsets, found.index) - input->snapshot.padding;

    if (input->division != DIVISION_BLOCKS)
        return (struct digest){0};
    return digest_join_number(input->unpacking ? input->text_head : input->snapshot.head, place);
}

struct digest source_key(struct source *source, uint64_t split) {
    struct file_split found = source_find_split(source, split);

    return split_hashes_key(found.input->hashes, found.index);
}

void source_learn(struct source *source, uint64_t split, struct digest key) {
    struct file_split found = source_find_split(source, split);

    split_hashes_learn(found.input->hashes, found.index, key);
}

/* A block of a compressed text is in a file of our own, which cannot change. */
static bool learn_block_key(struct file_split found, struct digest read, struct error *error) {
    split_hashes_learn(found.input->hashes, found.index, read);
    return !digest_known(read) ||
           digest_equal(read, split_hashes_key(found.input->hashes, found.index)) ||
           byte_stream_stale(found.input->snapshot.name, "overwritten", error);
}

static bool hash_block(struct file_split found, struct error *error) {
    struct split block;
    struct digest key;
    int fd = input_open_split(found, (struct text_use){0}, &block, error);
    bool good = fd >= 0 && split_hash(&block, &found.input->snapshot, fd, &key, error) &&
                learn_block_key(found, key, error);

    file_close(&fd);
    return good;
}

bool source_hash(struct source *source, uint64_t split, struct error *error) {
    struct file_split found = source_find_split(source, split);

    if (digest_known(split_hashes_key(found.input->hashes, found.index)))
        return true;
    if (found.input->unpacking)
        return hash_block(found, error);

    int fd = snapshot_open(&found.input->snapshot, error);
    bool good = fd >= 0 && split_hashes_hash(found.input->hashes, found.index, fd, error);
    file_close(&fd);
    return good;
}

struct digest source_head_digest(const struct source *source, uint64_t split) {
    const struct input *input = source_find_split(source, split).input;

    return input->snapshot.size > CHEAP_TO_HASH || input->unpacking ? input->snapshot.head
                                                                    : (struct digest){0};
}

static int open_checked(struct file_split found, struct split *split, struct error *error) {
    const struct input *input = found.input;
    int fd = snapshot_open(&input->snapshot, error);

    if (fd >= 0 &&
        (!split_hashes_check(input->hashes, found.index, fd, (struct digest){0}, error) ||
         !split_offsets_describe(input->offsets, found.index, fd, split, error)))
        file_close(&fd);
    return fd;
}

bool source_open(struct source *source, uint64_t split, uint64_t from, struct text_use use,
                 struct message *message, struct error *error) {
    struct file_split found = source_find_split(source, split);
    const struct input *input = found.input;
    struct split description = {0};
    int fd = input->unpacking ? input_open_split(found, use, &description, error)
                              : open_checked(found, &description, error);

    if (fd < 0)
        return false;
    description.begin = MAX(description.begin, from);
    split_put(&description, &message->body);
    message_attach(message, fd);
    return true;
}

bool source_confirm(struct source *source, uint64_t split, struct digest read,
                    struct error *error) {
    struct file_split found = source_find_split(source, split);

    if (found.input->unpacking)
        return learn_block_key(found, read, error);
    if (split_hashes_match(found.input->hashes, found.index, read))
        return true;

    int fd = snapshot_open(&found.input->snapshot, error);
    bool good = fd >= 0 && split_hashes_check(found.input->hashes, found.index, fd, read, error);
    file_close(&fd);
    return good;
}

bool source_vouch(struct source *source, uint64_t split, uint64_t from, struct digest read) {
    struct file_split found = source_find_split(source, split);
    struct error ignored;

    if (!found.input->snapshot.live || (!from && digest_equal(read, source_key(source, split))))
        return true;
    if (!digest_known(source_key(source, split)))
        return false;

    int fd = snapshot_open(&found.input->snapshot, &ignored);
    bool holds = fd >= 0 && split_hashes_vouch(found.input->hashes, found.index, fd, from, read);
    file_close(&fd);
    return holds;
}
