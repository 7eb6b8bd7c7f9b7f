/*
 * Rows are dense, so common keys, which come early, share cache lines. The index is probed
 * linearly, and each of its cells is 0 or
 *
 *     | the hash's bits above the mask | row number + 1 |
 */
#include "shuffle/table.h"

#include <stdlib.h>

#include "shuffle/pages.h"

enum {
    SMALLEST_INDEX = 4 * TABLE_BATCH,
    BYTES_PER_ROW = 3 * sizeof(struct table_row) /* with the index, and room to grow */
};

static uint32_t cell_for(const struct table *table, uint64_t hash, size_t number) {
    return ((uint32_t)hash & ~table->mask) | (uint32_t)(number + 1);
}

static void rebuild_index(struct table *table, size_t cells) {
    if (cells > table->capacity) {
        struct table_row *rows = pages_new(cells / 2 * sizeof *rows);

        if (table->count)
            memcpy(rows, table->rows, table->count * sizeof *rows);
        pages_free(table->rows);
        pages_free(table->index);
        table->rows = rows;
        table->index = pages_new(cells * sizeof *table->index);
        table->capacity = cells;
    }
    table->mask = (uint32_t)(cells - 1);
    memset(table->index, 0, cells * sizeof *table->index);
    if (table->count == 0)
        table->rows[0] = (struct table_row){.tail = UINT64_MAX}; /* a free cell's guess: no key */

    for (size_t number = 0; number < table->count; number++) {
        struct key key = table_key(table, number);
        uint32_t at = (uint32_t)key.hash & table->mask;

        if (key_is_unequal(&key))
            continue;
        while (table->index[at])
            at = (at + 1) & table->mask;
        table->index[at] = cell_for(table, key.hash, number);
    }
}

static void keep_original(struct table *table, struct value original) {
    while (table->originals.count < table->count)
        vector_push(&table->originals, (struct value){.kind = VALUE_NONE});
    keep_value(&table->kept, &original);
    vector_push(&table->originals, original);
}

static uint32_t add_row(struct table *table, const struct key *key) {
    struct key copy = *key;

    if (key_is_long(key)) {
        copy.bytes = arena_copy(&table->bytes, key->bytes, (uint32_t)key->tail);
        table->byte_count += (uint32_t)key->tail;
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

bool table_number(struct table *table, const struct key *keys, size_t count, uint32_t *numbers,
                  struct error *error) {
    if (2 * (table->count + count) > table->mask || !table->index)
        rebuild_index(table, MAX(2 * ((size_t)table->mask + 1), SMALLEST_INDEX));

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
    uint8_t missed[TABLE_BATCH];
    size_t miss_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct table_row *row = &rows[numbers[i]];

        missed[miss_count] = (uint8_t)i;
        miss_count += ((row->head ^ keys[i].head) | (row->tail ^ keys[i].tail)) != 0;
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

    return table->count * BYTES_PER_ROW + table->byte_count + table->kept.bytes +
           table->kept.objects * BYTES_PER_OBJECT;
}

static void forget_keys(struct table *table) {
    vector_each (original, &table->originals)
        keep_drop(&table->kept, original);
    table->originals.count = 0;
    arena_reset(&table->bytes);
    table->byte_count = 0;
    table->count = 0;
}

void table_clear(struct table *table) {
    size_t cells = SMALLEST_INDEX;

    /* The next keys are likely to be about as many. */
    while (cells < 2 * (table->count + TABLE_BATCH) && cells <= table->mask)
        cells *= 2;
    forget_keys(table);
    if (table->index)
        rebuild_index(table, cells);
}

void table_release(struct table *table) {
    forget_keys(table);
    vector_release(&table->originals);
    arena_release(&table->bytes);
    pages_free(table->rows);
    pages_free(table->index);
    *table = (struct table){0};
}
