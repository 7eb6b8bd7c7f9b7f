/*
 * A scatter sorts its records into runs that fit in memory. A gather merges its partition's part of
 * every run, first merging neighbours into spills if there are too many to read at once.
 *
 * Where segments are cut decides where partitions are, so that depends on encoded bytes alone.
 */
#include "shuffle/sort.h"

#include <stdlib.h>

#include "record/aliases.h"
#include "record/codec.h"
#include "record/cpython.h"
#include "shuffle/huge_pages.h"
#include "shuffle/merge.h"
#include "shuffle/order.h"
#include "shuffle/sorter.h"

enum {
    LARGEST_RUN = 24 << 20, /* with its arrays; sorting more at once only misses the cache more */
    SMALL_RUN = 256 << 10,  /* a run that outgrows this gets all its room at once */
    SEGMENTS_PER_RUN = 128, /* at least, so that even few records have fences to part them by */
    MOST_KEY_TRIES = 8,
    PREFETCH_AHEAD = 16
};

/* A run_entry in a buffer that may move. */
struct held {
    uint32_t start, key_offset;
};

enum {
    BYTES_PER_RECORD = sizeof(struct held) + sizeof(struct value) + 2 * sizeof(struct sort_item),
    /* Once a key with items or objects is decoded. */
    BYTES_PER_DEEP_KEY = 64,
    DEEP_KEY_GROWTH = 4
};

struct scatter {
    const struct shuffle *shuffle;
    struct run_writer writer;
    struct arena arena;

    /* The run being filled. */
    struct buffer bodies;
    VECTOR(struct held) held;
    uint64_t cost, most_cost;
    struct buffer arrays; /* keys and sort items */
    struct arena keys_arena;
};

static struct run_entry entry_at(const struct scatter *scatter, size_t index) {
    const struct held *held = &scatter->held.items[index];
    size_t end = index + 1 < scatter->held.count ? held[1].start : scatter->bodies.size;

    return (struct run_entry){scatter->bodies.data + held->start, (uint32_t)(end - held->start),
                              held->key_offset};
}

static bool write_in_order(struct scatter *scatter, const struct sort_item *items,
                           struct error *error) {
    struct run_writer *writer = &scatter->writer;
    size_t count = scatter->held.count;

    writer->segment_size = MIN(scatter->bodies.size / SEGMENTS_PER_RUN, FULL_RUN_SEGMENT);
    for (size_t i = 0; i < count; i++) {
        struct run_entry entry = entry_at(scatter, items[i].index);

        if (i + 2 * (size_t)PREFETCH_AHEAD < count) {
            const struct held *soon = &scatter->held.items[items[i + PREFETCH_AHEAD].index];

            __builtin_prefetch(&scatter->held.items[items[i + 2 * (size_t)PREFETCH_AHEAD].index]);
            __builtin_prefetch(scatter->bodies.data + soon->start);
            __builtin_prefetch(scatter->bodies.data + soon->start + MEMORY_PADDING);
        }
        if (writer->records == 0 &&
            !fences_add(&writer->file.metadata, entry, i == 0, &scatter->keys_arena, error))
            return false;
        if (!run_writer_add(writer, entry, error))
            return false;
    }
    return run_writer_flush(writer, error);
}

static bool write_run(struct scatter *scatter, struct error *error) {
    size_t count = scatter->held.count;
    size_t size = count * (sizeof(struct value) + 2 * sizeof(struct sort_item));

    if (count == 0)
        return true;
    if (size > scatter->arrays.capacity)
        huge_pages_reserve(&scatter->arrays, size + size / 8);

    struct value *keys = (struct value *)scatter->arrays.data;
    struct sort_item *items = (struct sort_item *)(keys + count);
    for (size_t i = 0; i < count; i++) {
        struct slice encoded = run_entry_key(entry_at(scatter, i));

        __builtin_prefetch(entry_at(scatter, MIN(i + 2 * (size_t)PREFETCH_AHEAD, count - 1)).body);
        if (!order_decode(&encoded, &scatter->keys_arena, &keys[i], error))
            return false;
    }
    if (!sorter_sort(keys, count, scatter->shuffle->kind == SHUFFLE_SORT_DESCENDING, items,
                     error) ||
        !write_in_order(scatter, items, error))
        return false;

    arena_reset(&scatter->keys_arena);
    scatter->bodies.size = scatter->held.count = scatter->cost = 0;
    return true;
}

/* Tries a few places that have the key's tag: memmem() takes longer to start than this to end. */
static const char *find_in_record(struct slice record, struct slice key) {
    if (key.size > record.size)
        return NULL;

    const char *at = record.data, *last = at + record.size - key.size;
    for (int tries = 0; tries < MOST_KEY_TRIES && at <= last; tries++, at++) {
        at = memchr(at, key.data[0], (size_t)(last - at) + 1);
        if (!at || memcmp(at, key.data, key.size) == 0)
            return at;
    }
    return NULL;
}

/* Encodes a key after its record, unless the record has the same bytes. Gives where they are. */
static bool add_key(struct buffer *bodies, size_t start, const struct value *key,
                    struct slice *encoded, struct error *error) {
    size_t end = bodies->size;

    if (!codec_encode(key, bodies, error))
        return false;
    *encoded = (struct slice){bodies->data + end, bodies->size - end};

    const char *found = find_in_record((struct slice){bodies->data + start, end - start}, *encoded);
    if (found) {
        encoded->data = found;
        bodies->size = end;
    }
    return true;
}

/* The record is the last of the bodies. */
static void hold(struct scatter *scatter, size_t start, size_t key_offset, size_t deep_key_size) {
    vector_push(&scatter->held, (struct held){(uint32_t)start, (uint32_t)key_offset});
    scatter->cost += scatter->bodies.size - start + BYTES_PER_RECORD;
    if (deep_key_size)
        scatter->cost += BYTES_PER_DEEP_KEY + DEEP_KEY_GROWTH * deep_key_size;
}

static bool add_record(struct scatter *scatter, const struct value *record, struct error *error) {
    struct buffer *bodies = &scatter->bodies;
    size_t start = bodies->size;
    struct value key, object;

    /* What is sorted is the record as its key function has left it. */
    if (UNLIKELY(scatter->shuffle->functions->changes) && aliases_may_be_in(*record)) {
        object = *record;
        record = &object;
        if (!cpython_box(&object, &scatter->arena, error))
            return false;
    }
    if (!function_call(scatter->shuffle->functions, record, 1, &scatter->arena, &key, error) ||
        !codec_encode(record, bodies, error))
        return false;

    struct slice encoded = {bodies->data + start, bodies->size - start};
    bool is_record =
        key.kind == record->kind && key.size == record->size && key.integer == record->integer;
    if (!is_record && !add_key(bodies, start, &key, &encoded, error))
        return false;
    if (bodies->size > INT32_MAX)
        return error_set(error, EIO, "a record of more than 2 GiB cannot be sorted");

    hold(scatter, start, (size_t)(encoded.data - bodies->data) - start,
         is_scalar(key) ? 0 : encoded.size);
    return true;
}

static bool take_up_entries(struct scatter *scatter, struct slice entries, struct error *error) {
    for (struct run_entry entry; entries.size; arena_reset(&scatter->arena)) {
        struct value key;

        if (!run_entry_read(&entries, &entry, error))
            return false;

        struct slice rest = run_entry_key(entry);
        if (!order_decode(&rest, &scatter->arena, &key, error))
            return false;

        size_t start = scatter->bodies.size;
        buffer_append(&scatter->bodies, entry.body, entry.size);
        hold(scatter, start, entry.key_offset,
             is_scalar(key) ? 0 : run_entry_key(entry).size - rest.size);
    }
    return true;
}

/* Runs that were full are written as they were, and the last is filled further. */
static bool take_up(struct scatter *scatter, const struct shuffle_file *earlier,
                    struct error *error) {
    struct fences *fences = fences_new(earlier, error);
    struct buffer loaded = {0};
    run_vector runs = {0};
    bool ok = fences && fences_select(fences, &(struct shuffle){.local = true}, &runs, error);

    vector_each (run, &runs) {
        while (ok && run->span.count) {
            if (scatter->bodies.size > SMALL_RUN)
                huge_pages_reserve(&scatter->bodies, scatter->most_cost);
            ok = span_load(&run->span, FULL_RUN_SEGMENT, &loaded, error) &&
                 take_up_entries(scatter, buffer_slice(&loaded), error);
        }
        if (run != &vector_last(&runs) || scatter->cost >= scatter->most_cost)
            ok = ok && write_run(scatter, error);
    }
    vector_release(&runs);
    buffer_release(&loaded);
    fences_free(fences);
    return ok;
}

static bool scatter_all(struct scatter *scatter, struct stream *input, struct error *error) {
    for (struct batch batch; stream_next(input, &batch, error); arena_reset(&scatter->arena)) {
        if (batch.count == 0)
            return write_run(scatter, error) &&
                   shuffle_file_write_end(&scatter->writer.file, error);
        if (scatter->bodies.size > SMALL_RUN)
            huge_pages_reserve(&scatter->bodies, scatter->most_cost);

        for (size_t i = 0; i < batch.count; i++) {
            if (!add_record(scatter, &batch.records[i], error))
                return shuffle_fail_at(&batch, i, error);
            if (scatter->cost >= scatter->most_cost && !write_run(scatter, error))
                return false;
        }
    }
    return false;
}

bool sort_scatter(const struct shuffle *shuffle, struct stream *input, struct output *output,
                  struct error *error) {
    struct scatter scatter = {
        .shuffle = shuffle,
        .writer.file.output = output,
        .most_cost = MIN(shuffle_memory(shuffle), LARGEST_RUN),
    };
    bool ok = (!shuffle->earlier || take_up(&scatter, shuffle->earlier, error)) &&
              scatter_all(&scatter, input, error);

    run_writer_release(&scatter.writer);
    arena_release(&scatter.arena);
    arena_release(&scatter.keys_arena);
    huge_pages_free(scatter.bodies.data);
    huge_pages_free(scatter.arrays.data);
    vector_release(&scatter.held);
    return ok;
}

struct gather {
    struct stream stream;
    const struct shuffle *shuffle;
    run_vector runs;
    struct shuffle_file *spill; /* which holds the runs, after a pass */
    struct merge *merge;
    struct arena arena;
    struct run_entry entries[BATCH_RECORDS];
    struct value records[BATCH_RECORDS];
};

/* How many runs from `first` on can be merged at once. Two always can. */
static size_t count_that_fit(const struct gather *gather, size_t first) {
    uint64_t cost = 0;
    size_t count = 0;

    for (; first + count < gather->runs.count; count++) {
        cost += merge_cost(&gather->runs.items[first + count]);
        if (count >= 2 && cost > shuffle_memory(gather->shuffle))
            break;
    }
    return count;
}

static void start_merge(struct gather *gather, size_t first, size_t count) {
    merge_free(gather->merge);
    gather->merge = merge_new(count ? &gather->runs.items[first] : NULL, count,
                              gather->shuffle->kind == SHUFFLE_SORT_DESCENDING);
}

static bool write_merged(struct gather *gather, struct run_writer *writer, struct error *error) {
    for (size_t count; merge_next(gather->merge, gather->entries, &count, error);) {
        if (count == 0)
            return run_writer_flush(writer, error);
        for (size_t i = 0; i < count; i++)
            if (!run_writer_add(writer, gather->entries[i], error))
                return false;
    }
    return false;
}

/* Leaves fewer runs, whose spans have only their counts so far. */
static bool write_pass(struct gather *gather, struct run_writer *writer, struct error *error) {
    size_t merged = 0;

    for (size_t first = 0, count; first < gather->runs.count; first += count) {
        size_t segments_before = writer->segments;

        count = count_that_fit(gather, first);
        start_merge(gather, first, count);
        if (!write_merged(gather, writer, error))
            return false;
        gather->runs.items[merged++] =
            (struct run){.span.count = writer->segments - segments_before};
    }
    gather->runs.count = merged;
    return shuffle_file_write_end(&writer->file, error);
}

static bool merge_into_spill(struct gather *gather, struct error *error) {
    struct output *output = output_new(gather->shuffle->scratch, 0);
    struct run_writer writer = {.file.output = output, .segment_size = FULL_RUN_SEGMENT};
    bool ok = write_pass(gather, &writer, error);

    run_writer_release(&writer);
    if (!ok) {
        output_free(output);
        return false;
    }

    shuffle_file_free(gather->spill);
    gather->spill = shuffle_file_of_spill(output, error);
    if (!gather->spill)
        return false;

    const struct segment *segments = shuffle_file_span(gather->spill, 0, 1).segments;
    vector_each (run, &gather->runs) {
        run->span.segments = segments;
        segments += run->span.count;
    }
    return true;
}

static bool gather_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct gather *gather = CONTAINER_OF(stream, struct gather, stream);

    arena_reset(&gather->arena);
    *batch = (struct batch){.records = gather->records};
    if (!merge_next(gather->merge, gather->entries, &batch->count, error))
        return false;

    for (size_t i = 0; i < batch->count; i++) {
        struct slice body = {gather->entries[i].body, gather->entries[i].size};

        if (!codec_decode(&body, &gather->arena, &gather->records[i]))
            return segment_damaged(error);
    }
    return true;
}

static void gather_free(struct stream *stream) {
    struct gather *gather = CONTAINER_OF(stream, struct gather, stream);

    arena_release(&gather->arena);
    merge_free(gather->merge);
    shuffle_file_free(gather->spill);
    vector_release(&gather->runs);
    free(gather);
}

struct stream *sort_gather(const struct shuffle *shuffle, struct fences *fences,
                           struct error *error) {
    struct gather *gather = NEW(struct gather);

    gather->stream = (struct stream){gather_next, gather_free};
    gather->shuffle = shuffle;

    bool ok = fences_select(fences, shuffle, &gather->runs, error);
    while (ok && count_that_fit(gather, 0) < gather->runs.count)
        ok = merge_into_spill(gather, error);
    if (!ok) {
        gather_free(&gather->stream);
        return NULL;
    }
    start_merge(gather, 0, gather->runs.count);
    return &gather->stream;
}
