/*
 * Small mappings are searched in order. A cell with more keys gets an index at its next search:
 * open addressing, each slot holding a pair's number plus one, never more than half full.
 */
#include "native/mapping.h"

#include "native/compare.h"
#include "native/cursor.h"
#include "native/json.h"
#include "native/utf8.h"

enum {
    MOST_UNINDEXED = 8,
    MOST_TO_SHIFT = 256 /* removing a key moves the later ones and drops the index */
};

struct value mapping_new(enum cell_state state, struct arena *arena) {
    return cell_new(state, value_items(state == CELL_SET ? VALUE_SET : VALUE_DICT, NULL, 0), arena);
}

static void index_pair(struct cell *cell, uint64_t hash, size_t number) {
    while (cell->slots[hash & cell->slot_mask])
        hash++;
    cell->slots[hash & cell->slot_mask] = (uint32_t)number + 1;
}

static bool build_index(struct cell *cell) {
    size_t count = 1;

    while (count <= 2 * (size_t)cell->content.size)
        count *= 2;
    cell->slots = memset(arena_allocate(cell->arena, count * sizeof *cell->slots), 0,
                         count * sizeof *cell->slots);
    cell->slot_mask = (uint32_t)(count - 1);

    for (size_t i = 0; i < cell->content.size; i++) {
        uint64_t hash;

        if (!compare_hash(cell->content.items[2 * i], &hash)) {
            cell->slots = NULL;
            return false;
        }
        index_pair(cell, hash, i);
    }
    return true;
}

static int64_t find_indexed(struct cell *cell, struct value key, uint64_t *hash) {
    if (!compare_hash(key, hash) || (!cell->slots && !build_index(cell)))
        return MAPPING_BAIL;
    for (uint64_t at = *hash; cell->slots[at & cell->slot_mask]; at++) {
        int64_t number = cell->slots[at & cell->slot_mask] - 1;
        enum answer same = compare_same(cell->content.items[2 * number], key);

        if (same != ANSWER_NO)
            return same == ANSWER_YES ? number : MAPPING_BAIL;
    }
    return MAPPING_ABSENT;
}

static int64_t find_in_order(struct value pairs, struct value key) {
    uint64_t hash;

    if (key.kind != VALUE_STR && !compare_hash(key, &hash))
        return MAPPING_BAIL;
    for (int64_t i = 0; i < pairs.size; i++) {
        struct value other = pairs.items[2 * i];
        enum answer same = key.kind == VALUE_STR && other.kind == VALUE_STR
                               ? answer_of(utf8_equal(key, other))
                               : compare_same(other, key);

        if (same != ANSWER_NO)
            return same == ANSWER_YES ? i : MAPPING_BAIL;
    }
    return MAPPING_ABSENT;
}

int64_t mapping_find(struct value mapping, struct value key) {
    struct value pairs = cell_open(mapping);
    uint64_t hash;

    if (pairs.kind != VALUE_DICT && pairs.kind != VALUE_SET)
        return MAPPING_BAIL;
    if (mapping.kind == VALUE_CELL && pairs.size > MOST_UNINDEXED)
        return find_indexed(cell_of(mapping), key, &hash);
    return find_in_order(pairs, key);
}

struct value mapping_get(struct value dict, struct value key, struct value otherwise) {
    if (json_can_peek(dict, key))
        return json_member(cell_of(dict), key, otherwise);

    struct value pairs = cell_open(dict);
    int64_t found = pairs.kind == VALUE_DICT ? mapping_find(dict, key) : MAPPING_BAIL;

    if (found < 0)
        return found == MAPPING_ABSENT ? otherwise : BAIL;
    return pairs.items[2 * found + 1];
}

bool mapping_put(struct cell *cell, struct value key, struct value value) {
    size_t size = cell->content.size;
    uint64_t hash = 0;
    int64_t found =
        size > MOST_UNINDEXED ? find_indexed(cell, key, &hash) : find_in_order(cell->content, key);

    if (found >= 0) {
        cell->content.items[2 * found + 1] = value;
        return true;
    }
    if (found == MAPPING_BAIL || !cell_reserve(cell, 2 * size, 2 * size + 2))
        return false;

    cell->content.items[2 * size] = key;
    cell->content.items[2 * size + 1] = value;
    cell->content.size++;
    cell->version++;
    if (cell->slots && 2 * size < cell->slot_mask)
        index_pair(cell, hash, size);
    else
        cell->slots = NULL;
    return true;
}

struct value mapping_take(struct cell *cell, struct value key, struct value otherwise) {
    int64_t found = cell && cell->content.size <= MOST_TO_SHIFT ? find_in_order(cell->content, key)
                                                                : MAPPING_BAIL;

    if (found < 0)
        return found == MAPPING_ABSENT ? otherwise : BAIL;

    struct value *pair = &cell->content.items[2 * found];
    struct value value = pair[1];

    cell->content.size--;
    memmove(pair, pair + 2, 2 * (cell->content.size - (size_t)found) * sizeof *pair);
    cell->version++;
    cell->slots = NULL;
    return value;
}

static bool put_pairs(struct cell *cell, struct value pairs) {
    for (size_t i = 0; i < pairs.size; i++)
        if (!mapping_put(cell, pairs.items[2 * i], pairs.items[2 * i + 1]))
            return false;
    return true;
}

static bool add_members(struct cell *set, struct value iterable) {
    struct value members = cursor_collect_unordered(iterable, set->arena);

    for (size_t i = 0; i < members.size; i++)
        if (!mapping_put(set, members.items[i], NONE))
            return false;
    return !is_bail(members);
}

static bool add_entries(struct cell *dict, struct value source) {
    if (cell_open(source).kind == VALUE_DICT)
        return put_pairs(dict, cell_open(source));

    struct value entries = cursor_collect(source, dict->arena);
    for (size_t i = 0; i < entries.size; i++) {
        struct value entry = cursor_collect(entries.items[i], dict->arena);

        if (entry.size != 2 || !mapping_put(dict, entry.items[0], entry.items[1]))
            return false;
    }
    return !is_bail(entries);
}

/* Which of two equal members an intersection keeps is CPython's affair, so they must be alike. */
static bool are_alike(struct value a, struct value b) {
    for (size_t i = 0; a.kind == VALUE_TUPLE && i < a.size; i++)
        if (!are_alike(a.items[i], b.items[i]))
            return false;
    return a.kind == b.kind && (a.kind != VALUE_FLOAT || a.integer == b.integer);
}

static bool filter_members(struct cell *result, struct value members, struct value other,
                           bool present) {
    for (size_t i = 0; i < members.size; i++) {
        struct value member = members.items[2 * i];
        int64_t found = mapping_find(other, member);

        if (found == MAPPING_BAIL ||
            (present && found >= 0 && !are_alike(member, cell_open(other).items[2 * found])))
            return false;
        if ((found >= 0) == present && !mapping_put(result, member, NONE))
            return false;
    }
    return true;
}

struct value mapping_combine(struct value a, struct value b, enum set_operation operation,
                             struct arena *arena) {
    struct value left = cell_open(a);
    struct value right = cell_open(b);
    bool dicts = left.kind == VALUE_DICT && operation == SET_UNION;

    if (left.kind != right.kind || (left.kind != VALUE_SET && !dicts))
        return BAIL;

    struct value result = mapping_new(dicts ? CELL_DICT : CELL_SET, arena);
    struct cell *cell = cell_of(result);
    bool done;

    if (operation == SET_UNION)
        done = put_pairs(cell, left) && put_pairs(cell, right);
    else if (operation == SET_INTERSECTION && right.size < left.size)
        done = filter_members(cell, right, a, true);
    else
        done = filter_members(cell, left, b, operation == SET_INTERSECTION);
    return done ? result : BAIL;
}

static struct value make_constant(enum cell_state state, struct value pairs, struct arena *arena) {
    struct value constant = cell_new(state, pairs, arena);

    cell_of(constant)->constant = true;
    return constant;
}

struct value mapping_constant_set(struct value members, struct arena *arena) {
    struct value *pairs = items_new(2 * (size_t)members.size, arena);

    for (size_t i = 0; i < members.size; i++) {
        pairs[2 * i] = members.items[i];
        pairs[2 * i + 1] = NONE;
    }
    return make_constant(CELL_SET, value_items(VALUE_SET, pairs, members.size), arena);
}

struct value mapping_constant(struct value value, struct arena *arena) {
    size_t count = value.kind == VALUE_DICT ? 2 * (size_t)value.size : value.size;

    if (value.kind == VALUE_STR && utf8_is_ascii(value))
        value.flags |= VALUE_ASCII;
    if (!is_sequence(value) && value.kind != VALUE_DICT)
        return value;
    for (size_t i = 0; i < count; i++)
        value.items[i] = mapping_constant(value.items[i], arena);
    if (value.kind == VALUE_DICT && value.size > MOST_UNINDEXED)
        return make_constant(CELL_DICT, value, arena);
    return value;
}

/* {key: value, ...} */
static struct value build_dict(const struct call *call) {
    struct value dict = mapping_new(CELL_DICT, call->arena);

    for (size_t i = 0; i + 1 < call->count; i += 2)
        if (!mapping_put(cell_of(dict), call->arguments[i], call->arguments[i + 1]))
            return BAIL;
    return dict;
}

static bool add_all(struct cell *cell, struct value source) {
    return cell->state == CELL_SET ? add_members(cell, source) : add_entries(cell, source);
}

/* dict(source) or set(source) */
static struct value convert(const struct call *call) {
    struct value result = mapping_new(call->variant, call->arena);

    return add_all(cell_of(result), call->arguments[0]) ? result : BAIL;
}

static struct value update(const struct call *call) {
    struct cell *cell = cell_to_change(call->arguments[0], CELL_DICT);

    if (!cell)
        cell = cell_to_change(call->arguments[0], CELL_SET);
    return cell && add_all(cell, call->arguments[1]) ? NONE : BAIL;
}

/* {**dict} */
static struct value merge(const struct call *call) {
    struct value pairs = call->arguments[1];

    return pairs.kind == VALUE_DICT && put_pairs(cell_of(call->arguments[0]), pairs) ? NONE : BAIL;
}

static struct value set_default(const struct call *call) {
    const struct value *given = call->arguments;
    struct cell *dict = cell_to_change(given[0], CELL_DICT);
    struct value value = dict ? mapping_get(given[0], given[1], given[2]) : BAIL;

    return !is_bail(value) && mapping_put(dict, given[1], value) ? value : BAIL;
}

static struct value add(const struct call *call) {
    struct cell *set = cell_to_change(call->arguments[0], CELL_SET);

    return set && mapping_put(set, call->arguments[1], NONE) ? NONE : BAIL;
}

static struct value discard(const struct call *call) {
    return mapping_take(cell_to_change(call->arguments[0], CELL_SET), call->arguments[1], NONE);
}

/* The methods take any iterable, which the operators do not. */
static struct value combine(const struct call *call) {
    struct value other = call->arguments[1];

    if (cell_open(other).kind != VALUE_SET) {
        other = mapping_new(CELL_SET, call->arena);
        if (!add_members(cell_of(other), call->arguments[1]))
            return BAIL;
    }
    return mapping_combine(call->arguments[0], other, call->variant, call->arena);
}

const struct primitive mapping_primitives[] = {
    {"build_dict", ".*", build_dict, 0},
    {"dict", ".", convert, CELL_DICT},
    {"set", ".", convert, CELL_SET},
    {"update", "..", update, 0},
    {"merge", ".v", merge, 0},
    {"setdefault", "...", set_default, 0},
    {"add_member", "..", add, 0},
    {"discard", "..", discard, 0},
    {"union", "..", combine, SET_UNION},
    {"intersection", "..", combine, SET_INTERSECTION},
    {"difference", "..", combine, SET_DIFFERENCE},
    {0},
};
