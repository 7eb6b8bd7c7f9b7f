/*
 * Small mappings are searched in order. A cell with more keys gets an index at its next search:
 * open addressing, never more than half full. Each slot is 0 or
 *
 *     | the hash's bits above the mask | a pair's number + 1 |
 */
#include "native/types/mapping.h"

#include "native/library/json.h"
#include "native/types/collections.h"
#include "native/types/compare.h"
#include "native/types/cursor.h"
#include "native/types/set.h"
#include "native/types/text_index.h"
#include "native/vm/memo.h"

enum {
    MOST_UNINDEXED = 8,
    MOST_UNINDEXED_CONSTANTS = 3, /* whose index is sure to be used often */
    MOST_IN_PLAIN_ORDER = 64,     /* keys of a dict that is no cell, beyond which it gets a memo */
    MOST_PLAIN_SEARCHES = 4,      /* before that has an index */
    MOST_REMOVALS = 3 * 512,      /* values in the log */
    FEWEST_TO_EXPECT = 8192,      /* fewer stay in the processor's cache */
    SPARE_PAIRS = 2,              /* a copy is mostly made in order to add a key or two */
    MOST_TO_SHIFT = 256           /* removing a key moves the later ones and drops the index */
};

struct value mapping_new(enum cell_state state, struct arena *arena) {
    return cell_new(state, value_items(state == CELL_SET ? VALUE_SET : VALUE_DICT, NULL, 0), arena);
}

static void index_pair(struct cell *cell, uint64_t hash, size_t number) {
    uint64_t at = hash;

    ASSERT(2 * number < cell->slot_mask); /* so that a search meets a free slot */
    while (cell->slots[at & cell->slot_mask])
        at++;
    cell->slots[at & cell->slot_mask] =
        ((uint32_t)hash & ~cell->slot_mask) | (uint32_t)(number + 1);
}

/* With room for so many keys. */
static bool build_index(struct cell *cell, size_t keys) {
    size_t count = 1;

    while (count <= 2 * keys)
        count *= 2;
    cell->slots = memset(arena_allocate(cell->arena, count * sizeof *cell->slots), 0,
                         count * sizeof *cell->slots);
    cell->slot_mask = (uint32_t)(count - 1);

    for (size_t i = 0; i < cell->content.size; i++) {
        uint64_t hash;

        if (!compare_hash(cell->content.items[2 * i], &hash)) {
            cell->unindexable = cell->constant; /* whose arena would keep every attempt */
            cell->slots = NULL;
            return false;
        }
        index_pair(cell, hash, i);
    }
    return true;
}

static int64_t find_indexed(struct cell *cell, struct value key, uint64_t *hash) {
    if (!compare_hash(key, hash) ||
        (!cell->slots && (cell->unindexable || !build_index(cell, cell->content.size))))
        return MAPPING_BAIL;

    uint32_t mask = cell->slot_mask;
    for (uint32_t at = (uint32_t)*hash, slot; (slot = cell->slots[at & mask]); at++) {
        int64_t number = (slot & mask) - 1;
        enum answer same = (slot ^ (uint32_t)*hash) & ~mask
                               ? ANSWER_NO
                               : compare_same_quickly(&cell->content.items[2 * number], key);

        if (same != ANSWER_NO)
            return same == ANSWER_YES ? number : MAPPING_BAIL;
    }
    return MAPPING_ABSENT;
}

static int64_t find_in_order(struct value pairs, struct value key) {
    uint64_t hash;

    if (key.kind != VALUE_STR && !compare_hash(key, &hash))
        return MAPPING_BAIL;
    for (size_t i = 0; i < pairs.size; i++) {
        if (key.kind == VALUE_STR &&
            (i = compare_skip_texts(pairs.items, 2, i, pairs.size, key)) == pairs.size)
            break;

        enum answer same = compare_same_quickly(&pairs.items[2 * i], key);

        if (same != ANSWER_NO)
            return same == ANSWER_YES ? (int64_t)i : MAPPING_BAIL;
    }
    return MAPPING_ABSENT;
}

/* Each pass starts to fetch what the next one reads: the slot, the pair, and its texts. */
void mapping_expect(const struct cell *cell, const struct value *keys, lane_set lanes) {
    const struct value *pairs[LANES];
    uint64_t hashes[LANES];

    if (cell->content.size < FEWEST_TO_EXPECT || !cell->slots)
        return;
    EACH_LANE (lanes) {
        if (!compare_hash(keys[lane], &hashes[lane]))
            return;
        __builtin_prefetch(&cell->slots[hashes[lane] & cell->slot_mask]);
    }
    EACH_LANE (lanes) {
        uint32_t hash = (uint32_t)hashes[lane], mask = cell->slot_mask;
        uint32_t collided = ((cell->slots[hash & mask] ^ hash) & ~mask) != 0;
        uint32_t number = cell->slots[(hash + collided) & mask] & mask;

        pairs[lane] = &cell->content.items[2 * (size_t)(number - (number != 0))];
        __builtin_prefetch(pairs[lane]);
        __builtin_prefetch(&pairs[lane][1].text);
    }
    EACH_LANE (lanes) {
        __builtin_prefetch(pairs[lane][0].text);
        __builtin_prefetch(pairs[lane][1].text);
    }
}

/* A plain dict has nowhere to keep an index, so a cell over the same pairs does. */
static __attribute__((noinline)) int64_t find_in_plain(struct value pairs, struct value key) {
    struct cell *cell = memo_get(MEMO_KEYS, pairs.items, pairs.size, sizeof *cell);
    uint64_t hash;

    if (cell && !cell->arena)
        *cell = (struct cell){.content = pairs, .arena = memo_arena(cell), .constant = true};
    if (cell && cell->peeks == MOST_PLAIN_SEARCHES && !cell->unindexable)
        return find_indexed(cell, key, &hash);
    if (cell && cell->peeks < MOST_PLAIN_SEARCHES)
        cell->peeks++;
    return find_in_order(pairs, key);
}

/* As a display leaves it. Reading a few of its fields costs less than indexing it would. */
static bool is_record(const struct cell *cell, struct value key) {
    return !cell->slots && !cell->constant && key.kind == VALUE_STR &&
           cell->content.size <= 2 * MOST_UNINDEXED;
}

int64_t mapping_find(struct value mapping, struct value key) {
    struct value pairs = cell_open(mapping);
    uint64_t hash;

    if (!mapping_has_entries(pairs) && pairs.kind != VALUE_SET)
        return MAPPING_BAIL;
    if (mapping.kind == VALUE_CELL && !is_record(cell_of(mapping), key) &&
        pairs.size > (cell_of(mapping)->constant && key.kind != VALUE_STR ? MOST_UNINDEXED_CONSTANTS
                                                                          : MOST_UNINDEXED))
        return find_indexed(cell_of(mapping), key, &hash);
    return pairs.size > MOST_IN_PLAIN_ORDER ? find_in_plain(pairs, key) : find_in_order(pairs, key);
}

struct value mapping_get(struct value dict, struct value key, struct value otherwise) {
    if (json_can_peek(dict, key))
        return json_member(cell_of(dict), key, otherwise);

    struct value pairs = cell_open(dict);
    int64_t found = mapping_has_entries(pairs) ? mapping_find(dict, key) : MAPPING_BAIL;

    if (found < 0)
        return found == MAPPING_ABSENT ? otherwise : BAIL;
    return pairs.items[2 * found + 1];
}

struct value mapping_item(struct value dict, struct value key) {
    struct value value = mapping_get(dict, key, RAISE(KEY_ERROR));

    if (is_bail(value) && value.flags == RAISED_KEY_ERROR && dict.kind == VALUE_CELL &&
        cell_of(dict)->content.kind == VALUE_SUBDICT)
        return collections_missing(dict, key);
    return value;
}

struct value *mapping_place(struct cell *cell, struct value key, struct value otherwise) {
    ASSERT(!cell->constant && (cell->state == CELL_DICT || cell->state == CELL_SET));

    size_t size = cell->content.size;
    uint64_t hash = 0;
    int64_t found = cell->slots || size > MOST_UNINDEXED ? find_indexed(cell, key, &hash)
                                                         : find_in_order(cell->content, key);

    if (found >= 0)
        return &cell->content.items[2 * found + 1];
    if (found == MAPPING_BAIL || !cell_reserve(cell, 2 * size, 2 * size + 2))
        return NULL;

    cell->content.items[2 * size] = key;
    cell->content.items[2 * size + 1] = otherwise;
    cell->content.size++;
    cell->version++;
    if (cell->slots && 2 * size < cell->slot_mask)
        index_pair(cell, hash, size);
    else
        cell->slots = NULL;
    return &cell->content.items[2 * size + 1];
}

bool mapping_put(struct cell *cell, struct value key, struct value value) {
    struct value *place = mapping_place(cell, key, value);

    if (place)
        *place = value;
    return place != NULL;
}

void mapping_reserve(struct cell *cell, size_t keys) {
    ASSERT(cell->content.size == 0);
    if (cell_reserve(cell, 0, 2 * keys) && keys > 2 * (size_t)MOST_UNINDEXED)
        build_index(cell, keys);
}

void mapping_truncate(struct cell *cell, uint32_t size) {
    ASSERT(size <= cell->content.size);
    cell->version -= cell->content.size - size;
    cell->content.size = size;
    cell->slots = NULL;
}

void mapping_fill(struct cell *cell, struct value source) {
    struct value pairs = cell_open(source);
    size_t count = 2 * (size_t)pairs.size;

    ASSERT(cell->content.size == 0);
    cell->capacity = (uint32_t)count + 2 * SPARE_PAIRS;
    cell->content.items = items_new(cell->capacity, cell->arena);
    cell->content.size = pairs.size;
    cell->version += pairs.size;
    cell->slots = NULL;
    if (count)
        memcpy(cell->content.items, pairs.items, count * sizeof *pairs.items);
    if (source.kind == VALUE_CELL && cell_of(source)->slots) {
        cell->slot_mask = cell_of(source)->slot_mask;
        cell->slots = arena_copy(cell->arena, cell_of(source)->slots,
                                 ((size_t)cell->slot_mask + 1) * sizeof *cell->slots);
    }
}

struct value mapping_removals(const struct cell *cell) {
    return cell->constant || !cell->origin ? NONE : cell->origin->items[MAPPING_REMOVALS];
}

void mapping_set_origin(struct cell *cell, struct value factory, struct value example,
                        struct value removals) {
    struct value *origin = items_new(1 + MAPPING_ORIGIN_ITEMS, cell->arena);

    *origin = value_items(VALUE_TUPLE, origin + 1, MAPPING_ORIGIN_ITEMS);
    origin->items[MAPPING_FACTORY] = factory;
    origin->items[MAPPING_EXAMPLE] = example;
    origin->items[MAPPING_REMOVALS] = removals;
    cell->origin = origin;
}

static void log_removal(struct cell *cell, int64_t number, struct value key) {
    if (mapping_removals(cell).kind == VALUE_NONE)
        mapping_set_origin(cell, cell->origin ? cell->origin->items[MAPPING_FACTORY] : NONE,
                           cell->origin ? cell->origin->items[MAPPING_EXAMPLE] : NONE,
                           cell_list(NULL, 0, cell->arena));

    struct cell *log = cell_of(mapping_removals(cell));
    if (log->content.size == MOST_REMOVALS) {
        log->content.size /= 2;
        memcpy(log->content.items, log->content.items + log->content.size,
               log->content.size * sizeof key);
    }
    cell_append(log, value_int(cell->version));
    cell_append(log, value_int(number));
    cell_append(log, key);
}

struct value mapping_take(struct cell *cell, struct value key, struct value otherwise) {
    int64_t found = cell && cell->content.size <= MOST_TO_SHIFT ? find_in_order(cell->content, key)
                                                                : MAPPING_BAIL;

    if (found < 0)
        return found == MAPPING_ABSENT ? otherwise : BAIL;

    struct value *pair = &cell->content.items[2 * found];
    struct value value = pair[1];

    cell->version++;
    log_removal(cell, found, pair[0]);
    cell->content.size--;
    memmove(pair, pair + 2, 2 * (cell->content.size - (size_t)found) * sizeof *pair);
    cell->slots = NULL;
    return value;
}

static bool put_pairs(struct cell *cell, struct value source) {
    struct value pairs = cell_open(source);

    if (pairs.size && cell->content.size == 0) {
        mapping_fill(cell, source);
        return true;
    }
    for (size_t i = 0; i < pairs.size; i++)
        if (!mapping_put(cell, pairs.items[2 * i], pairs.items[2 * i + 1]))
            return false;
    return true;
}

/* What a failure leaves done, CPython does again to the same effect. */
static bool add_entries(struct cell *dict, struct value source) {
    if (mapping_has_entries(cell_open(source)))
        return put_pairs(dict, source);

    struct value entries = cursor_collect(source, dict->arena);
    for (size_t i = 0; i < entries.size; i++) {
        struct value entry = cursor_collect(entries.items[i], dict->arena);

        if (entry.size != 2 || !mapping_put(dict, entry.items[0], entry.items[1]))
            return false;
    }
    return !is_bail(entries);
}

struct value mapping_unite(struct value a, struct value b, struct arena *arena) {
    struct value result = mapping_new(CELL_DICT, arena);

    return cell_open(a).kind == VALUE_DICT && cell_open(b).kind == VALUE_DICT &&
                   put_pairs(cell_of(result), a) && put_pairs(cell_of(result), b)
               ? result
               : BAIL;
}

struct value mapping_constant(struct value value, struct arena *arena) {
    size_t count = value.kind == VALUE_DICT ? 2 * (size_t)value.size : value.size;

    if (value.kind == VALUE_STR && utf8_is_ascii(value))
        value.flags |= VALUE_ASCII;
    else if (value.kind == VALUE_STR)
        text_index_keep(value, arena);
    if (!is_sequence(value) && value.kind != VALUE_DICT)
        return value;
    for (size_t i = 0; i < count; i++)
        value.items[i] = mapping_constant(value.items[i], arena);
    if (value.kind == VALUE_DICT && value.size > MOST_UNINDEXED) {
        value = cell_new(CELL_DICT, value, arena);
        cell_of(value)->constant = true;
    }
    return value;
}

/* {key: value, ...} */
/* One of 64 bits, the same for equal texts. Any other key may equal anything. */
static uint64_t bits_of_key(struct value key) {
    if (key.kind != VALUE_STR || !key.size)
        return UINT64_MAX;
    return (uint64_t)1 << (key.size * 5 + (uint8_t)key.text[0] * 3 +
                           (uint8_t)key.text[key.size - 1]) %
                              64;
}

/* The keys of a display are nearly always different names, and then none has to be looked up. */
static struct value build_dict(const struct call *call) {
    struct value dict = mapping_new(CELL_DICT, call->arena);
    struct cell *cell = cell_of(dict);
    uint64_t seen = 0;

    if (call->count && !cell_reserve(cell, 0, call->count))
        return BAIL;
    for (const struct value *pair = call->arguments; pair + 1 < call->arguments + call->count;
         pair += 2) {
        uint64_t bits = bits_of_key(pair[0]);
        bool is_new = bits != UINT64_MAX && !cell->slots &&
                      (!(seen & bits) || find_in_order(cell->content, pair[0]) == MAPPING_ABSENT);

        seen |= bits;
        if (is_new) {
            memcpy(&cell->content.items[2 * (size_t)cell->content.size++], pair, 2 * sizeof *pair);
            cell->version++;
        } else if (!mapping_put(cell, pair[0], pair[1])) {
            return BAIL;
        }
    }
    return dict;
}

/* dict(source) */
static struct value convert(const struct call *call) {
    struct value result = mapping_new(CELL_DICT, call->arena);

    return add_entries(cell_of(result), call->arguments[0]) ? result : BAIL;
}

/* dict.fromkeys(keys, value) */
static struct value from_keys(const struct call *call) {
    struct value result = mapping_new(CELL_DICT, call->arena);
    struct value keys = cursor_collect(call->arguments[0], call->arena);

    if (has_items(call->arguments[1])) /* as a plain value it could not be shared */
        return BAIL;
    mapping_reserve(cell_of(result), MIN(keys.size, MAPPING_MOST_RESERVED));
    for (size_t i = 0; i < keys.size; i++)
        if (!mapping_place(cell_of(result), keys.items[i], call->arguments[1]))
            return BAIL;
    return is_bail(keys) ? BAIL : result;
}

/* dict(source, **entries) */
static struct value convert_with(const struct call *call) {
    struct value entries = call->arguments[1];

    if (entries.kind != VALUE_DICT)
        return BAIL;
    for (size_t i = 0; i < entries.size; i++)
        if (entries.items[2 * i].kind != VALUE_STR)
            return BAIL;

    struct value result = convert(call);
    return !is_bail(result) && put_pairs(cell_of(result), entries) ? result : BAIL;
}

static bool is_counter(const struct cell *dict) {
    return dict->content.kind == VALUE_SUBDICT && dict->content.flags == SUBDICT_COUNTER;
}

/* Of a dict, a Counter or a set. */
static struct value update(const struct call *call) {
    struct cell *dict = cell_to_change(call->arguments[0], CELL_DICT);
    struct value source = call->arguments[1];

    if (!dict)
        return set_update(call->arguments[0], source) ? NONE : BAIL;
    if (is_counter(dict))
        return collections_count(dict, source) ? NONE : BAIL;
    return add_entries(dict, source) ? NONE : BAIL;
}

/* target.update([item]) */
static struct value update_with(const struct call *call) {
    struct cell *dict = cell_to_change(call->arguments[0], CELL_DICT);
    struct value item = value_load(&call->arguments[1]);

    if (dict && is_counter(dict))
        return collections_count_one(dict, item) ? NONE : BAIL;

    struct value arguments[] = {call->arguments[0], value_items(VALUE_TUPLE, &item, 1)};
    return update(&(struct call){arguments, COUNT_OF(arguments), 0, call->arena});
}

/* {**dict} */
static struct value merge(const struct call *call) {
    struct cell *dict = cell_to_change(call->arguments[0], CELL_DICT);
    struct value pairs = call->arguments[1];

    return dict && mapping_has_entries(cell_open(pairs)) && put_pairs(dict, pairs) ? NONE : BAIL;
}

static struct value set_default(const struct call *call) {
    const struct value *given = call->arguments;
    struct cell *dict = cell_to_change(given[0], CELL_DICT);
    struct value *place = dict ? mapping_place(dict, given[1], given[2]) : NULL;

    return place ? *place : BAIL;
}

const struct primitive mapping_primitives[] = {
    {"build_dict", ".*", build_dict, 0},
    {"dict", ".", convert, 0},
    {"dict_with", ".v", convert_with, 0},
    {"fromkeys", "..", from_keys, 0},
    {"update", "..", update, 0},
    {"merge", "..", merge, 0},
    {"setdefault", "...", set_default, 0},
    {"update_with", "..", update_with, 0},
    {0},
};
