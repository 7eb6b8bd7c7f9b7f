/*
 * A script can look into its heap, so each item must end up where heapq would put it. Every
 * operation makes all its comparisons before it moves anything, since one of them may fail.
 */
#include "native/vm/primitive.h"

#include "native/types/cell.h"
#include "native/types/compare.h"

static const size_t NOWHERE = SIZE_MAX;

static size_t parent(size_t place) {
    return (place - 1) / 2;
}

/* Adds an item after the last, and lets it rise past all that are greater. */
static struct value push(const struct call *call) {
    struct cell *heap = cell_to_change(call->arguments[0], CELL_LIST);
    struct value item = call->arguments[1];

    if (!heap)
        return BAIL;

    size_t last = heap->content.size;
    size_t place = last;
    for (; place; place = parent(place)) {
        enum order order = compare_order(item, heap->content.items[parent(place)]);

        if (order == ORDER_BAIL)
            return BAIL;
        if (order != ORDER_LESS)
            break;
    }
    if (!cell_append(heap, item))
        return BAIL;
    for (; last != place; last = parent(last))
        heap->content.items[last] = heap->content.items[parent(last)];
    heap->content.items[place] = item;
    return NONE;
}

/* Follows the children that come first down to a leaf, and goes back up while the item does. */
static size_t find_place(const struct value *items, size_t count, size_t root, struct value item,
                         enum order first) {
    size_t place = root;

    for (size_t left; (left = 2 * place + 1) < count;) {
        enum order order = left + 1 < count ? compare_order(items[left], items[left + 1]) : first;

        if (order == ORDER_BAIL)
            return NOWHERE;
        place = left + (order != first);
    }
    for (; place != root; place = parent(place)) {
        enum order order = compare_order(item, items[place]);

        if (order != first)
            return order == ORDER_BAIL ? NOWHERE : place;
    }
    return root;
}

/* Puts an item into the heap under `root`, and gives the one that was at that root. */
static struct value replace_root(struct value *items, size_t count, size_t root, struct value item,
                                 enum order first) {
    size_t place = find_place(items, count, root, item, first);

    if (place == NOWHERE)
        return BAIL;
    for (;; place = parent(place)) {
        struct value displaced = items[place];

        items[place] = item;
        if (place == root)
            return displaced;
        item = displaced;
    }
}

static struct value pop(const struct call *call) {
    struct cell *heap = cell_to_change(call->arguments[0], CELL_LIST);

    if (!heap || heap->content.size == 0)
        return heap ? RAISE(INDEX_ERROR) : BAIL;

    size_t rest = heap->content.size - 1;
    struct value least =
        replace_root(heap->content.items, rest, 0, heap->content.items[rest], ORDER_LESS);

    heap->content.size -= !is_bail(least);
    return least;
}

/* The variant says whether the new item is pushed first, and so may be the one that is popped. */
static struct value exchange(const struct call *call) {
    struct cell *heap = cell_to_change(call->arguments[0], CELL_LIST);
    struct value item = call->arguments[1];

    if (!heap)
        return BAIL;
    if (heap->content.size == 0)
        return call->variant ? item : RAISE(INDEX_ERROR);

    enum order order = call->variant ? compare_order(*heap->content.items, item) : ORDER_LESS;
    if (order != ORDER_LESS)
        return order == ORDER_BAIL ? BAIL : item;
    return replace_root(heap->content.items, heap->content.size, 0, item, ORDER_LESS);
}

static struct value replace_greatest(const struct call *call) {
    struct cell *heap = cell_to_change(call->arguments[0], CELL_LIST);

    if (!heap || heap->content.size == 0)
        return BAIL;
    return replace_root(heap->content.items, heap->content.size, 0, call->arguments[1],
                        ORDER_GREATER);
}

/* The variant is how the top compares with the others. */
static struct value heapify(const struct call *call) {
    struct cell *heap = cell_to_change(call->arguments[0], CELL_LIST);

    if (!heap || heap->content.size == 0)
        return heap ? NONE : BAIL;

    size_t count = heap->content.size;
    struct value *items = arena_copy(call->arena, heap->content.items, count * sizeof *items);
    for (size_t root = count / 2; root-- > 0;)
        if (is_bail(replace_root(items, count, root, items[root], (enum order)call->variant)))
            return BAIL;
    memcpy(heap->content.items, items, count * sizeof *items);
    return NONE;
}

const struct primitive heap_primitives[] = {
    {"heappush", "..", push, 0},
    {"heappop", ".", pop, 0},
    {"heappushpop", "..", exchange, true},
    {"heapreplace", "..", exchange, false},
    {"heapify", ".", heapify, ORDER_LESS},
    {"heapify_max", ".", heapify, ORDER_GREATER},
    {"heapreplace_max", "..", replace_greatest, 0},
    {0},
};
