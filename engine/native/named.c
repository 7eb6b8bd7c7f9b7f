/* A named cell's items are followed by a tuple of their names, and by whether it is a Row. */
#include "native/named.h"

#include "native/cell.h"
#include "native/utf8.h"

enum {
    NAMES,
    IS_ROW,
    EXTRAS
};

/* The arguments are the items, and then the extras. */
static struct value build(const struct call *call) {
    struct value *items = items_new(call->count, call->arena);

    for (size_t i = 0; i < call->count; i++)
        value_store(&items[i], value_load(&call->arguments[i]));
    return cell_new(CELL_NAMED, value_items(VALUE_TUPLE, items, call->count - EXTRAS), call->arena);
}

static struct value find_field(struct value tuple, struct value name) {
    const struct value *names = tuple.items[tuple.size + NAMES].items;

    for (size_t i = 0; i < tuple.size; i++)
        if (utf8_equal(names[i], name))
            return value_load(&tuple.items[i]);
    return BAIL;
}

struct value named_item(struct value row, struct value name) {
    struct value tuple = cell_of(row)->content;

    return tuple.items[tuple.size + IS_ROW].integer ? find_field(tuple, name) : BAIL;
}

static struct value attribute(const struct call *call) {
    struct value owner = call->arguments[0];

    return cell_is_named(owner) ? find_field(cell_of(owner)->content, call->arguments[1]) : BAIL;
}

const struct primitive named_primitives[] = {
    {"build_named", "...*", build, 0},
    {"attribute", ".s", attribute, 0},
    {0},
};
