/* Cursors over text, ranges, dicts and groups. */
#include "native/types/cursor.h"

#include "native/types/deque.h"
#include "native/types/instance.h"
#include "native/types/mapping.h"
#include "native/types/set.h"
#include "native/types/text_index.h"
#include "native/vm/box_argument.h"
#include "native/vm/collector.h"
#include "record/aliases.h"

enum {
    LONGEST_SPELT_OUT = 256 /* even if a loop leaves such a text early, little is wasted */
};

static const struct value END = {.kind = VALUE_END};

static struct value next_character(struct cursor *cursor) {
    size_t start = cursor->position;

    if (start == cursor->source.size)
        return END;
    cursor->position += utf8_width(cursor->source.text[start]);
    return value_part(cursor->source, start, cursor->position);
}

static struct value next_byte(struct cursor *cursor) {
    if (cursor->position == cursor->source.size)
        return END;
    return value_int((unsigned char)cursor->source.text[cursor->position++]);
}

uint64_t cursor_range_length(struct value range) {
    int64_t step = range.items[2].integer;
    int64_t low = range.items[step > 0 ? 0 : 1].integer;
    int64_t high = range.items[step > 0 ? 1 : 0].integer;
    uint64_t stride = step > 0 ? (uint64_t)step : -(uint64_t)step;

    return low < high ? ((uint64_t)high - (uint64_t)low - 1) / stride + 1 : 0;
}

static struct value next_in_range(struct cursor *cursor) {
    int64_t number = (int64_t)cursor->position;
    int64_t stop = cursor->source.items[1].integer;
    int64_t step = cursor->source.items[2].integer;
    int64_t following;

    if (step > 0 ? number >= stop : number <= stop)
        return END;
    cursor->position =
        (uint64_t)(__builtin_add_overflow(number, step, &following) ? stop : following);
    return value_int(number);
}

static struct value next_entry(struct cursor *cursor) {
    struct value dict = cell_open(cursor->source);

    if (!mapping_has_entries(dict) ||
        (cursor->source.kind == VALUE_CELL && cell_of(cursor->source)->version != cursor->version))
        return BAIL;
    if (cursor->position == dict.size)
        return END;

    const struct value *entry = &dict.items[2 * cursor->position++];
    return cursor->view == VIEW_ITEMS ? value_pair(entry[0], entry[1], cursor->arena)
                                      : entry[cursor->view];
}

static struct value next_backward(struct cursor *cursor) {
    struct value items = cell_open(cursor->source);

    if (!is_sequence(items))
        return BAIL;
    if (cursor->position > items.size)
        cursor->position = 0;
    return cursor->position ? items.items[--cursor->position] : END;
}

static struct value next_character_backward(struct cursor *cursor) {
    size_t end = cursor->position;

    if (end == 0)
        return END;
    cursor->position = utf8_previous(cursor->source.text, end);
    return value_part(cursor->source, cursor->position, end);
}

static void close_group(void *item) {
    struct cursor *cursor = item;

    stream_free(cursor->stream);
    cursor->stream = NULL;
}

static __attribute__((noinline)) bool refill(struct cursor *cursor) {
    struct error error; /* Python will meet it again, and report it */

    cursor->position = 0;
    cursor->failed = cursor->failed || !stream_next(cursor->stream, &cursor->batch, &error);
    if (cursor->failed)
        cursor->batch.count = 0;
    return !cursor->failed;
}

static struct value next_in_group(struct cursor *cursor) {
    if (cursor->position == cursor->batch.count && cursor->stream && !refill(cursor))
        return BAIL;
    if (cursor->batch.count == 0) {
        close_group(cursor);
        return END;
    }

    struct value value = value_load(&cursor->batch.records[cursor->position++]);
    if (is_inline(value))
        return value;

    struct value group = cell_open(cursor->source);
    value = collector_keep(value, cursor->arena);
    if (group.kind == VALUE_GROUP && !(group.flags & GROUP_ADOPTED))
        return value;
    if (group.kind == VALUE_GROUP && !aliases_may_be_in(value))
        return value;

    /* Each pass would give another copy. Only groups.py can see to it that nothing tells. */
    cursor->failed = group.kind != VALUE_GROUP || group.group->fits || aliases.matter;
    if (cursor->failed)
        cursor->position = cursor->batch.count;
    return cursor->failed ? BAIL : cell_adopt(value, cursor->arena);
}

struct value cursor_start(struct cursor cursor) {
    struct cursor *kept = arena_allocate(cursor.arena, sizeof *kept);

    *kept = cursor;
    return value_private(VALUE_OTHER_CURSOR, kept);
}

static bool box_entries(struct boxing *boxing, const struct cursor *cursor, struct value *object) {
    const struct cell *cell = cursor->source.kind == VALUE_CELL ? cell_of(cursor->source) : NULL;
    struct value arguments[] = {cursor->source,
                                value_int(cursor->view),
                                value_int((int64_t)cursor->given),
                                value_int(cursor->size),
                                cell ? mapping_removals(cell) : NONE,
                                value_int(cursor->version),
                                value_int(cell ? cell->version : 0)};

    return box_by_rebuilding(boxing, "resume_dict", arguments, COUNT_OF(arguments), object);
}

static struct value start_entries(struct value dict, enum view view, struct arena *arena) {
    uint32_t version = dict.kind == VALUE_CELL ? cell_of(dict)->version : 0;

    return cursor_start((struct cursor){next_entry, dict, arena, .view = view, .version = version,
                                        .size = cell_open(dict).size, .box = box_entries});
}

static struct value start_group(struct value source, struct arena *arena) {
    struct group *group = cell_open(source).group;
    struct value cursor =
        cursor_start((struct cursor){next_in_group, source, arena, .stream = group->open(group)});

    arena_defer(arena, close_group, private_of(cursor));
    return cursor;
}

/* An adopted group that fits is read once, into a list. Anything else is given back. */
static struct value as_members(struct value iterable) {
    struct cell *cell = cell_of(iterable);

    if (LIKELY(iterable.kind != VALUE_CELL || cell->state != CELL_GROUP) ||
        !cell->content.group->fits)
        return iterable;
    if (cell->origin)
        return *cell->origin;

    struct value values = cursor_collect(
        (struct value){.kind = VALUE_GROUP, .group = cell->content.group}, cell->arena);
    if (is_bail(values))
        return BAIL;
    for (struct value *each = values.items; each < values.items + values.size; each++)
        if (aliases_may_be_in(*each) || cell_needs_identity(*each))
            *each = cell_adopt(*each, cell->arena);
    cell->origin = items_new(1, cell->arena);
    return *cell->origin = cell_list(values.items, values.size, cell->arena);
}

/* The characters of ASCII text, as a tuple. */
static struct value characters_of(struct value text, struct arena *arena) {
    struct value characters = value_sequence(VALUE_TUPLE, text.size, arena);

    for (size_t i = 0; i < text.size; i++)
        value_store(&characters.items[i], value_str(text.text + i, 1, VALUE_ASCII));
    return characters;
}

static bool is_short_ascii(struct value text) {
    return text.kind == VALUE_STR && text.size <= LONGEST_SPELT_OUT && utf8_is_ascii(text);
}

struct value cursor_new(struct value iterable, struct arena *arena) {
    iterable = as_members(iterable);

    struct value opened = instance_as_tuple(cell_open(iterable));

    switch (opened.kind) {
    case VALUE_LIST:
    case VALUE_TUPLE:
        return iterable.kind == VALUE_CELL
                   ? value_private(VALUE_CELL_CURSOR, cell_of(iterable))
                   : value_items(VALUE_ITEMS_CURSOR, opened.items, opened.size);
    case VALUE_STR:
        if (is_short_ascii(opened))
            return value_items(VALUE_ITEMS_CURSOR, characters_of(opened, arena).items, opened.size);
        return cursor_start((struct cursor){next_character, opened, arena, .position = 0});
    case VALUE_BYTES:
        return cursor_start((struct cursor){next_byte, opened, arena, .position = 0});
    case VALUE_RANGE:
        return cursor_start((struct cursor){next_in_range, opened, arena,
                                            .position = (uint64_t)opened.items[0].integer});
    case VALUE_DICT:
    case VALUE_SUBDICT:
        return start_entries(iterable, VIEW_KEYS, arena);
    case VALUE_VIEW:
        return mapping_has_entries(cell_open(opened.items[0]))
                   ? start_entries(opened.items[0], opened.flags, arena)
                   : BAIL;
    case VALUE_DEQUE:
        return deque_iterate(iterable, arena);
    case VALUE_INSTANCE:
        return set_is_packed(opened) ? set_iterate(set_unpack(opened, arena), arena) : BAIL;
    case VALUE_SET:
        return set_iterate(iterable, arena);
    case VALUE_GROUP:
        return start_group(iterable, arena);
    case VALUE_NONE:
        return RAISE(TYPE_ERROR);
    default:
        return BAIL;
    }
}

struct value cursor_collect(struct value iterable, struct arena *arena) {
    struct value opened = instance_as_tuple(cell_open(as_members(iterable)));

    if (is_sequence(opened))
        return opened;
    if (is_short_ascii(opened))
        return value_items(VALUE_LIST, characters_of(opened, arena).items, opened.size);

    struct cell *list = cell_of(cell_list(NULL, 0, arena));
    if (opened.kind == VALUE_GROUP && !cell_reserve(list, 0, opened.group->count))
        return BAIL;

    struct value cursor = cursor_new(iterable, arena);
    for (struct value item; (item = cursor_next(&cursor)).kind != VALUE_END;)
        if (is_bail(item) || !cell_append(list, item))
            return BAIL;
    return list->content;
}

struct value cursor_collect_unordered(struct value iterable, struct arena *arena) {
    struct value set = cell_open(iterable);

    if (set.kind != VALUE_SET)
        return cursor_collect(iterable, arena);

    struct value members = value_sequence(VALUE_LIST, set.size, arena);
    for (size_t i = 0; i < set.size; i++)
        members.items[i] = set.items[2 * i];
    return members;
}

struct value *cursor_move(struct value *cursor, struct arena *arena) {
    struct cursor *old = private_of(*cursor);

    *cursor = cursor_start((struct cursor){.arena = arena});

    struct cursor *moved = private_of(*cursor);
    *moved = *old;
    moved->arena = arena;
    old->stream = NULL;
    if (moved->stream)
        arena_defer(arena, close_group, moved);
    return &moved->source;
}

bool cursor_box(struct boxing *boxing, struct value *value) {
    struct value source = *value;
    const struct cursor *cursor = private_of(source);

    switch (source.kind) {
    case VALUE_RANGE:
        return box_by_call(boxing, "make_range", source.items, source.size, value);
    case VALUE_VIEW:
        return box_by_call(boxing, "make_view",
                           (struct value[]){source.items[0], value_int(source.flags)}, 2, value);
    case VALUE_CELL_CURSOR:
        source.kind = VALUE_CELL;
        return box_by_call(boxing, "resume_list", (struct value[]){source, value_int(source.size)},
                           2, value);
    case VALUE_OTHER_CURSOR:
        if (cursor->box)
            return cursor->box(boxing, cursor, value);
        if (cursor->next == next_character_backward)
            return box_by_call(boxing, "resume_backward",
                               (struct value[]){value_part(cursor->source, 0, cursor->position),
                                                value_int((int64_t)text_length(value_part(
                                                    cursor->source, 0, cursor->position)))},
                               2, value);
        if (cursor->next == next_backward)
            return box_by_call(
                boxing, "resume_backward",
                (struct value[]){cursor->source, value_int((int64_t)cursor->position)}, 2, value);
        return box_by_call(boxing, "resume",
                           (struct value[]){cursor->source, value_int((int64_t)cursor->given)}, 2,
                           value);
    default:
        source.kind = VALUE_TUPLE;
        return box_by_call(boxing, "resume_list", (struct value[]){source, value_int(0)}, 2, value);
    }
}

bool cursor_follow(struct boxing *boxing, struct value *values, size_t count) {
    for (struct value *value = values; value < values + count; value++) {
        const struct cursor *cursor = private_of(*value);

        if (value->kind == VALUE_OTHER_CURSOR && cursor->box && cursor->source.kind == VALUE_CELL &&
            cell_of(cursor->source)->state == CELL_OBJECT && !cursor_box(boxing, value))
            return false;
    }
    return true;
}

static struct value wrap(enum private_kind kind, const struct call *call) {
    size_t size = call->count * sizeof *call->arguments;

    return value_items(kind, arena_copy(call->arena, call->arguments, size), call->count);
}

static struct value range(const struct call *call) {
    return call->arguments[2].integer ? wrap(VALUE_RANGE, call) : BAIL;
}

static struct value reverse_range(struct value range, struct arena *arena) {
    uint64_t length = cursor_range_length(range);
    int64_t first = range.items[0].integer, step = range.items[2].integer, stop;
    struct value *bounds = items_new(3, arena);

    if (step == INT64_MIN || __builtin_sub_overflow(first, step, &stop))
        return BAIL;
    bounds[0] = value_int((int64_t)((uint64_t)stop + length * (uint64_t)step));
    bounds[1] = value_int(stop);
    bounds[2] = value_int(-step);
    return value_items(VALUE_RANGE, bounds, 3);
}

static struct value reversed(const struct call *call) {
    struct value whole = instance_as_tuple(call->arguments[0]);

    if (whole.kind == VALUE_STR)
        return cursor_start(
            (struct cursor){next_character_backward, whole, call->arena, .position = whole.size});
    if (whole.kind == VALUE_RANGE)
        return cursor_new(reverse_range(whole, call->arena), call->arena);
    if (!is_sequence(cell_open(whole)))
        return BAIL;
    return cursor_start(
        (struct cursor){next_backward, whole, call->arena, .position = cell_open(whole).size});
}

static struct value view(const struct call *call) {
    struct value result = wrap(VALUE_VIEW, call);

    result.flags = (uint16_t)call->variant;
    struct value dict = cell_open(call->arguments[0]);
    bool is_ours = dict.kind == VALUE_SUBDICT && !cell_of(call->arguments[0])->constant;

    return dict.kind == VALUE_DICT || is_ours ? result : BAIL;
}

/* The items in a tuple or list, if there are at least so many. */
static struct value unpack(const struct call *call) {
    struct value items = cursor_collect(call->arguments[0], call->arena);

    if (is_bail(items))
        return BAIL;
    return items.size < call->arguments[1].integer ? RAISE(VALUE_ERROR) : items;
}

const struct primitive cursor_primitives[] = {
    {"range", "iii", range, 0},
    {"reversed", ".", reversed, 0},
    {"keys", ".", view, VIEW_KEYS},
    {"values", ".", view, VIEW_VALUES},
    {"items", ".", view, VIEW_ITEMS},
    {"unpack_at_least", ".i", unpack, 0},
    {0},
};
