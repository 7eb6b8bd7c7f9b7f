/* Iterators over several things at once, which the compiler cannot turn into plain loops. */
#include "native/vm/primitive.h"

#include "native/types/cursor.h"
#include "native/types/instance.h"
#include "native/vm/box_argument.h"

static const struct value END = {.kind = VALUE_END};

/* The source is a tuple of lists and tuples, and None once one of them has ended. */
static struct value next_column(struct cursor *cursor) {
    struct value rows = cursor->source;

    if (rows.size == 0)
        return END;

    struct value column = value_sequence(VALUE_TUPLE, rows.size, cursor->arena);
    for (size_t i = 0; i < rows.size; i++) {
        struct value row = instance_as_tuple(cell_open(rows.items[i]));

        if (!is_sequence(row))
            return BAIL;
        if (cursor->position >= row.size) {
            cursor->source = NONE;
            return END;
        }
        value_store(&column.items[i], value_load(&row.items[cursor->position]));
    }
    cursor->position++;
    return column;
}

static bool box_columns(struct boxing *boxing, const struct cursor *cursor, struct value *object) {
    struct value arguments[] = {cursor->source, value_int((int64_t)cursor->position)};

    return box_by_rebuilding(boxing, "resume_zip", arguments, COUNT_OF(arguments), object);
}

/* zip(*rows) */
static struct value transpose(const struct call *call) {
    struct value rows = cursor_collect(call->arguments[0], call->arena);

    if (is_bail(rows))
        return BAIL;
    for (size_t i = 0; i < rows.size; i++)
        if (!is_sequence(instance_as_tuple(cell_open(rows.items[i]))))
            return BAIL;
    rows = value_items(VALUE_TUPLE, arena_copy(call->arena, rows.items, rows.size * sizeof rows),
                       rows.size);
    return cursor_start((struct cursor){next_column, rows, call->arena, .box = box_columns});
}

/* What the iterators of a tee() share is a list: the sequence, or None once it has ended, and then
 * the items that were taken from it. */
static struct value share(const struct call *call) {
    struct value sequence = call->arguments[0];

    if (!is_sequence(cell_open(sequence)))
        return BAIL;
    return cell_list(arena_copy(call->arena, &sequence, sizeof sequence), 1, call->arena);
}

static struct value next_shared(struct cursor *cursor) {
    struct cell *shared = cell_to_change(cursor->source, CELL_LIST);

    if (!shared)
        return BAIL;
    if (cursor->position + 1 == shared->content.size) {
        struct value sequence = cell_open(shared->content.items[0]);

        if (!is_sequence(sequence))
            return sequence.kind == VALUE_NONE ? END : BAIL;
        if (cursor->position >= sequence.size) {
            shared->content.items[0] = NONE;
            return END;
        }
        if (!cell_append(shared, sequence.items[cursor->position]))
            return BAIL;
    }
    return value_load(&shared->content.items[++cursor->position]);
}

static bool box_shared(struct boxing *boxing, const struct cursor *cursor, struct value *object) {
    struct value arguments[] = {cursor->source, value_int((int64_t)cursor->position)};

    return box_by_rebuilding(boxing, "resume_tee", arguments, COUNT_OF(arguments), object);
}

static struct value branch(const struct call *call) {
    return cursor_start(
        (struct cursor){next_shared, call->arguments[0], call->arena, .box = box_shared});
}

const struct primitive iterator_primitives[] = {
    {"zip_all", ".", transpose, 0},
    {"tee_share", ".", share, 0},
    {"tee_branch", ".", branch, 0},
    {0},
};
