#include "native/types/set.h"

#include "native/types/cursor.h"
#include "native/types/mapping.h"
#include "native/types/set_order.h"
#include "native/vm/box_argument.h"
#include "record/shape.h"

static bool is_set(struct value value) {
    return cell_open(value).kind == VALUE_SET;
}

static struct value set_of_distinct(struct value members, struct arena *arena) {
    struct value *pairs = items_new(2 * (size_t)members.size, arena);

    for (size_t i = 0; i < members.size; i++) {
        pairs[2 * i] = members.items[i];
        pairs[2 * i + 1] = NONE;
    }
    return cell_new(CELL_SET, value_items(VALUE_SET, pairs, members.size), arena);
}

/* For an operand that is only read. */
static struct value unpacked(struct value value, struct arena *arena) {
    return set_is_packed(value) ? set_unpack(value, arena) : value;
}

struct value set_constant(struct value members, struct arena *arena) {
    struct value set = set_of_distinct(members, arena);

    cell_of(set)->constant = true;
    return set;
}

static bool has_origin(const struct cell *set, enum set_origin item) {
    return set_origin_get(set, item).kind != VALUE_NONE;
}

/* Which of a source's members are wanted: all, or those that are in `other`, or are not. */
struct choice {
    struct value other;
    bool present;
};

static const struct choice ALL = {.other.kind = VALUE_NONE};

HOT bool add_if_chosen(struct cell *set, struct value member, struct value hash,
                       struct choice choice) {
    if (choice.other.kind != VALUE_NONE) {
        int64_t found = mapping_find(choice.other, member);

        if (found == MAPPING_BAIL || (found >= 0) != choice.present)
            return found != MAPPING_BAIL;
    }
    return mapping_place(set, member, hash) != NULL;
}

static bool add_members(struct cell *set, struct cell *source, struct choice choice) {
    const struct value *pair;
    struct set_order order;

    if (!set_order(source, &order))
        return false;
    for (uint64_t position = 0; (pair = set_order_next(source, order, &position));)
        if (!add_if_chosen(set, pair[0], pair[1], choice))
            return false;
    return true;
}

static bool add_items(struct cell *set, struct value iterable, struct choice choice) {
    struct value cursor = cursor_new(iterable, set->arena), opened = cell_open(iterable);
    unsigned __int128 letters = 0; /* of a text, which repeats them */
    size_t limit = set->arena->size + RECORD_MEMORY;

    if (is_sequence(opened) && opened.size && set->content.size == 0 &&
        choice.other.kind == VALUE_NONE)
        mapping_reserve(set, MIN(opened.size, MAPPING_MOST_RESERVED));
    for (struct value item; (item = cursor_next(&cursor)).kind != VALUE_END;) {
        if (iterable.kind == VALUE_STR && item.size == 1) {
            unsigned __int128 letter = (unsigned __int128)1 << *item.text;

            if (letters & letter)
                continue;
            letters |= letter;
        }
        if (is_bail(item) || !add_if_chosen(set, item, NONE, choice) ||
            (iterable.kind == VALUE_GROUP && set->arena->size > limit))
            return false;
    }
    return true;
}

/*
 * Fills a set that has never had a member. CPython copies a table slot for slot if the sizes agree
 * and nothing was removed from it. Only CPython knows that of an external.
 */
static bool copy_into(struct cell *set, struct value original) {
    struct cell *source = cell_of(original);
    size_t size = source->content.size;

    ASSERT(set->content.size == 0 && !has_origin(set, SET_ENLARGEMENTS));
    if (!source->constant &&
        (has_origin(source, SET_WHOLE) || set_table_size(source) != set_table_size_of_copy(size))) {
        mapping_reserve(set, size);
        if (!add_members(set, source, ALL))
            return false;
        set_note_update(set, 0, size);
        return true;
    }

    mapping_fill(set, original);
    if (source->constant) {
        set_note_update(set, 0, size);
        set_origin_put(set, SET_SOURCE, original);
    } else if (source->origin) {
        set->origin = source->origin;
        if (has_origin(set, SET_TABLE)) /* which each set changes in place */
            set_origin_put(set, SET_TABLE, NONE);
    }
    return true;
}

/* Adds all of them or none, since a failure must leave a set as it was. */
static bool update(struct cell *set, struct value iterable) {
    iterable = unpacked(iterable, set->arena);

    struct value opened = cell_open(iterable);
    uint32_t before = set->content.size;
    bool added;

    if (opened.kind != VALUE_SET)
        added = add_items(set, iterable, ALL);
    else if (opened.size == 0 || cell_of(iterable) == set)
        return true;
    else
        added = before ? add_members(set, cell_of(iterable), ALL) : copy_into(set, iterable);

    if (!added)
        mapping_truncate(set, before);
    else if (opened.kind == VALUE_DICT || (opened.kind == VALUE_SET && before))
        set_note_update(set, before, opened.size);
    return added;
}

static struct cell *set_to_change(struct value set) {
    struct cell *cell = cell_to_change(set, CELL_SET);

    /* Which gap a new member takes is left to CPython, as is what an unfinished loop then sees. */
    return cell && !(cell->content.flags & SET_FROZEN) && !cell->peeks &&
                   !has_origin(cell, SET_WHOLE)
               ? cell
               : NULL;
}

bool set_update(struct value set, struct value iterable) {
    struct cell *cell = set_to_change(set);

    return cell && update(cell, iterable);
}

static struct value members_of(const struct cell *set, struct arena *arena) {
    struct value members = value_sequence(VALUE_TUPLE, set->content.size, arena);

    for (size_t i = 0; i < members.size; i++)
        members.items[i] = set->content.items[2 * i];
    return members;
}

/* Puts the members in the order that they have in a table with more than four slots for each. */
static bool close_gaps(struct cell *set) {
    struct cell spread = *set;

    set_note_update(&spread, 0, 2 * (size_t)set->content.size + 1);
    *set = *cell_of(mapping_new(CELL_SET, set->arena));
    return spread.content.size <= SET_MOST_QUADRUPLED && add_members(set, &spread, ALL);
}

/* Copies the set and removes the others, which leaves gaps. CPython closes those if they are many.
 */
static bool copy_without(struct cell *result, struct value set, struct value others) {
    struct cell *whole = cell_of(mapping_new(CELL_SET, result->arena));
    struct value removed = is_set(others) ? others : mapping_new(CELL_SET, result->arena);

    if (!update(whole, set) || (!is_set(others) && !add_items(cell_of(removed), others, ALL)) ||
        !add_members(result, whole, (struct choice){removed, false}))
        return false;

    size_t gaps = whole->content.size - result->content.size;
    if (!gaps) {
        *result = *whole;
        return true;
    }
    if (gaps >= set_table_size(whole) / 4 && !close_gaps(result))
        return false;
    set_origin_put(result, SET_ENLARGEMENTS, set_origin_get(whole, SET_ENLARGEMENTS));
    set_origin_put(result, SET_WHOLE, members_of(whole, result->arena));
    return !has_origin(whole, SET_SOURCE);
}

static bool fill(struct cell *result, struct value a, struct value b,
                 enum set_operation operation) {
    struct value left = cell_open(a), right = cell_open(b);
    bool is_same = right.kind == VALUE_SET && cell_of(a) == cell_of(b);

    if (operation == SET_DIFFERENCE) {
        if ((right.kind != VALUE_SET && right.kind != VALUE_DICT) || left.size / 4 > right.size)
            return copy_without(result, a, b);
        return add_members(result, cell_of(a), (struct choice){b, false});
    }
    if (operation == SET_UNION || is_same)
        return update(result, a) && (is_same || update(result, b));
    if (right.kind != VALUE_SET)
        return add_items(result, b, (struct choice){a, true});
    if (right.size > left.size)
        return add_members(result, cell_of(a), (struct choice){b, true});
    return add_members(result, cell_of(b), (struct choice){a, true});
}

static struct value derive(struct value a, struct value b, enum set_operation operation,
                           struct arena *arena) {
    struct value result = mapping_new(CELL_SET, arena);

    a = unpacked(a, arena);
    b = unpacked(b, arena);
    if (!is_set(a) || !fill(cell_of(result), a, b, operation))
        return BAIL;
    cell_of(result)->content.flags = cell_open(a).flags;
    return result;
}

struct value set_combine(struct value a, struct value b, enum set_operation operation,
                         struct arena *arena) {
    return is_set(b) || set_is_packed(b) ? derive(a, b, operation, arena) : BAIL;
}

struct value set_copy(struct value set, struct arena *arena) {
    return cell_open(set).flags & SET_FROZEN ? set : derive(set, set, SET_UNION, arena);
}

static struct value next_member(struct cursor *cursor) {
    struct cell *set = cell_of(cursor->source);

    if (cursor->source.kind == VALUE_NONE)
        return (struct value){.kind = VALUE_END};
    if (set->state != CELL_SET)
        return BAIL;
    ASSERT(set->content.size == cursor->size);

    const struct value *pair = set_order_next(set, set_order_again(set), &cursor->position);
    if (pair)
        return value_load(pair);
    set->peeks -= set->peeks < UINT8_MAX;
    cursor->source = NONE;
    return (struct value){.kind = VALUE_END};
}

static bool box_cursor(struct boxing *boxing, const struct cursor *cursor, struct value *object) {
    struct value arguments[] = {cursor->source, value_int(cursor->size),
                                value_int((int64_t)cursor->given)};

    return box_by_rebuilding(boxing, "resume_set", arguments, COUNT_OF(arguments), object);
}

struct value set_iterate(struct value set, struct arena *arena) {
    struct cell *cell = cell_of(set);
    struct set_order order;

    if (!set_order(cell, &order))
        return BAIL;
    cell->peeks += cell->peeks < UINT8_MAX;
    return cursor_start(
        (struct cursor){next_member, set, arena, .size = cell->content.size, .box = box_cursor});
}

static struct known_shape packed_shape =
    KNOWN_SHAPE("o!set\0(members)\0(frozen)\0(enlargements)\0(source)\0(whole)");

/* Its fields, which are the arguments of make_set(). */
enum packed_field {
    MEMBERS,
    FROZEN,
    ENLARGEMENTS,
    SOURCE,
    WHOLE,
    PACKED_FIELDS
};

static void describe(const struct cell *set, struct arena *arena, struct value *fields) {
    fields[MEMBERS] = members_of(set, arena);
    fields[FROZEN] = value_bool(set->content.flags & SET_FROZEN);
    fields[ENLARGEMENTS] = set_origin_get(set, SET_ENLARGEMENTS);
    fields[SOURCE] = set_origin_get(set, SET_SOURCE);
    fields[WHOLE] = set_origin_get(set, SET_WHOLE);
}

bool set_box(struct boxing *boxing, const struct cell *cell, struct value *object) {
    struct value fields[PACKED_FIELDS];

    describe(cell, boxing->arena, fields);
    return box_by_rebuilding(boxing, "make_set", fields, PACKED_FIELDS, object);
}

struct value set_pack(const struct cell *set, struct arena *arena) {
    const struct shape *shape = shape_known(&packed_shape);

    if (!shape || set->constant || has_origin(set, SET_SOURCE))
        return BAIL;

    struct value packed = value_instance(shape, arena);
    describe(set, arena, packed.items);
    return packed;
}

bool set_is_packed(struct value value) {
    return shape_is(value, &packed_shape);
}

struct value set_unpack(struct value packed, struct arena *arena) {
    const struct value *fields = packed.items;
    struct value set = set_of_distinct(fields[MEMBERS], arena);

    ASSERT(set_is_packed(packed) && fields[SOURCE].kind == VALUE_NONE);
    cell_of(set)->content.flags = fields[FROZEN].integer ? SET_FROZEN : 0;
    if (fields[ENLARGEMENTS].kind != VALUE_NONE)
        set_origin_put(cell_of(set), SET_ENLARGEMENTS, fields[ENLARGEMENTS]);
    if (fields[WHOLE].kind != VALUE_NONE)
        set_origin_put(cell_of(set), SET_WHOLE, fields[WHOLE]);
    return set;
}

/* set(iterable), or frozenset(iterable) if the variant is SET_FROZEN. */
static struct value convert(const struct call *call) {
    struct value set = mapping_new(CELL_SET, call->arena), given = call->arguments[0];

    if (call->variant && set_is_packed(given))
        return BAIL; /* It may be the very object to give. */
    if (is_set(given) && (cell_open(given).flags & call->variant))
        return given;
    cell_of(set)->content.flags = (uint16_t)call->variant;
    return update(cell_of(set), given) ? set : BAIL;
}

static struct value add(const struct call *call) {
    struct cell *set = set_to_change(call->arguments[0]);

    return set && mapping_place(set, call->arguments[1], NONE) ? NONE : BAIL;
}

/* Only of what is not there: a member that goes leaves a gap in CPython's table. */
static struct value discard(const struct call *call) {
    return set_to_change(call->arguments[0]) &&
                   mapping_find(call->arguments[0], call->arguments[1]) == MAPPING_ABSENT
               ? NONE
               : BAIL;
}

/* The methods take any iterable, which the operators do not. */
static struct value combine(const struct call *call) {
    return derive(call->arguments[0], call->arguments[1], call->variant, call->arena);
}

/* set |= other, which gives the set. */
static struct value unite(const struct call *call) {
    const struct value *given = call->arguments;

    return is_set(given[1]) && set_update(given[0], given[1]) ? given[0] : BAIL;
}

/* Whether all the items are in the set, or else whether none is. */
static struct value all_are(bool present, struct value iterable, struct value set,
                            struct arena *arena) {
    struct value members = cell_open(iterable);
    struct value cursor = members.kind == VALUE_SET ? NONE : cursor_new(iterable, arena);

    for (size_t i = 0; members.kind != VALUE_SET || i < members.size; i++) {
        struct value item = members.kind == VALUE_SET ? members.items[2 * i] : cursor_next(&cursor);

        if (item.kind == VALUE_END)
            break;

        int64_t found = is_bail(item) ? MAPPING_BAIL : mapping_find(set, item);
        if (found == MAPPING_BAIL || (found >= 0) != present)
            return found == MAPPING_BAIL ? BAIL : value_bool(false);
    }
    return value_bool(true);
}

static struct value is_disjoint(const struct call *call) {
    struct value a = call->arguments[0], b = call->arguments[1];

    if (!is_set(a))
        return BAIL;
    if (is_set(b) && cell_open(b).size > cell_open(a).size)
        return all_are(false, a, b, call->arena);
    return all_are(false, b, a, call->arena);
}

/* The variant is the argument that must hold the other. */
static struct value holds(const struct call *call) {
    struct value whole = call->arguments[call->variant], part = call->arguments[!call->variant];

    if (!is_set(whole) || !is_set(part))
        return BAIL;
    if (cell_open(part).size > cell_open(whole).size)
        return value_bool(false);
    return all_are(true, part, whole, call->arena);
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
    {"isdisjoint", "..", is_disjoint, 0},
    {"issuperset", "..", holds, 0},
    {"issubset", "..", holds, 1},
    {0},
};
