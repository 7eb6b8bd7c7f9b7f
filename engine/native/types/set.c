#include "native/types/set.h"

#include "native/types/cursor.h"
#include "native/types/mapping.h"

/* The items of an origin. An operand is as it was then: a set, or a tuple for any other iterable.
 */
enum origin_item {
    OPERATION,
    MEMBERS, /* how many it left */
    STEPS,   /* how long its history is */
    LEFT,
    RIGHT,
    ORIGIN_ITEMS
};

enum {
    LONGEST_HISTORY = 8 /* a set that goes on changing so is better off in CPython */
};

static bool is_set(struct value value) {
    return cell_open(value).kind == VALUE_SET;
}

struct value set_constant(struct value members, struct arena *arena) {
    struct value *pairs = items_new(2 * (size_t)members.size, arena);

    for (size_t i = 0; i < members.size; i++) {
        pairs[2 * i] = members.items[i];
        pairs[2 * i + 1] = NONE;
    }

    struct value set = cell_new(CELL_SET, value_items(VALUE_SET, pairs, members.size), arena);
    cell_of(set)->constant = true;
    return set;
}

static int64_t steps_of(struct value operand) {
    if (operand.kind != VALUE_CELL || cell_of(operand)->constant || !cell_of(operand)->origin)
        return 0;
    return cell_of(operand)->origin->items[STEPS].integer;
}

/* Members are only ever appended, so a second cell over the same ones stays as the set is now. */
static struct value snapshot(struct value operand, struct arena *arena) {
    struct value opened = cell_open(operand);

    if (opened.kind == VALUE_SET && !cell_of(operand)->constant) {
        struct value copy = cell_new(CELL_SET, opened, arena);

        cell_of(copy)->origin = cell_of(operand)->origin;
        return copy;
    }
    if (opened.kind == VALUE_SET || opened.kind == VALUE_NONE)
        return operand;
    if (mapping_has_entries(opened)) /* Python makes room for all of a dict's keys at once */
        return BAIL;

    struct value items = cursor_collect(operand, arena);
    if (is_bail(items))
        return BAIL;
    return value_items(VALUE_TUPLE, arena_copy(arena, items.items, items.size * sizeof items),
                       items.size);
}

/* NULL if it cannot be told. MEMBERS is for the caller to fill in. */
static struct value *new_origin(enum set_operation operation, struct value left, struct value right,
                                struct arena *arena) {
    struct value *origin = items_new(1, arena);

    *origin = value_sequence(VALUE_TUPLE, ORIGIN_ITEMS, arena);
    origin->items[OPERATION] = value_int(operation);
    origin->items[STEPS] = value_int(1 + steps_of(left) + steps_of(right));
    origin->items[LEFT] = snapshot(left, arena);
    origin->items[RIGHT] = snapshot(right, arena);
    return origin->items[STEPS].integer > LONGEST_HISTORY || is_bail(origin->items[LEFT]) ||
                   is_bail(origin->items[RIGHT])
               ? NULL
               : origin;
}

static void set_origin(struct cell *set, struct value *origin) {
    origin->items[MEMBERS] = value_int(set->content.size);
    set->origin = origin;
}

/* All of them or none, since a failure must leave a set as it was. */
static bool add_members(struct cell *set, struct value iterable) {
    struct value members = cursor_collect_unordered(iterable, set->arena);
    uint32_t size = set->content.size;
    unsigned __int128 letters = 0; /* of a text, which repeats them */

    for (size_t i = 0; i < members.size; i++) {
        if (iterable.kind == VALUE_STR && members.items[i].size == 1) {
            unsigned __int128 letter = (unsigned __int128)1 << *members.items[i].text;

            if (letters & letter)
                continue;
            letters |= letter;
        }
        if (!mapping_put(set, members.items[i], NONE)) {
            set->content.size = size;
            set->slots = NULL;
            return false;
        }
    }
    return !is_bail(members);
}

/* Which of two equal members an intersection keeps is CPython's affair, so they must be alike. */
static bool are_alike(struct value a, struct value b) {
    if (a.kind != b.kind)
        return false;
    for (size_t i = 0; a.kind == VALUE_TUPLE && i < a.size; i++)
        if (!are_alike(a.items[i], b.items[i]))
            return false;
    return a.kind == VALUE_TUPLE || a.kind == VALUE_STR || a.kind == VALUE_BYTES ||
           (a.flags == b.flags && a.size == b.size && a.integer == b.integer);
}

static bool filter_members(struct cell *result, struct value set, struct value other,
                           bool present) {
    struct value members = cell_open(set);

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

static bool fill(struct cell *result, struct value a, struct value b,
                 enum set_operation operation) {
    if (operation == SET_COPY)
        return add_members(result, a);
    if (operation == SET_UNION)
        return add_members(result, a) && add_members(result, b);
    if (!is_set(b)) {
        struct value members = b;

        b = mapping_new(CELL_SET, result->arena);
        if (!add_members(cell_of(b), members))
            return false;
    }
    if (operation == SET_INTERSECTION && cell_open(b).size < cell_open(a).size)
        return filter_members(result, b, a, true);
    return filter_members(result, a, b, operation == SET_INTERSECTION);
}

static struct value derive(struct value a, struct value b, enum set_operation operation,
                           struct arena *arena) {
    struct value *origin = is_set(a) ? new_origin(operation, a, b, arena) : NULL;
    struct value result = mapping_new(CELL_SET, arena);

    if (!origin || !fill(cell_of(result), a, b, operation))
        return BAIL;
    cell_of(result)->content.flags = cell_open(a).flags;
    set_origin(cell_of(result), origin);
    return result;
}

struct value set_combine(struct value a, struct value b, enum set_operation operation,
                         struct arena *arena) {
    return is_set(b) ? derive(a, b, operation, arena) : BAIL;
}

struct value set_copy(struct value set, struct arena *arena) {
    return cell_open(set).flags & SET_FROZEN ? set : derive(set, NONE, SET_COPY, arena);
}

static struct cell *set_to_change(struct value set) {
    struct cell *cell = cell_to_change(set, CELL_SET);

    return cell && !(cell->content.flags & SET_FROZEN) ? cell : NULL;
}

bool set_update(struct value set, struct value iterable) {
    struct cell *cell = set_to_change(set);
    struct value opened = cell_open(iterable);

    if (!cell)
        return false;
    if (opened.kind != VALUE_SET && !mapping_has_entries(opened))
        return add_members(cell, iterable);

    struct value *origin = new_origin(SET_UPDATE, set, iterable, cell->arena);
    if (!origin || !add_members(cell, iterable))
        return false;
    set_origin(cell, origin);
    return true;
}

bool set_box(struct boxing *boxing, const struct cell *cell, struct value *object) {
    struct value members = value_sequence(VALUE_TUPLE, cell->content.size, boxing->arena);
    struct value arguments[] = {members, value_bool(cell->content.flags & SET_FROZEN),
                                cell->origin ? *cell->origin : NONE};

    for (size_t i = 0; i < members.size; i++)
        members.items[i] = cell->content.items[2 * i];
    return box_by_call(boxing, "make_set", arguments, COUNT_OF(arguments), object);
}

/* set(iterable), or frozenset(iterable) if the variant is SET_FROZEN. */
static struct value convert(const struct call *call) {
    struct value set = mapping_new(CELL_SET, call->arena);

    if (call->variant && is_set(call->arguments[0]))
        return BAIL;
    if (!set_update(set, call->arguments[0]))
        return BAIL;
    cell_of(set)->content.flags = (uint16_t)call->variant;
    return set;
}

static struct value add(const struct call *call) {
    struct cell *set = set_to_change(call->arguments[0]);

    return set && mapping_put(set, call->arguments[1], NONE) ? NONE : BAIL;
}

/* Only of what is not there: a member that goes leaves a mark in CPython's table. */
static struct value discard(const struct call *call) {
    return set_to_change(call->arguments[0]) &&
                   mapping_find(call->arguments[0], call->arguments[1]) == MAPPING_ABSENT
               ? NONE
               : BAIL;
}

/* The methods take any iterable, which the operators do not. */
static struct value combine(const struct call *call) {
    if (call->arguments[1].kind == VALUE_NONE)
        return BAIL;
    return derive(call->arguments[0], call->arguments[1], call->variant, call->arena);
}

/* set |= other, which gives the set. */
static struct value unite(const struct call *call) {
    const struct value *given = call->arguments;

    return is_set(given[1]) && set_update(given[0], given[1]) ? given[0] : BAIL;
}

const struct primitive set_primitives[] = {
    {"set", ".", convert, 0},
    {"frozenset", ".", convert, SET_FROZEN},
    {"add_member", "..", add, 0},
    {"discard", "..", discard, 0},
    {"union", "..", combine, SET_UNION},
    {"intersection", "..", combine, SET_INTERSECTION},
    {"difference", "..", combine, SET_DIFFERENCE},
    {"or_in_place", "..", unite, 0},
    {0},
};
