/* The figures here are the same in every Python that rddfs supports, as test_native_sets.py shows.
 */
#include "native/types/set_order.h"

#include "native/types/python_hash.h"

enum {
    SMALLEST_TABLE = 8,
    NEIGHBOURS = 9, /* slots that are tried after each jump, if the table has them all */
    JUMP_SHIFT = 5  /* each jump takes in so many more bits of the hash */
};

enum enlargement {
    BEFORE,
    AFTER,
    EXPECTED,
    ENLARGEMENT_ITEMS
};

void set_origin_put(struct cell *set, enum set_origin item, struct value value) {
    struct value *origin = items_new(1 + SET_ORIGIN_ITEMS, set->arena);

    ASSERT(!set->constant);
    *origin = value_items(VALUE_TUPLE, origin + 1, SET_ORIGIN_ITEMS);
    for (enum set_origin each = 0; each < SET_ORIGIN_ITEMS; each++)
        origin->items[each] = each == item ? value : set_origin_get(set, each);
    set->origin = origin;
}

/* At so many members a table is full: three fifths, nearly. */
static size_t limit_of(size_t size) {
    return (uint32_t)(3 * (size - 1) + 4) / 5;
}

static size_t size_above(size_t count) {
    return MAX((size_t)2 << (63 - __builtin_clzll(count)), SMALLEST_TABLE);
}

static size_t size_after_filling(size_t size) {
    return size_above(limit_of(size) * (limit_of(size) > SET_MOST_QUADRUPLED ? 2 : 4));
}

static size_t size_after_enlarging(const struct value *enlargement) {
    return size_above(2 * (size_t)(enlargement[BEFORE].integer + enlargement[EXPECTED].integer));
}

static size_t size_with(struct value enlargements, size_t members) {
    size_t size =
        enlargements.size
            ? size_after_enlarging(&enlargements.items[enlargements.size - ENLARGEMENT_ITEMS])
            : SMALLEST_TABLE;

    while (members >= limit_of(size))
        size = size_after_filling(size);
    return size;
}

size_t set_table_size(const struct cell *set) {
    return size_with(set_origin_get(set, SET_ENLARGEMENTS), set->content.size);
}

size_t set_table_size_of_copy(size_t members) {
    return members < limit_of(SMALLEST_TABLE) ? SMALLEST_TABLE : size_above(2 * members);
}

void set_note_update(struct cell *set, size_t before, size_t expected) {
    struct value old = set_origin_get(set, SET_ENLARGEMENTS);

    if (before + expected < limit_of(size_with(old, before)))
        return;

    struct value all = value_sequence(VALUE_TUPLE, old.size + ENLARGEMENT_ITEMS, set->arena);
    for (size_t i = 0; i < old.size; i++)
        all.items[i] = old.items[i];
    all.items[old.size + BEFORE] = value_int((int64_t)before);
    all.items[old.size + AFTER] = value_int(set->content.size);
    all.items[old.size + EXPECTED] = value_int((int64_t)expected);
    set_origin_put(set, SET_ENLARGEMENTS, all);
}

/* A member's hash is kept as the value of its pair. */
HOT void place(struct set_table *table, const struct value *pairs, uint32_t number) {
    uint64_t bits = (uint64_t)pairs[2 * (size_t)number + 1].integer, mask = table->size - 1;

    for (uint64_t home = bits & mask;; home = (5 * home + 1 + (bits >>= JUMP_SHIFT)) & mask) {
        uint64_t last = home + NEIGHBOURS <= mask ? home + NEIGHBOURS : home;

        for (uint64_t at = home; at <= last; at++) {
            if (!table->slots[at]) {
                table->slots[at] = number + 1;
                return;
            }
        }
    }
}

static size_t table_bytes(size_t size) {
    return sizeof(struct set_table) + size * sizeof(uint32_t);
}

/* The members move over in the order of their slots. That spoils the old table. */
static struct set_table *resize(struct cell *set, struct set_table *old, size_t size) {
    struct set_table *table =
        memset(arena_allocate(set->arena, table_bytes(size)), 0, table_bytes(size));
    size_t count = 0;

    *table = (struct set_table){(uint32_t)size, old->members, old->enlargements};
    for (size_t i = 0; i < old->size; i++) { /* without a branch, which could not be foreseen */
        uint32_t slot = old->slots[i];

        old->slots[count] = slot;
        count += slot != 0;
    }
    ASSERT(count == old->members && count < limit_of(size));
    for (size_t i = 0; i < count; i++)
        place(table, set->content.items, old->slots[i] - 1);
    return table;
}

static bool hash_members(struct cell *set, size_t first) {
    for (struct value *pair = set->content.items + 2 * first; first < set->content.size;
         first++, pair += 2) {
        int64_t hash;

        if (pair[1].kind == VALUE_INT)
            continue;
        if (!python_hash(pair[0], &hash))
            return false;
        value_store(&pair[1], value_int(hash));
    }
    return true;
}

/* Takes in the members and enlargements that are new since the table was last needed. */
static struct set_table *catch_up(struct cell *set, struct set_table *old) {
    struct value enlargements = set_origin_get(set, SET_ENLARGEMENTS);

    if (!hash_members(set, old ? old->members : 0))
        return NULL;

    struct set_table *table = old ? old : resize(set, &(struct set_table){0}, SMALLEST_TABLE);
    for (;;) {
        const struct value *next = table->enlargements < enlargements.size
                                       ? &enlargements.items[table->enlargements]
                                       : NULL;
        size_t end =
            MIN(next ? (size_t)next[BEFORE].integer : set->content.size, limit_of(table->size));

        while (table->members < end)
            place(table, set->content.items, table->members++);
        if (table->members == limit_of(table->size)) {
            table = resize(set, table, size_after_filling(table->size));
        } else if (next) {
            table->enlargements += ENLARGEMENT_ITEMS;
            table = resize(set, table, size_after_enlarging(next));
        } else {
            break;
        }
    }
    ASSERT(table->size == set_table_size(set));
    if (table != old)
        set_origin_put(set, SET_TABLE,
                       value_bytes((struct slice){(char *)table, table_bytes(table->size)}));
    return table;
}

bool set_order(struct cell *set, struct set_order *order) {
    ASSERT(set->state == CELL_SET);
    *order = (struct set_order){NULL, set->content.size};
    if (set->constant || set->content.size < 2 ||
        set_origin_get(set, SET_WHOLE).kind != VALUE_NONE) {
        ASSERT(!set_order_again(set).slots);
        return true;
    }
    if (set_origin_get(set, SET_SOURCE).kind != VALUE_NONE)
        return false;

    struct set_table *table = private_of(set_origin_get(set, SET_TABLE));
    if (!table || table->members != set->content.size ||
        table->enlargements != set_origin_get(set, SET_ENLARGEMENTS).size)
        table = catch_up(set, table);
    if (table)
        *order = (struct set_order){table->slots, table->size};
    return table != NULL;
}
