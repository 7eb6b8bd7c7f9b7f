/* Indexes, slices, builds and changes sequences. */
#include "native/types/sequence.h"

#include "native/library/json.h"
#include "native/library/regex.h"
#include "native/types/bytes.h"
#include "native/types/compare.h"
#include "native/types/cursor.h"
#include "native/types/deque.h"
#include "native/types/instance.h"
#include "native/types/ip_address.h"
#include "native/types/mapping.h"
#include "native/types/set.h"
#include "native/types/str_split.h"
#include "native/types/text.h"
#include "native/types/text_index.h"
#include "native/types/utf8.h"

enum {
    NEARBY = 64 /* so many characters are quicker to count than to look up */
};

/* A slice, resolved. */
struct stride {
    int64_t start, step;
    size_t count;
};

/* A tuple, or a new list, of items that nothing else will change. */
static struct value finish(struct value sequence, struct arena *arena) {
    return sequence.kind == VALUE_LIST ? cell_list(sequence.items, sequence.size, arena) : sequence;
}

static struct value copy_items(int kind, const struct value *items, size_t count,
                               struct arena *arena) {
    struct value copy = value_sequence(kind, count, arena);

    for (size_t i = 0; i < count; i++)
        value_store(&copy.items[i], value_load(&items[i]));
    return finish(copy, arena);
}

struct value sequence_length(struct value value) {
    if (split_is_lazy(value))
        return value_int((int64_t)split_length(cell_of(value)));

    value = instance_as_tuple(cell_open(value));
    switch (value.kind) {
    case VALUE_STR:
        return value_int((int64_t)text_length(value));
    case VALUE_BYTES:
    case VALUE_TUPLE:
    case VALUE_LIST:
    case VALUE_DICT:
    case VALUE_SUBDICT:
    case VALUE_SET:
    case VALUE_DEQUE:
        return value_int(value.size);
    case VALUE_INSTANCE:
        return set_is_packed(value) ? value_int(set_packed_members(value).size) : BAIL;
    case VALUE_GROUP:
        return value_int((int64_t)value.group->count);
    case VALUE_VIEW:
        return sequence_length(value.items[0]);
    case VALUE_RANGE:
        return cursor_range_length(value) > INT64_MAX
                   ? BAIL
                   : value_int((int64_t)cursor_range_length(value));
    default:
        return BAIL;
    }
}

static bool resolve_index(struct value key, size_t length, size_t *index) {
    *index = (size_t)key.integer + (key.integer < 0 ? length : 0);
    return is_integer(key) && *index < length;
}

struct value sequence_item(struct value container, struct value key) {
    size_t index;

    if (container.kind == VALUE_MATCH)
        return regex_group(container, key);
    if (container.kind == VALUE_INSTANCE && key.kind == VALUE_STR)
        return instance_item(container, key);
    if (json_can_peek(container, key))
        return json_member(cell_of(container), key, RAISE(KEY_ERROR));
    if (container.kind == VALUE_NONE)
        return RAISE(TYPE_ERROR);

    struct value opened = instance_as_tuple(cell_open(container));
    struct value beyond = is_integer(key) ? RAISE(INDEX_ERROR) : BAIL;
    if (is_sequence(opened) || opened.kind == VALUE_DEQUE)
        return resolve_index(key, opened.size, &index) ? opened.items[index] : beyond;
    if (opened.kind == VALUE_BYTES)
        return resolve_index(key, opened.size, &index)
                   ? value_int((unsigned char)opened.text[index])
                   : BAIL;
    if (opened.kind != VALUE_STR)
        return mapping_item(container, key);
    if (!resolve_index(key, text_length(opened), &index))
        return beyond;

    size_t start = text_offset(opened, index);
    return value_part(opened, start, start + utf8_width(opened.text[start]));
}

static enum answer has_item(struct value items, struct value item) {
    enum answer answer = ANSWER_NO;

    for (size_t i = 0; i < items.size && answer == ANSWER_NO; i++) {
        if (item.kind == VALUE_STR &&
            (i = compare_skip_texts(items.items, 1, i, items.size, item)) == items.size)
            break;
        answer = compare_same_quickly(&items.items[i], item);
    }
    return answer;
}

static bool range_has(struct value range, int64_t number) {
    int64_t start = range.items[0].integer, stop = range.items[1].integer;
    int64_t step = range.items[2].integer;

    if (step > 0)
        return number >= start && number < stop &&
               (step == 1 || ((uint64_t)number - (uint64_t)start) % (uint64_t)step == 0);
    return number <= start && number > stop &&
           ((uint64_t)start - (uint64_t)number) % -(uint64_t)step == 0;
}

static enum answer answer_of_search(int64_t found) {
    return found == MAPPING_BAIL ? ANSWER_BAIL : answer_of(found >= 0);
}

static enum answer has_entry(struct value mapping, struct value entry) {
    struct value absent = {.kind = VALUE_END};
    struct value value = is_pair(entry) ? mapping_get(mapping, entry.items[0], absent) : BAIL;

    if (value.kind == VALUE_END)
        return ANSWER_NO;
    return is_bail(value) ? ANSWER_BAIL : compare_same(value, entry.items[1]);
}

enum answer sequence_contains(struct value container, struct value item, struct arena *arena) {
    if (container.kind == VALUE_STR)
        return item.kind == VALUE_STR ? answer_of(simd_find(container, item) >= 0) : ANSWER_BAIL;
    if (is_sequence(container))
        return has_item(container, item);
    if (container.kind == VALUE_CELL && cell_of(container)->state == CELL_SET)
        return answer_of_search(mapping_find(container, item));
    if (container.kind == VALUE_CELL &&
        (cell_of(container)->state == CELL_LIST || cell_of(container)->state == CELL_DEQUE))
        return has_item(cell_of(container)->content, item);
    if (container.kind == VALUE_BYTES && item.kind == VALUE_BYTES)
        return answer_of(simd_find(container, item) >= 0);
    if (set_is_packed(container)) /* Only a constant is looked for in one: see FORM_IDENTIFIES. */
        return is_scalar(item) ? has_item(set_packed_members(container), item) : ANSWER_BAIL;
    if (ip_is_known(container))
        return ip_contains(container, item);
    if (json_can_peek(container, item))
        return answer_of(json_has_member(cell_of(container), item));
    if (container.kind == VALUE_VIEW && container.flags == VIEW_ITEMS)
        return has_entry(container.items[0], item);
    if (container.kind == VALUE_VIEW && container.flags == VIEW_KEYS)
        container = container.items[0];

    int kind = cell_open(container).kind;
    if (kind == VALUE_DICT || kind == VALUE_SUBDICT || kind == VALUE_SET)
        return answer_of_search(mapping_find(container, item));
    if (kind == VALUE_BYTES || kind == VALUE_INSTANCE)
        return ANSWER_BAIL;
    if (kind == VALUE_RANGE)
        return is_integer(item) ? answer_of(range_has(container, item.integer)) : ANSWER_BAIL;
    if (kind == VALUE_LIST)
        return has_item(cell_open(container), item);

    struct value cursor = cursor_new(container, arena);
    size_t limit = arena->size + RECORD_MEMORY;
    enum answer answer = ANSWER_NO;

    for (struct value each; answer == ANSWER_NO && (each = cursor_next(&cursor)).kind != VALUE_END;)
        answer = is_bail(each) || arena->size > limit ? ANSWER_BAIL : compare_same(each, item);
    return answer;
}

/* For what only copies text. It is not a str, and must be made bytes again. */
static struct value as_characters(struct value bytes) {
    return value_str(bytes.text, bytes.size, VALUE_ASCII);
}

struct value sequence_add(struct value a, struct value b, struct arena *arena) {
    if (a.kind == VALUE_STR)
        return text_add(a, b, arena);
    if (a.kind == VALUE_BYTES && b.kind == VALUE_BYTES)
        return bytes_of(sequence_add(as_characters(a), as_characters(b), arena));

    a = cell_open(a);
    b = cell_open(b);
    size_t size = (size_t)a.size + b.size;
    if (a.kind != b.kind || !is_sequence(a) || size > MOST_ITEMS)
        return BAIL;

    struct value sum = value_sequence(a.kind, size, arena);
    if (a.size)
        memcpy(sum.items, a.items, a.size * sizeof *a.items);
    for (size_t i = 0; i < b.size; i++)
        sum.items[a.size + i] = b.items[i];
    return finish(sum, arena);
}

struct value sequence_repeat(struct value sequence, int64_t times, struct arena *arena) {
    size_t copies = (size_t)MAX(times, 0);

    if (times == 1 && (value_has(sequence, KIND_TEXT) || sequence.kind == VALUE_TUPLE))
        return sequence;
    if (sequence.kind == VALUE_BYTES)
        return bytes_of(sequence_repeat(as_characters(sequence), times, arena));
    if (sequence.kind == VALUE_STR) {
        struct writer out = {.arena = arena};

        writer_repeat(&out, value_slice(sequence), copies);
        return writer_finish(&out);
    }

    sequence = cell_open(sequence);
    if (!is_sequence(sequence) || copies > MOST_ITEMS / MAX(sequence.size, 1))
        return BAIL;

    struct value result = value_sequence(sequence.kind, copies * sequence.size, arena);
    for (size_t i = 0, from = 0; i < result.size;
         i++, from = from + 1 < sequence.size ? from + 1 : 0)
        result.items[i] = sequence.items[from];
    return finish(result, arena);
}

static int64_t clamp_bound(struct value bound, int64_t length, bool backward, int64_t otherwise) {
    if (bound.kind == VALUE_NONE)
        return otherwise;
    if (bound.integer < 0)
        return MAX(bound.integer + length, -(int64_t)backward);
    return MIN(bound.integer, length - backward);
}

HOT bool resolve_slice(const struct value *bounds, size_t size, struct stride *stride) {
    int64_t length = (int64_t)size;
    int64_t step = bounds[2].kind == VALUE_NONE ? 1 : bounds[2].integer;
    bool backward = step < 0;
    int64_t start = clamp_bound(bounds[0], length, backward, backward ? length - 1 : 0);
    int64_t stop = clamp_bound(bounds[1], length, backward, backward ? -1 : length);
    int64_t span = MAX(backward ? start - stop : stop - start, 0);

    if (step == 0 || step == INT64_MIN)
        return false;
    if (step != 1 && span)
        span = (span - 1) / (backward ? -step : step) + 1;
    *stride = (struct stride){start, step, (size_t)span};
    return true;
}

HOT struct value slice_items(struct value sequence, struct stride stride, struct arena *arena) {
    struct value result = value_sequence(sequence.kind, stride.count, arena);

    ASSERT(!stride.count ||
           (uint64_t)(stride.start + ((int64_t)stride.count - 1) * stride.step) < sequence.size);
    for (size_t i = 0; i < stride.count; i++)
        result.items[i] = sequence.items[stride.start + (int64_t)i * stride.step];
    return result;
}

HOT struct value slice_bytes(struct value bytes, struct stride stride, struct arena *arena) {
    if (stride.step == 1)
        return value_part(bytes, (size_t)stride.start, (size_t)stride.start + stride.count);

    char *out = arena_allocate(arena, stride.count);
    for (size_t i = 0; i < stride.count; i++)
        out[i] = bytes.text[stride.start + (int64_t)i * stride.step];
    bytes.text = out;
    return value_part(bytes, 0, stride.count);
}

/* The characters from `start` to before `stop`. */
HOT struct value characters_between(struct value text, size_t start, size_t stop) {
    size_t first = text_offset(text, start), count = stop > start ? stop - start : 0;
    struct value rest = value_part(text, first, text.size);

    rest.size =
        (uint32_t)(count <= NEARBY ? text_offset(rest, count) : text_offset(text, stop) - first);
    return rest;
}

static struct value slice_text(struct value text, struct stride stride, struct arena *arena) {
    if (stride.step == 1)
        return characters_between(text, (size_t)stride.start, (size_t)stride.start + stride.count);

    struct writer out = {.arena = arena};
    for (size_t i = 0; i < stride.count; i++) {
        const char *start =
            text.text + text_offset(text, (size_t)(stride.start + (int64_t)i * stride.step));

        writer_put(&out, (struct slice){start, utf8_width(*start)});
    }
    return writer_finish(&out);
}

static struct value slice(const struct call *call) {
    struct value whole = instance_as_tuple(call->arguments[0]);
    const struct value *bounds = &call->arguments[1];
    struct stride stride;

    if (whole.kind == VALUE_STR && !(whole.flags & VALUE_ASCII) && bounds[2].kind == VALUE_NONE) {
        int64_t start = bounds[0].kind == VALUE_NONE ? 0 : bounds[0].integer;
        int64_t stop = bounds[1].kind == VALUE_NONE ? INT64_MAX : bounds[1].integer;

        if (start >= 0 && stop >= 0) /* which needs no length */
            return characters_between(whole, (size_t)start, (size_t)stop);
    }

    size_t length = whole.kind == VALUE_STR ? text_length(whole) : whole.size;
    if (!resolve_slice(bounds, length, &stride))
        return BAIL;
    if (value_has(whole, KIND_TEXT))
        return length == whole.size ? slice_bytes(whole, stride, call->arena)
                                    : slice_text(whole, stride, call->arena);
    if (whole.kind == VALUE_TUPLE && stride.step == 1 && stride.count == whole.size)
        return whole;
    return is_sequence(whole) ? finish(slice_items(whole, stride, call->arena), call->arena) : BAIL;
}

static struct value build(const struct call *call) {
    return copy_items(call->variant, call->arguments, call->count, call->arena);
}

/* list(iterable) or tuple(iterable) */
static struct value convert(const struct call *call) {
    struct value items = cursor_collect(call->arguments[0], call->arena);

    if (call->variant == VALUE_TUPLE && call->arguments[0].kind == VALUE_TUPLE)
        return items;
    return is_bail(items) ? BAIL : copy_items(call->variant, items.items, items.size, call->arena);
}

static struct value copy(const struct call *call) {
    struct value original = cell_open(call->arguments[0]);

    if (original.kind == VALUE_LIST)
        return copy_items(VALUE_LIST, original.items, original.size, call->arena);
    if (original.kind == VALUE_SET)
        return set_copy(call->arguments[0], call->arena);
    if (original.kind != VALUE_DICT)
        return BAIL;

    struct value dict = mapping_new(CELL_DICT, call->arena);
    mapping_fill(cell_of(dict), call->arguments[0]);
    return dict;
}

/* The variant says whether to count them all, or to give the index of the first. */
static struct value search(const struct call *call) {
    struct value whole = cell_open(call->arguments[0]);
    struct value wanted = call->arguments[1];
    int64_t count = 0;

    if (whole.kind == VALUE_DEQUE)
        whole.kind = VALUE_LIST;
    if (whole.kind == VALUE_STR && wanted.kind == VALUE_STR) {
        if (call->variant)
            return value_int(text_count(whole, wanted));

        int64_t at = simd_find(whole, wanted);
        return at < 0 ? BAIL : value_int((int64_t)text_length(value_part(whole, 0, (size_t)at)));
    }
    for (size_t i = 0; is_sequence(whole) && i < whole.size; i++) {
        enum answer same = compare_same(whole.items[i], wanted);

        if (same == ANSWER_BAIL)
            return BAIL;
        if (same == ANSWER_YES && !call->variant)
            return value_int((int64_t)i);
        count += same == ANSWER_YES;
    }
    return is_sequence(whole) && call->variant ? value_int(count) : BAIL;
}

struct value sequence_extend(struct value list, struct value iterable) {
    struct cell *cell = cell_to_change(list, CELL_LIST);
    struct value items = cell ? cursor_collect(iterable, cell->arena) : BAIL;

    if (is_bail(items) ||
        !cell_reserve(cell, cell->content.size, (size_t)cell->content.size + items.size))
        return BAIL;
    for (size_t i = 0; i < items.size; i++)
        cell_append(cell, items.items[i]);
    return list;
}

static struct value extend(const struct call *call) {
    if (cell_to_change(call->arguments[0], CELL_DEQUE))
        return deque_extend(call->arguments[0], call->arguments[1]);
    return is_bail(sequence_extend(call->arguments[0], call->arguments[1])) ? BAIL : NONE;
}

static struct value insert(const struct call *call) {
    struct cell *list = cell_to_change(call->arguments[0], CELL_LIST);

    if (!list || !cell_append(list, NONE))
        return BAIL;

    int64_t length = list->content.size - 1;
    int64_t index = clamp_bound(call->arguments[1], length, false, 0);
    struct value *place = &list->content.items[index];

    memmove(place + 1, place, (size_t)(length - index) * sizeof *place);
    *place = call->arguments[2];
    return NONE;
}

static struct value set_item(const struct call *call) {
    const struct value *given = call->arguments;
    struct cell *list = cell_to_change(given[0], CELL_LIST);
    struct cell *dict = cell_to_change(given[0], CELL_DICT);
    size_t index;

    if (dict)
        return mapping_put(dict, given[1], given[2]) ? NONE : BAIL;
    if (!list || !resolve_index(given[1], list->content.size, &index))
        return BAIL;
    list->content.items[index] = given[2];
    return NONE;
}

/* Of a list, a deque or a dict. An argument that was left out is BAIL. */
static struct value pop(const struct call *call) {
    const struct value *given = call->arguments;
    struct cell *list = cell_to_change(given[0], CELL_LIST);
    size_t index;

    if (!list && is_bail(given[1]) && cell_to_change(given[0], CELL_DEQUE))
        return deque_pop(cell_of(given[0]), false);
    if (!list)
        return mapping_take(cell_to_change(given[0], CELL_DICT), given[1], given[2]);
    if (!is_bail(given[2]) ||
        !resolve_index(is_bail(given[1]) ? value_int(-1) : given[1], list->content.size, &index))
        return BAIL;

    struct value *place = &list->content.items[index];
    struct value item = *place;

    list->content.size--;
    memmove(place, place + 1, (list->content.size - index) * sizeof *place);
    return item;
}

static struct value remove_item(const struct call *call) {
    struct value index =
        cell_to_change(call->arguments[0], CELL_LIST)
            ? search(&(struct call){call->arguments, call->count, false, call->arena})
            : BAIL;
    struct value arguments[] = {call->arguments[0], index, BAIL};

    if (is_bail(index))
        return BAIL;
    pop(&(struct call){arguments, COUNT_OF(arguments), 0, call->arena});
    return NONE;
}

static struct value reverse(const struct call *call) {
    struct cell *list = cell_to_change(call->arguments[0], CELL_LIST);

    if (!list)
        return BAIL;
    items_reverse(list->content.items, list->content.size);
    return NONE;
}

static struct value clear(const struct call *call) {
    struct cell *list = cell_to_change(call->arguments[0], CELL_LIST);
    struct cell *deque = cell_to_change(call->arguments[0], CELL_DEQUE);

    if (list)
        list->content.size = list->capacity = 0;
    else if (deque)
        deque_clear(deque);
    return list || deque ? NONE : BAIL;
}

const struct primitive sequence_primitives[] = {
    {"slice", "vIII", slice, 0},
    {"build_tuple", ".*", build, VALUE_TUPLE},
    {"build_list", ".*", build, VALUE_LIST},
    {"tuple", ".", convert, VALUE_TUPLE},
    {"list", ".", convert, VALUE_LIST},
    {"copy", ".", copy, 0},
    {"index", "..", search, false},
    {"count", "..", search, true},
    {"extend", "..", extend, 0},
    {"insert", ".i.", insert, 0},
    {"set_item", "...", set_item, 0},
    {"pop", "...", pop, 0},
    {"remove", "..", remove_item, 0},
    {"clear", ".", clear, 0},
    {"reverse", ".", reverse, 0},
    {0},
};
