/*
 * Rows are dense, so common keys, which come early, share cache lines. The index is probed
 * linearly, and each of its cells is 0 or
 *
 *     | the hash's bits above the mask | row number + 1 |
 */
#include "shuffle/table.h"

#include <stdlib.h>

#include "shuffle/huge_pages.h"

enum {
    SMALLEST_INDEX = 4 * TABLE_BATCH,
    LARGE_INDEX = 64 << 10,
    PREFETCH_AHEAD = 16,
    BYTES_PER_ROW = 3 * sizeof(struct table_row) /* with the index, and room to grow */
};

/* The cells that this worker's last large table needed. A stage's tasks tend to be alike, so the
 * next one to grow large goes straight there. It changes nothing but speed. */
static size_t usual_large_index;

static uint32_t cell_for(const struct table *table, uint64_t hash, size_t number) {
    return ((uint32_t)hash & ~table->mask) | (uint32_t)(number + 1);
}

static void rebuild_index(struct table *table, size_t cells) {
    if (cells > table->capacity) {
        struct table_row *rows = huge_pages_new(cells / 2 * sizeof *rows);

        if (table->count)
            memcpy(rows, table->rows, table->count * sizeof *rows);
        huge_pages_free(table->rows);
        huge_pages_free(table->index);
        table->rows = rows;
        table->index = huge_pages_new(cells * sizeof *table->index);
        table->capacity = cells;
    }
    table->mask = (uint32_t)(cells - 1);
    memset(table->index, 0, cells * sizeof *table->index);
    if (table->count == 0)
        table->rows[0] = (struct table_row){.tail = UINT64_MAX}; /* a free cell's guess: no key */

    for (size_t number = 0; number < table->count; number++) {
        struct key key = table_key(table, number);
        uint32_t at = (uint32_t)key.hash & table->mask;

        if (number + PREFETCH_AHEAD < table->count) {
            struct key soon = table_key(table, number + PREFETCH_AHEAD);

            table_expect(table, &soon);
        }
        if (key_is_unequal(&key))
            continue;
        while (table->index[at])
            at = (at + 1) & table->mask;
        table->index[at] = cell_for(table, key.hash, number);
    }
}

static void grow(struct table *table) {
    size_t cells = MAX(2 * ((size_t)table->mask + 1), SMALLEST_INDEX);

    rebuild_index(table, cells < LARGE_INDEX ? cells : MAX(cells, usual_large_index));
}

static void keep_original(struct table *table, struct value original) {
    while (table->originals.count < table->count)
        vector_push(&table->originals, (struct value){.kind = VALUE_NONE});
    owned_value_copy(&table->owned, &original);
    vector_push(&table->originals, original);
}

static uint32_t add_row(struct table *table, const struct key *key) {
    struct key copy = *key;

    if (key_is_long(key)) {
        size_t size = (uint32_t)key->tail;
        uint64_t *hash = arena_allocate(&table->bytes, sizeof *hash + size);

        *hash = key->hash;
        copy.bytes = memcpy(hash + 1, key->bytes, size);
        table->byte_count += sizeof *hash + size;
    }
    if (key->original)
        keep_original(table, *key->original);
    table->rows[table->count] = (struct table_row){.head = copy.head, .tail = copy.tail};
    return (uint32_t)table->count++;
}

static bool row_has_long_key(const struct table *table, uint32_t number, const struct key *key,
                             bool *equal, struct error *error) {
    struct key held = {.head = table->rows[number].head, .tail = table->rows[number].tail};

    if (number < table->originals.count)
        held.original = &table->originals.items[number];
    return key_equal(&held, key, equal, error);
}

/* Every case: a collision, a long key, a new one. */
static bool number_one(struct table *table, const struct key *key, uint32_t *number,
                       struct error *error) {
    uint32_t hash = (uint32_t)key->hash, at = hash & table->mask;

    if (key_is_unequal(key)) {
        *number = add_row(table, key);
        return true;
    }
    for (uint32_t cell; (cell = table->index[at]); at = (at + 1) & table->mask) {
        if ((cell ^ hash) & ~table->mask)
            continue;

        *number = (cell & table->mask) - 1;
        bool equal =
            table->rows[*number].head == key->head && table->rows[*number].tail == key->tail;
        if (key_is_long(key) && !row_has_long_key(table, *number, key, &equal, error))
            return false;
        if (equal)
            return true;
    }
    *number = add_row(table, key);
    table->index[at] = cell_for(table, hash, *number);
    return true;
}

/* Finds most keys without a branch. Lists the others in `missed`, and returns how many they are. */
static size_t guess_numbers(const struct table *table, const struct key *keys, size_t count,
                            uint32_t *numbers, uint8_t *missed) {
    const uint32_t *index = table->index;
    const struct table_row *rows = table->rows;
    uint32_t mask = table->mask;

    /* Guess that each key is in its first cell or the next, and fetch that row. */
    for (size_t i = 0; i < count; i++) {
        uint32_t hash = (uint32_t)keys[i].hash;
        uint32_t collided = ((index[hash & mask] ^ hash) & ~mask) != 0;
        uint32_t guess = index[(hash + collided) & mask] & mask;

        numbers[i] = guess - (guess != 0);
        __builtin_prefetch(&rows[numbers[i]]);
    }

    /* A long key's pointer is never a row's own, so it never passes for a match here. */
    size_t miss_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct table_row *row = &rows[numbers[i]];

        missed[miss_count] = (uint8_t)i;
        miss_count += ((row->head ^ keys[i].head) | (row->tail ^ keys[i].tail)) != 0;
    }
    return miss_count;
}

bool table_number(struct table *table, const struct key *keys, size_t count, uint32_t *numbers,
                  struct error *error) {
    uint8_t missed[TABLE_BATCH];

    if (2 * (table->count + count) > table->mask || !table->index)
        grow(table);

    size_t miss_count = guess_numbers(table, keys, count, numbers, missed);
    for (size_t i = 0; i < miss_count; i++) {
        struct key guess = {.head = table->rows[numbers[missed[i]]].head};

        if (key_is_long(&keys[missed[i]]))
            __builtin_prefetch(guess.bytes);
    }
    for (size_t i = 0; i < miss_count; i++)
        if (!number_one(table, &keys[missed[i]], &numbers[missed[i]], error))
            return false;
    return true;
}

size_t table_memory(const struct table *table) {
    enum {
        BYTES_PER_OBJECT = 256
    };

    return table->count * BYTES_PER_ROW + table->byte_count + table->owned.bytes +
           table->owned.objects * BYTES_PER_OBJECT;
}

/* Returns how many cells those keys needed. */
static size_t forget_keys(struct table *table) {
    size_t cells = SMALLEST_INDEX;

    while (cells < 2 * (table->count + TABLE_BATCH) && cells <= table->mask)
        cells *= 2;
    if (cells >= LARGE_INDEX)
        usual_large_index = cells;

    vector_each (original, &table->originals)
        owned_value_free(&table->owned, original);
    table->originals.count = 0;
    arena_reset(&table->bytes);
    table->byte_count = 0;
    table->count = 0;
    return cells;
}

void table_clear(struct table *table) {
    if (table->index)
        rebuild_index(table, forget_keys(table));
}

void table_release(struct table *table) {
    forget_keys(table);
    vector_release(&table->originals);
    arena_release(&table->bytes);
    huge_pages_free(table->rows);
    huge_pages_free(table->index);
    *table = (struct table){0};
}
