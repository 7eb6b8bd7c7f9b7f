/*
 * A tree of losers over the runs' next keys. Run r is the leaf at count + r, and each inner node
 * remembers who lost there, so a new key replays one path. Most matches are settled by prefixes.
 */
#include "shuffle/merge.h"

#include <stdlib.h>

#include "native/vm/runtime.h"
#include "shuffle/order.h"

enum {
    CACHE_LINE = 64,
    FETCHED_AHEAD = 3 * CACHE_LINE,
    CURSOR_OVERHEAD = 8 << 10 /* mostly its arena's first chunk */
};

#define FAMILY_ENDED UINT32_MAX
#define NO_RUN UINT32_MAX

struct cursor {
    struct run rest;
    struct buffer segment;
    struct slice unread;
    struct run_entry entry;
    struct value key;
    struct arena arena; /* of the key */
};

struct merge {
    bool descending;
    size_t count;
    struct cursor *cursors;
    struct prefix *prefixes; /* apart from the cursors, to stay in the cache */
    uint32_t *losers;        /* node 0 has the winner */
    bool started;
    bool winner_was_given; /* and its segment is used up, but the last batch points into it */
};

uint64_t merge_cost(const struct run *run) {
    uint64_t largest = 0;

    for (size_t i = 0; i < run->span.count; i++)
        largest = MAX(largest, run->span.segments[i].block.size);
    return largest + CURSOR_OVERHEAD;
}

struct merge *merge_new(const struct run *runs, size_t count, bool descending) {
    struct merge *merge = NEW(struct merge);

    merge->descending = descending;
    merge->count = count;
    merge->cursors = memory_new(count, sizeof *merge->cursors);
    merge->prefixes = memory_new(count, sizeof *merge->prefixes);
    merge->losers = memory_new(count, sizeof *merge->losers);
    for (size_t i = 0; i < count; i++) {
        merge->cursors[i].rest = runs[i];
        merge->losers[i] = NO_RUN;
    }
    return merge;
}

void merge_free(struct merge *merge) {
    if (!merge)
        return;

    for (size_t i = 0; i < merge->count; i++) {
        buffer_release(&merge->cursors[i].segment);
        arena_release(&merge->cursors[i].arena);
    }
    free(merge->cursors);
    free(merge->prefixes);
    free(merge->losers);
    free(merge);
}

/* Reads the next entry of `in` into the cursor, and says how its key was encoded. */
HOT bool read_entry(struct cursor *cursor, struct slice *in, struct slice *encoded,
                    struct error *error) {
    struct run_entry entry;

    if (!run_entry_read(in, &entry, error))
        return false;
    if (cursor->arena.chunks)
        arena_reset(&cursor->arena);
    cursor->entry = entry;

    struct slice key = run_entry_key(entry), rest = key;
    if (!order_decode(&rest, &cursor->arena, &cursor->key, error))
        return false;
    *encoded = (struct slice){key.data, key.size - rest.size};
    return true;
}

/* Finds the first entry of the cursor's segment that has passed a bound. */
static bool find_cut(struct cursor *cursor, const struct bound *bound, bool descending, size_t *cut,
                     struct error *error) {
    struct slice in = buffer_slice(&cursor->segment);

    for (*cut = 0; in.size; *cut = cursor->segment.size - in.size) {
        struct bound key;
        bool passed;

        if (!read_entry(cursor, &in, &key.encoded, error))
            return false;
        key.key = cursor->key;
        if (!bound_is_passed(bound, &key, descending, &passed, error))
            return false;
        if (passed)
            break;
    }
    return true;
}

static bool load_segment(struct cursor *cursor, bool descending, struct error *error) {
    struct run *rest = &cursor->rest;

    if (!span_load(&rest->span, 1, &cursor->segment, error))
        return false;

    size_t start = 0, end = cursor->segment.size;
    if ((rest->from && !find_cut(cursor, rest->from, descending, &start, error)) ||
        (rest->until && !rest->span.count &&
         !find_cut(cursor, rest->until, descending, &end, error)))
        return false;
    if (start > end)
        return run_has_no_order(error);

    rest->from = NULL;
    cursor->unread = (struct slice){cursor->segment.data + start, end - start};
    return true;
}

static bool advance(struct merge *merge, uint32_t run, struct error *error) {
    struct cursor *cursor = &merge->cursors[run];
    struct slice encoded;

    while (UNLIKELY(cursor->unread.size == 0)) {
        if (cursor->rest.span.count == 0) {
            merge->prefixes[run].family = FAMILY_ENDED;
            merge->prefixes[run].bits = 0;
            return true;
        }
        if (!load_segment(cursor, merge->descending, error))
            return false;
    }
    if (!read_entry(cursor, &cursor->unread, &encoded, error))
        return false;

    /* The runs are more streams than the processor follows by itself. */
    for (size_t ahead = 0; ahead < FETCHED_AHEAD; ahead += CACHE_LINE)
        __builtin_prefetch(cursor->unread.data + ahead);
    order_prefix(&cursor->key, merge->descending, &merge->prefixes[run]);
    return true;
}

static bool wins_by_key(const struct merge *merge, uint32_t a, uint32_t b, bool *wins,
                        struct error *error) {
    if (merge->prefixes[a].family == FAMILY_ENDED || merge->prefixes[b].family == FAMILY_ENDED) {
        *wins = merge->prefixes[b].family == FAMILY_ENDED;
        return true;
    }

    const struct value *earlier = &merge->cursors[MIN(a, b)].key;
    const struct value *later = &merge->cursors[MAX(a, b)].key;
    bool later_wins;
    if (!order_less(merge->descending ? earlier : later, merge->descending ? later : earlier,
                    &later_wins, error))
        return false;
    *wins = later_wins == (a > b);
    return true;
}

/* Reads a run's next key and plays it up the tree. At the start it waits at the first free node. */
static bool replay(struct merge *merge, uint32_t run, struct error *error) {
    uint32_t *losers = merge->losers;
    size_t node = (merge->count + run) / 2;

    if (!advance(merge, run, error))
        return false;

    const struct prefix *prefixes = merge->prefixes;
    unsigned __int128 bits = prefixes[run].bits;
    unsigned family = prefixes[run].family;
    for (; node > 0 && losers[node] != NO_RUN; node /= 2) {
        uint32_t rival = losers[node];
        unsigned __int128 theirs = prefixes[rival].bits;
        bool rival_wins = theirs < bits;

        if (UNLIKELY(theirs == bits || prefixes[rival].family != family)) {
            bool by_key;

            if (!wins_by_key(merge, rival, run, &by_key, error))
                return false;
            rival_wins = by_key;
            family = prefixes[by_key ? rival : run].family;
        }

        /* Without a branch, which could not be predicted. */
        uint32_t swap = (run ^ rival) & -(uint32_t)rival_wins;
        losers[node] = rival ^ swap;
        run ^= swap;
        bits ^= (bits ^ theirs) & (unsigned __int128)(__int128)-(int64_t)rival_wins;
    }
    losers[node] = run;
    return true;
}

bool merge_next(struct merge *merge, struct run_entry *entries, size_t *count,
                struct error *error) {
    for (uint32_t run = 0; !merge->started && run < merge->count; run++)
        if (!replay(merge, run, error))
            return false;
    if (merge->winner_was_given && !replay(merge, merge->losers[0], error))
        return false;
    merge->started = true;
    merge->winner_was_given = false;

    for (*count = 0; merge->count && *count < BATCH_RECORDS;) {
        uint32_t winner = merge->losers[0];
        const struct cursor *cursor = &merge->cursors[winner];

        if (merge->prefixes[winner].family == FAMILY_ENDED)
            break;
        entries[(*count)++] = cursor->entry;
        if (cursor->unread.size == 0 && cursor->rest.span.count) {
            merge->winner_was_given = true;
            break;
        }
        if (!replay(merge, winner, error))
            return false;
    }
    return true;
}
