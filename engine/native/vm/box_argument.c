#include "native/vm/box_argument.h"

#include "native/vm/memo.h"
#include "record/cpython.h"

enum {
    LONGEST_COPIED_TEXT = 512,
    MOST_COPIED_ITEMS = 32
};

struct boxed {
    struct value object;
    int kind; /* a str shares its bytes with its encoding */
    unsigned reach;
};

static bool is_long(struct value value) {
    return value_has(value, KIND_TEXT) ? value.size > LONGEST_COPIED_TEXT
                                       : has_items(value) && value.size > MOST_COPIED_ITEMS;
}

bool box_argument(struct boxing *boxing, struct value *value) {
    struct boxed *boxed =
        is_long(*value) ? memo_get(MEMO_OBJECT, value->text, value->size, sizeof *boxed) : NULL;

    if (!boxed || (boxed->kind && boxed->kind != value->kind))
        return box_value(boxing, value);
    if (!boxed->kind) {
        struct boxing alone = {.arena = memo_arena(boxed), .error = boxing->error};
        struct value object = *value;

        if (!box_value(&alone, &object) || !cpython_box(&object, alone.arena, alone.error))
            return false;
        boxing->made_objects |= alone.made_objects;
        *boxed = (struct boxed){object, value->kind, alone.reach};
    }
    boxing->reach |= boxed->reach;
    *value = boxed->object;
    return true;
}

bool box_by_rebuilding(struct boxing *boxing, const char *function, struct value *arguments,
                       size_t count, struct value *value) {
    for (size_t i = 0; i < count; i++)
        if (!(is_scalar(arguments[i]) ? box_argument : box_value)(boxing, &arguments[i]))
            return false;
    return cpython_call_named("rddfs.worker.rebuilding", function, arguments, count, boxing->arena,
                              value, boxing->error) &&
           cpython_box(value, boxing->arena, boxing->error);
}
