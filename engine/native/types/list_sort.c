/*
 * Keys of one kind are first sorted by a prefix: 64 bits whose order is theirs, as far as it goes.
 * That takes no comparison of values and few branches. Only keys whose prefixes tie are compared.
 */
#include "native/types/list_sort.h"

#include <math.h>
#include <stdlib.h>

#include "base/swar.h"
#include "native/types/compare.h"
#include "record/scalar.h"

enum {
    MOST_RANKED = 32, /* up to here, comparing every pair is quicker than passes over buckets */
    BUCKETS = 256
};

_Static_assert(MOST_RANKED < 64, "the ranks that are taken fit a word");
_Static_assert(
    ORDER_LESS<ORDER_GREATER && ORDER_EQUAL<ORDER_GREATER && ORDER_NAN> ORDER_GREATER && ORDER_BAIL>
        ORDER_GREATER,
    "failures come last");

static const uint64_t SIGN_BIT = UINT64_C(1) << 63;

struct entry {
    uint64_t prefix;
    size_t index;
};

struct sorting {
    const struct value *keys;
    enum order first; /* how a key compares with those that it must come before */
    struct entry *spare;
};

/* A tuple's order starts with its first item's. */
static inline const struct value *leader(const struct value *key) {
    return key->kind == VALUE_TUPLE && key->size ? key->items : key;
}

static inline bool find_prefix(struct value key, uint64_t *prefix) {
    switch (key.kind) {
    case VALUE_INT:
    case CASE_TIME:
        *prefix = (uint64_t)key.integer ^ SIGN_BIT;
        return true;
    case VALUE_FLOAT:
        key.real += 0.0; /* the two zeros are equal */
        *prefix = key.integer < 0 ? ~(uint64_t)key.integer : (uint64_t)key.integer ^ SIGN_BIT;
        return !isnan(key.real);
    case VALUE_STR:
    case VALUE_BYTES:
        *prefix = __builtin_bswap64(key.size < WORD_BYTES ? word_start(key.text, key.size)
                                                          : word_at(key.text));
        return true;
    default:
        return false;
    }
}

static bool fill_prefixes(const struct sorting *sorting, struct entry *entries, size_t count) {
    const struct value *keys = sorting->keys;
    uint64_t flip = sorting->first == ORDER_GREATER ? UINT64_MAX : 0;

    for (size_t i = 0; i < count; i++) {
        const struct value *key = leader(&keys[i]);
        uint64_t prefix;

        if (keys[i].kind != keys->kind || key->kind != leader(keys)->kind ||
            (key->kind == VALUE_DATETIME && !times_are_comparable(*key, *leader(keys))) ||
            !find_prefix(*key, &prefix))
            return false;
        entries[i] = (struct entry){prefix ^ flip, i};
    }
    return true;
}

/* An entry's place is the number of those that come before it. */
static void sort_by_rank(struct entry *entries, size_t count, struct entry *spare) {
    uint64_t taken = 0;

    ASSERT(count <= MOST_RANKED);
    memcpy(spare, entries, count * sizeof *spare);
    for (size_t i = 0; i < count; i++) {
        size_t rank = 0;

        for (size_t j = 0; j < count; j++)
            rank += spare[j].prefix < spare[i].prefix;
        rank += (size_t)__builtin_ctzll(~(taken >> rank)); /* after its equals so far */
        taken |= UINT64_C(1) << rank;
        entries[rank] = spare[i];
    }
}

/* From the lowest byte up, leaving out those in which no prefixes differ. */
static void sort_by_radix(struct entry *entries, size_t count, struct entry *spare) {
    struct entry *from = entries;
    uint64_t differing = 0;
    bool in_order = true;

    for (size_t i = 1; i < count; i++) {
        differing |= entries[i].prefix ^ entries->prefix;
        in_order &= entries[i - 1].prefix <= entries[i].prefix;
    }
    for (unsigned shift = 0; shift < 64 && !in_order; shift += 8) {
        if ((differing >> shift) % BUCKETS == 0)
            continue;

        struct entry *to = from == entries ? spare : entries;
        uint32_t places[BUCKETS + 1] = {0};

        for (size_t i = 0; i < count; i++)
            places[(from[i].prefix >> shift) % BUCKETS + 1]++;
        for (size_t i = 1; i < BUCKETS; i++)
            places[i] += places[i - 1];
        for (size_t i = 0; i < count; i++)
            to[places[(from[i].prefix >> shift) % BUCKETS]++] = from[i];
        from = to;
    }
    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
}

static enum order compare(const struct sorting *sorting, struct entry a, struct entry b) {
    return compare_order(sorting->keys[a.index], sorting->keys[b.index]);
}

/* Whether each must come before the one that it follows. */
static bool is_backward(const struct sorting *sorting, const struct entry *entries, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (compare(sorting, entries[i], entries[i - 1]) != sorting->first)
            return false;
    return true;
}

static void turn_round(struct entry *entries, size_t count, struct entry *spare) {
    memcpy(spare, entries, count * sizeof *spare);
    for (size_t i = 0; i < count; i++)
        entries[i] = spare[count - 1 - i];
}

static bool merge_sort(const struct sorting *sorting, struct entry *entries, size_t count) {
    struct entry *spare = sorting->spare;
    size_t half = count / 2;

    if (count < 2)
        return true;
    if (count > MOST_RANKED && is_backward(sorting, entries, count)) {
        turn_round(entries, count, spare);
        return true;
    }
    if (!merge_sort(sorting, entries, half) || !merge_sort(sorting, entries + half, count - half))
        return false;

    /* Logs come in order, more or less. */
    enum order order = compare(sorting, entries[half], entries[half - 1]);
    if (order != sorting->first)
        return order <= ORDER_GREATER;

    memcpy(spare, entries, half * sizeof *spare);
    for (size_t left = 0, right = half, out = 0; left < half; out++) {
        order = right < count ? compare(sorting, entries[right], spare[left]) : ORDER_EQUAL;
        if (order > ORDER_GREATER)
            return false;
        entries[out] = order == sorting->first ? entries[right++] : spare[left++];
    }
    return true;
}

static bool sort_ties(const struct sorting *sorting, struct entry *entries, size_t count) {
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && entries[end].prefix == entries[start].prefix)
            end++;
        if (end - start > 1 && !merge_sort(sorting, entries + start, end - start))
            return false;
    }
    return true;
}

static bool sort_entries(const struct sorting *sorting, struct entry *entries, size_t count) {
    if (count < 2 || !fill_prefixes(sorting, entries, count)) {
        for (size_t i = 0; i < count; i++)
            entries[i].index = i;
        return merge_sort(sorting, entries, count);
    }
    if (count <= MOST_RANKED)
        sort_by_rank(entries, count, sorting->spare);
    else
        sort_by_radix(entries, count, sorting->spare);
    return is_number(*sorting->keys) || value_is_time(*sorting->keys) ||
           sort_ties(sorting, entries, count);
}

struct value sort_by(struct value items, struct value keys, bool descending, struct arena *arena) {
    if (!is_sequence(items) || !is_sequence(keys) || keys.size != items.size)
        return BAIL;

    size_t count = items.size;
    struct entry few[2 * MOST_RANKED];
    struct entry *entries =
        count <= MOST_RANKED ? few : memory_resize(NULL, 2 * count, sizeof *few);
    struct sorting sorting = {keys.items, descending ? ORDER_GREATER : ORDER_LESS, entries + count};
    struct value sorted =
        sort_entries(&sorting, entries, count) ? value_sequence(VALUE_LIST, count, arena) : BAIL;

    for (size_t i = 0; i < sorted.size; i++)
        value_store(&sorted.items[i], value_load(&items.items[entries[i].index]));
    if (entries != few)
        free(entries);
    return sorted;
}
