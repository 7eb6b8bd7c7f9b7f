/*
 * Each is stored as a byte that says whether a run starts here, then the key. A key is cut short at
 * its first long text, so that they stay small. Every bound is such a fence, and against those a
 * key falls on the same side whether it was cut or not.
 */
#include "shuffle/fences.h"

#include <stdlib.h>

#include "record/codec.h"
#include "shuffle/order.h"
#include "shuffle/sorter.h"

enum {
    LONG_TEXT = 200 /* in characters */
        ,
    LEAST_RANGES = 1024
};

struct fences {
    struct span segments;
    struct bound *bounds;      /* one for each segment */
    VECTOR(size_t) run_starts; /* in segments, and the end of the last */
    struct arena arena;

    /* Made at first need: the segments by fence, and how many records those before each hold. */
    struct rank {
        size_t segment;
        uint64_t records_before;
    } * ranks;
    uint64_t records;
};

/* Returns whether the key holds a long text. */
static bool shorten(struct value *key) {
    if (key->kind == VALUE_TUPLE || key->kind == VALUE_LIST) {
        for (uint32_t i = 0; i < key->size; i++) {
            if (shorten(&key->items[i])) {
                key->size = i + 1;
                return true;
            }
        }
    } else if (key->kind == VALUE_STR || key->kind == VALUE_BYTES) {
        uint32_t size = 0, characters = 0;

        for (; size < key->size; size++) {
            bool continues = key->kind == VALUE_STR && (key->text[size] & 0xc0) == 0x80;

            if (!continues && characters++ == LONG_TEXT)
                break;
        }
        key->size = size;
        return characters >= LONG_TEXT;
    }
    return false;
}

bool fences_add(struct buffer *metadata, struct run_entry entry, bool starts_run,
                struct arena *arena, struct error *error) {
    struct slice encoded = run_entry_key(entry);
    struct value key;

    if (!codec_decode(&encoded, arena, &key))
        return segment_damaged(error);
    shorten(&key);
    buffer_append_byte(metadata, starts_run);
    return codec_encode(&key, metadata, error);
}

static bool read_metadata(struct fences *fences, struct slice metadata, struct error *error) {
    for (size_t i = 0; i < fences->segments.count; i++) {
        struct bound *bound = &fences->bounds[i];

        if (metadata.size == 0)
            return segment_damaged(error);
        if (metadata.data[0] || i == 0)
            vector_push(&fences->run_starts, i);

        bound->encoded = metadata = (struct slice){metadata.data + 1, metadata.size - 1};
        if (!order_decode(&metadata, &fences->arena, &bound->key, error))
            return false;
        bound->encoded.size -= metadata.size;
    }
    vector_push(&fences->run_starts, fences->segments.count);
    return true;
}

struct fences *fences_new(const struct shuffle_file *file, struct error *error) {
    struct fences *fences = NEW(struct fences);

    fences->segments = shuffle_file_span(file, 0, 1);
    fences->bounds = memory_new(fences->segments.count, sizeof *fences->bounds);
    if (read_metadata(fences, shuffle_file_metadata(file), error))
        return fences;
    fences_free(fences);
    return NULL;
}

void fences_free(struct fences *fences) {
    if (!fences)
        return;

    arena_release(&fences->arena);
    vector_release(&fences->run_starts);
    free(fences->bounds);
    free(fences->ranks);
    free(fences);
}

static bool rank_fences(struct fences *fences, struct error *error) {
    size_t count = fences->segments.count;
    struct value *keys = memory_new(count, sizeof *keys);
    struct sort_item *items = memory_new(2 * count, sizeof *items);

    for (size_t i = 0; i < count; i++)
        keys[i] = fences->bounds[i].key;

    bool ok = sorter_sort(keys, count, false, items, error);
    if (ok) {
        fences->ranks = memory_new(count, sizeof *fences->ranks);
        for (size_t i = 0; i < count; i++) {
            fences->ranks[i] = (struct rank){items[i].index, fences->records};
            fences->records += fences->segments.segments[items[i].index].records;
        }
    }
    free(keys);
    free(items);
    return ok;
}

static uint64_t scale_up(uint64_t number, uint64_t numerator, uint64_t denominator) {
    return (uint64_t)(((unsigned __int128)number * numerator + denominator - 1) / denominator);
}

/*
 * Into how many ranges the keys are cut. Each costs a look at every run, so with many short runs
 * that would be the square of their number, and some partitions are left empty instead.
 */
static uint64_t count_ranges(const struct fences *fences, const struct shuffle *shuffle) {
    uint64_t run_length = fences->records / (fences->run_starts.count - 1);

    return MIN(shuffle->partitions, MAX(run_length, LEAST_RANGES));
}

/* The bound at which a range starts, or NULL at either end of all. */
static const struct bound *bound_before(const struct fences *fences, const struct shuffle *shuffle,
                                        uint64_t range) {
    uint64_t ranges = count_ranges(fences, shuffle);

    if (range == 0 || range == ranges)
        return NULL;
    if (shuffle->kind == SHUFFLE_SORT_DESCENDING)
        range = ranges - range;

    /* Rounding up fills the partition with the lowest keys even when there are few. */
    uint64_t below = scale_up(fences->records, range, ranges);
    size_t low = 0, high = fences->segments.count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (fences->ranks[middle].records_before < below)
            low = middle + 1;
        else
            high = middle;
    }
    return &fences->bounds[fences->ranks[low].segment];
}

/* Finds the first of the segments from *low to `high` whose fence has passed the bound. */
static bool search_run(const struct fences *fences, const struct bound *bound, bool descending,
                       size_t *low, size_t high, struct error *error) {
    while (*low < high) {
        size_t middle = (*low + high) / 2;
        bool passed;

        if (!bound_is_passed(bound, &fences->bounds[middle], descending, &passed, error))
            return false;
        if (passed)
            high = middle;
        else
            *low = middle + 1;
    }
    return true;
}

/* Sets the span of a run whose bounds are given. */
static bool select_segments(const struct fences *fences, size_t number, bool descending,
                            struct run *run, struct error *error) {
    size_t start = fences->run_starts.items[number], end = fences->run_starts.items[number + 1];
    size_t first = start, last = run->until ? start : end;

    if ((run->from && !search_run(fences, run->from, descending, &first, end, error)) ||
        (run->until && !search_run(fences, run->until, descending, &last, end, error)))
        return false;
    if (first > last)
        return run_has_no_order(error);

    /* The segment before has not passed the bound at its start, but may have by its end. */
    if (first > start && fences->segments.segments[first - 1].records > 1)
        first--;
    else
        run->from = NULL;
    run->span = (struct span){fences->segments.segments + first, last - first};
    return true;
}

bool fences_select(struct fences *fences, const struct shuffle *shuffle, run_vector *runs,
                   struct error *error) {
    struct run range = {0};

    if (!shuffle->local && shuffle->partitions > 1 && fences->segments.count) {
        if (!fences->ranks && !rank_fences(fences, error))
            return false;

        uint64_t ranges = count_ranges(fences, shuffle);
        uint64_t first = scale_up(shuffle->partition, ranges, shuffle->partitions);
        uint64_t end = scale_up(shuffle->partition + 1, ranges, shuffle->partitions);

        range.from = bound_before(fences, shuffle, first);
        range.until = bound_before(fences, shuffle, end);
        if (range.from == range.until)
            return true;
    }

    for (size_t number = 0; number + 1 < fences->run_starts.count; number++) {
        struct run run = range;

        if (!select_segments(fences, number, shuffle->kind == SHUFFLE_SORT_DESCENDING, &run, error))
            return false;
        if (run.span.count)
            vector_push(runs, run);
    }
    return true;
}
