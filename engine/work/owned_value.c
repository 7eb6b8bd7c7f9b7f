/* A kept value's parts lie end to end, the outermost first, so its own pointer frees them all. */
#include "work/owned_value.h"

#include <stdlib.h>

#include "record/cpython.h"

enum {
    ALLOCATION_OVERHEAD = 16
};

static bool has_text(const struct value *value) {
    return value->kind == VALUE_STR || value->kind == VALUE_BYTES || value->kind == VALUE_PICKLED;
}

/* The bytes that a value points to directly. */
static size_t own_size(const struct value *value) {
    return has_text(value) ? (value->size + (size_t)7) & ~(size_t)7
                           : item_count(*value) * sizeof *value;
}

static size_t measure(const struct value *value, bool *any_text) {
    size_t size = own_size(value);

    *any_text |= has_text(value);
    for (size_t i = 0, count = item_count(*value); i < count; i++)
        if (!is_inline(value->items[i]))
            size += measure(&value->items[i], any_text);
    return size;
}

static size_t allocation_size(const struct value *value) {
    bool any_text = false;
    size_t size = measure(value, &any_text);

    return any_text ? size + MEMORY_PADDING : size;
}

/* Returns the end of what it used at `space`. */
static char *copy(struct owned_size *owned, struct value *value, char *space) {
    char *end = space + own_size(value);

    if (value->kind == VALUE_OBJECT) {
        cpython_retain(value->object);
        owned->objects++;
    } else if (value->kind == VALUE_GROUP) {
        value->group->references++;
    } else if (has_text(value)) {
        value->text = value->size ? memcpy(space, value->text, value->size) : space;
    } else {
        struct value *items = (struct value *)space;

        for (size_t i = 0, count = item_count(*value); i < count; i++) {
            items[i] = value->items[i];
            if (!is_inline(items[i]))
                end = copy(owned, &items[i], end);
        }
        value->items = items;
    }
    return end;
}

static void let_go(struct owned_size *owned, const struct value *value) {
    if (value->kind == VALUE_OBJECT) {
        cpython_release(value->object);
        ASSERT(owned->objects);
        owned->objects--;
    } else if (value->kind == VALUE_GROUP) {
        group_release(value->group);
    }
    for (size_t i = 0, count = item_count(*value); i < count; i++)
        if (!is_inline(value->items[i]))
            let_go(owned, &value->items[i]);
}

void owned_value_copy(struct owned_size *owned, struct value *value) {
    if (has_text(value) || has_items(*value)) {
        size_t size = allocation_size(value);

        owned->bytes += size + ALLOCATION_OVERHEAD;
        copy(owned, value, memory_resize(NULL, size, 1));
    } else if (!is_inline(*value)) {
        char nothing;

        copy(owned, value, &nothing);
    }
}

void owned_value_free(struct owned_size *owned, struct value *value) {
    let_go(owned, value);
    if (has_text(value) || has_items(*value)) {
        ASSERT(owned->bytes >= allocation_size(value) + ALLOCATION_OVERHEAD);
        owned->bytes -= allocation_size(value) + ALLOCATION_OVERHEAD;
        free(value->items);
    }
    *value = (struct value){.kind = VALUE_NONE};
}
