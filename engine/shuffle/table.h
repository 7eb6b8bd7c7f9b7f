/* Numbers distinct keys from 0, in the order first seen, and keeps a value beside each. */
#pragma once

#include "base/vector.h"
#include "shuffle/shuffle_key.h"
#include "work/owned_value.h"

enum {
    TABLE_BATCH = 128 /* keys probed at once, so that their cache misses overlap */
};

struct table_row {
    uint64_t head, tail;
    struct value value; /* the caller's; None at first */
};

/* Zeroed, a table is empty. */
struct table {
    struct table_row *rows;
    size_t count;

    uint32_t *index;
    uint32_t mask;   /* of the part of the index in use, which is at most half full */
    size_t capacity; /* of the index; there are rows for half of it */

    struct arena bytes; /* of long keys, each after its hash */
    size_t byte_count;
    VECTOR(struct value) originals; /* by row, as far as the last that has one; else None */
    struct owned_size owned;
};

/* Starts to fetch what table_number() will need first. */
static inline void table_expect(const struct table *table, const struct key *key) {
    if (table->index)
        __builtin_prefetch(&table->index[key->hash & table->mask]);
}

/* Gives each of up to TABLE_BATCH keys its row's number, adding copies of those that are new. */
bool table_number(struct table *table, const struct key *keys, size_t count, uint32_t *numbers,
                  struct error *error);

/* Valid until the table changes. */
static inline struct key table_key(const struct table *table, size_t number) {
    struct key key = {.head = table->rows[number].head, .tail = table->rows[number].tail};

    key.hash = key_is_long(&key) ? ((const uint64_t *)key.bytes)[-1] : key_hash(&key);
    if (number < table->originals.count && table->originals.items[number].kind != VALUE_NONE)
        key.original = &table->originals.items[number];
    return key;
}

/* Depends on the keys alone, not on what the table held before. */
size_t table_memory(const struct table *table);

void table_clear(struct table *table);
void table_release(struct table *table);
