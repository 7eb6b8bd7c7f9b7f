/*
 * A bucket that is too large and has several keys is dealt again, by another hash, into a spill
 * whose buckets are then walked in its place. One key, the likeliest to be hot, gets a bucket to
 * itself: so a hot key is usually copied once, and every round makes progress even if all hashes
 * collide.
 */
#include "shuffle/portion.h"

#include <stdlib.h>

#include "shuffle/shuffle_entry.h"

enum {
    CACHED_COST = 1 << 20,
    SPILL_BUCKETS = 64,
    SUSPECT_BUCKET = SPILL_BUCKETS
};

/* Buckets that are still to be walked: the gather's own at the bottom, then those of spills. */
struct level {
    struct shuffle_file **sides;
    size_t bucket, end;
};

struct portions {
    const struct shuffle *shuffle;
    size_t side_count;
    VECTOR(struct level) levels;
    struct span *spans;

    struct entry_reader reader, suspect_reader;
    struct entries *entries; /* allocated with the first bucket that is too large */
    struct key suspect;
    struct value hot_key;
    uint64_t unequal_keys;
};

static struct level *push_level(struct portions *portions, size_t bucket, size_t end) {
    struct shuffle_file **sides = memory_new(portions->side_count, sizeof(struct shuffle_file *));

    vector_push(&portions->levels, (struct level){sides, bucket, end});
    return &vector_last(&portions->levels);
}

static void pop_level(struct portions *portions) {
    struct level level = vector_pop(&portions->levels);

    if (portions->levels.count)
        for (size_t side = 0; side < portions->side_count; side++)
            shuffle_file_free(level.sides[side]);
    free(level.sides);
}

struct portions *portions_new(const struct shuffle *shuffle, struct shuffle_file *const *sides,
                              size_t side_count) {
    struct portions *portions = NEW(struct portions);
    uint64_t share = shuffle->local ? 0 : shuffle->partition;
    uint64_t shares = shuffle->local ? 1 : shuffle->partitions;
    size_t buckets = hash_bucket_count(shuffle);

    portions->shuffle = shuffle;
    portions->side_count = side_count;
    portions->spans = memory_new(side_count, sizeof *portions->spans);

    struct level *level =
        push_level(portions, share * buckets / shares, (share + 1) * buckets / shares);
    for (size_t side = 0; side < side_count; side++)
        level->sides[side] = sides[side];
    return portions;
}

void portions_free(struct portions *portions) {
    while (portions->levels.count)
        pop_level(portions);
    vector_release(&portions->levels);
    entry_reader_release(&portions->reader);
    entry_reader_release(&portions->suspect_reader);
    free(portions->entries);
    free(portions->spans);
    free(portions);
}

static uint64_t bucket_cost(const struct portions *portions, const struct level *level) {
    uint64_t cost = 0;

    for (size_t side = 0; side < portions->side_count; side++) {
        struct span span = shuffle_file_span(level->sides[side], level->bucket, level->bucket + 1);

        for (size_t i = 0; i < span.count; i++)
            cost += segment_cost(&span.segments[i]);
    }
    return cost;
}

/* Sets the spans to as many buckets as fit the cache, or else to one, and returns their cost. */
static uint64_t take_buckets(struct portions *portions, struct level *level) {
    uint64_t target = MIN(CACHED_COST, shuffle_memory(portions->shuffle)), total = 0;
    size_t first = level->bucket;

    for (; level->bucket < level->end; level->bucket++) {
        uint64_t cost = bucket_cost(portions, level);

        if (total && total + cost > target)
            break;
        total += cost;
    }
    for (size_t side = 0; side < portions->side_count; side++)
        portions->spans[side] = shuffle_file_span(level->sides[side], first, level->bucket);
    return total;
}

/* Makes the first key of the first segment the suspect, or that of the largest segment. */
static bool choose_suspect(struct portions *portions, bool largest, struct error *error) {
    const struct segment *chosen = NULL;

    for (size_t side = 0; side < portions->side_count; side++) {
        const struct span *span = &portions->spans[side];

        for (const struct segment *segment = span->segments; segment < span->segments + span->count;
             segment++)
            if (!chosen || (largest && segment->block.size > chosen->block.size))
                chosen = segment;
    }
    entry_reader_start(&portions->suspect_reader, (struct span){chosen, 1}, 1);
    if (!entry_reader_next(&portions->suspect_reader, portions->entries, error))
        return false;
    portions->suspect = portions->entries->keys[0];
    return portions->entries->count || segment_damaged(error);
}

static bool check_for_one_key(struct portions *portions, bool *one_key, struct error *error) {
    struct entries *entries = portions->entries;
    bool first = true; /* which is the suspect itself, even if that equals nothing */

    *one_key = true;
    if (!choose_suspect(portions, false, error))
        return false;

    for (size_t side = 0; side < portions->side_count && *one_key; side++) {
        entry_reader_start(&portions->reader, portions->spans[side], FULL_SEGMENT);
        do {
            if (!entry_reader_next(&portions->reader, entries, error))
                return false;
            for (size_t i = 0; i < entries->count && *one_key; i++, first = false)
                if (!first && !key_equal(&portions->suspect, &entries->keys[i], one_key, error))
                    return false;
        } while (entries->count && *one_key);
    }
    return true;
}

static bool deal_entry(struct portions *portions, struct bucket_writer *writer, size_t index,
                       struct error *error) {
    const struct key *key = &portions->entries->keys[index];
    struct slice value = portions->entries->values[index];
    bool is_suspect;

    if (!key_equal(&portions->suspect, key, &is_suspect, error))
        return false;

    uint64_t hash = key_is_unequal(key) ? portions->unequal_keys++
                                        : word_mix(key->hash, portions->levels.count);
    struct bucket *bucket = &writer->buckets[is_suspect ? SUSPECT_BUCKET : hash % SPILL_BUCKETS];
    if (!entry_write_key(key, &bucket->bytes, error))
        return false;
    buffer_append(&bucket->bytes, value.data, value.size);
    return bucket_writer_commit(writer, bucket, error);
}

static bool deal_span(struct portions *portions, struct span span, struct bucket_writer *writer,
                      struct error *error) {
    entry_reader_start(&portions->reader, span, FULL_SEGMENT);
    while (entry_reader_next(&portions->reader, portions->entries, error)) {
        if (portions->entries->count == 0)
            return bucket_writer_finish(writer, error);
        for (size_t i = 0; i < portions->entries->count; i++)
            if (!deal_entry(portions, writer, i, error))
                return false;
    }
    return false;
}

static struct shuffle_file *spill_span(struct portions *portions, struct span span,
                                       struct error *error) {
    struct output *output = output_new(portions->shuffle->scratch, 0);
    struct bucket_writer writer;

    bucket_writer_init(&writer, output, SUSPECT_BUCKET + 1, shuffle_memory(portions->shuffle));
    bool ok = deal_span(portions, span, &writer, error);
    bucket_writer_release(&writer);

    if (ok)
        return shuffle_file_of_spill(output, error);
    output_free(output);
    return NULL;
}

static bool deal_again(struct portions *portions, struct error *error) {
    if (!choose_suspect(portions, true, error))
        return false;

    struct level *level = push_level(portions, 0, SUSPECT_BUCKET + 1);
    for (size_t side = 0; side < portions->side_count; side++)
        if (!(level->sides[side] = spill_span(portions, portions->spans[side], error)))
            return false;
    return true;
}

bool portions_next(struct portions *portions, struct portion *portion, struct error *error) {
    *portion = (struct portion){portions->spans, portions->side_count, NULL};

    while (portions->levels.count) {
        uint64_t cost = take_buckets(portions, &vector_last(&portions->levels));
        bool one_key;

        if (cost == 0) {
            pop_level(portions);
            continue;
        }
        if (cost <= shuffle_memory(portions->shuffle))
            return true;

        if (!portions->entries)
            portions->entries = NEW(struct entries);
        if (!check_for_one_key(portions, &one_key, error))
            return false;
        if (one_key) {
            portion->hot_key = &portions->hot_key;
            return key_value(&portions->suspect, &portions->suspect_reader.arena,
                             &portions->hot_key, error);
        }
        if (!deal_again(portions, error))
            return false;
    }
    portion->sides = NULL;
    return true;
}
