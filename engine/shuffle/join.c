/*
 * For each key of a portion, pairs every left value with every right one. A hot key's two sides are
 * cut into chunks that fit, and each left chunk is joined with each right chunk.
 */
#include "shuffle/join.h"

#include <stdlib.h>

#include "native/vm/runtime.h"
#include "record/aliases.h"
#include "record/cpython.h"
#include "shuffle/grouping.h"

enum side {
    LEFT,
    RIGHT,
    SIDES
};

struct join {
    struct stream stream;
    bool keeps[SIDES]; /* whether that side's values are given even without a partner */
    uint64_t chunk_cost;

    struct portions *portions;
    struct portion portion;
    struct span chunks[SIDES], unjoined[SIDES]; /* of a hot key: loaded, and still to come */
    struct grouping grouping;
    size_t next_row;

    /* The key being given. Its right values are decoded once, and the left ones as they come. */
    struct value key;
    struct stored_values left;
    struct value *right;
    struct value shared_left; /* the one being given, if it has to be an object */
    bool shares_left;
    size_t right_count, right_given;

    struct arena row_arena, batch_arena;
    struct value records[BATCH_RECORDS], items[BATCH_RECORDS][4];
};

/* What stands for the missing side of an outer join. */
static const struct slice absent_value;
static const struct stored_values absent_side = {&absent_value, 1};

static bool decode(struct slice stored, struct arena *arena, struct value *value,
                   struct error *error) {
    if (UNLIKELY(!stored.data)) {
        *value = (struct value){.kind = VALUE_NONE};
        return true;
    }
    return entry_decode_value(&stored.data, arena, value, error);
}

/* For a value that will be in several records. Where that could show, it becomes one object. */
static bool share(struct value *value, struct arena *arena, struct error *error) {
    if (LIKELY(!aliases.matter && !aliases.watched) || !aliases_may_be_in(*value))
        return true;
    aliases.found = true;
    return !aliases.matter || cpython_box(value, arena, error);
}

static void take_chunk(struct join *join, enum side side) {
    struct span *rest = &join->unjoined[side];
    size_t count = 0;

    for (uint64_t cost = 0; count < rest->count && cost < join->chunk_cost; count++)
        cost += segment_cost(&rest->segments[count]);
    join->chunks[side] = (struct span){rest->segments, count};
    *rest = (struct span){rest->segments + count, rest->count - count};
}

/* Loads the next pair of chunks or the next portion, unless there is none. */
static bool load_more(struct join *join, struct error *error) {
    struct portion *portion = &join->portion;

    if (!join->unjoined[LEFT].count && !join->unjoined[RIGHT].count) {
        if (!portions_next(join->portions, portion, error))
            return false;
        if (!portion->sides)
            return true;
        if (portion->hot_key)
            join->unjoined[LEFT] = portion->sides[LEFT];
    }

    if (portion->hot_key) {
        if (!join->unjoined[RIGHT].count) {
            take_chunk(join, LEFT);
            join->unjoined[RIGHT] = portion->sides[RIGHT];
        }
        take_chunk(join, RIGHT);
    }
    join->next_row = 0;
    return grouping_load(&join->grouping, portion->hot_key ? join->chunks : portion->sides, SIDES,
                         error);
}

/* Leaves `left` empty if the row gives nothing. */
static bool start_row(struct join *join, struct error *error) {
    size_t row = join->next_row++;
    struct stored_values left = grouping_values(&join->grouping, row, LEFT);
    struct stored_values right = grouping_values(&join->grouping, row, RIGHT);

    if ((!left.count && !join->keeps[RIGHT]) || (!right.count && !join->keeps[LEFT]))
        return true;
    if (!right.count)
        right = absent_side;

    join->left = left.count ? left : absent_side;
    join->right = arena_allocate(&join->row_arena, right.count * sizeof *join->right);
    join->right_count = right.count;
    for (size_t i = 0; i < right.count; i++)
        if (!decode(right.items[i], &join->row_arena, &join->right[i], error) ||
            (left.count > 1 && !share(&join->right[i], &join->row_arena, error)))
            return false;

    if (join->portion.hot_key) {
        join->key = *join->portion.hot_key;
        return true;
    }
    struct key key = table_key(&join->grouping.table, row);
    return key_value(&key, &join->row_arena, &join->key, error);
}

/* Its records may go on in the next batch. */
static bool share_left(struct join *join, size_t given, struct value *value, struct error *error) {
    if (given && join->shares_left) {
        *value = join->shared_left;
        return true;
    }
    if (!share(value, &join->row_arena, error))
        return false;
    join->shared_left = *value;
    join->shares_left = value->kind == VALUE_OBJECT;
    return true;
}

/* Adds the row's records to the batch until either ends. */
static bool give_row(struct join *join, struct batch *batch, struct error *error) {
    struct stored_values left = join->left;
    size_t count = batch->count, right = join->right_given;

    while (left.count && count < BATCH_RECORDS) {
        struct value value;

        if (!decode(*left.items, &join->batch_arena, &value, error) ||
            (join->right_count > 1 && !share_left(join, right, &value, error)))
            return false;
        for (; right < join->right_count && count < BATCH_RECORDS; right++, count++) {
            struct value *items = join->items[count];

            items[0] = join->key;
            items[1] = (struct value){.kind = VALUE_TUPLE, .size = 2, .items = &items[2]};
            value_store(&items[2], value_load(&value));
            items[3] = join->right[right];
            join->records[count] = (struct value){.kind = VALUE_TUPLE, .size = 2, .items = items};
        }
        if (right == join->right_count) {
            left = (struct stored_values){left.items + 1, left.count - 1};
            right = 0;
        }
    }
    join->left = left;
    join->right_given = right;
    batch->count = count;
    return true;
}

static bool join_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct join *join = CONTAINER_OF(stream, struct join, stream);

    arena_reset(&join->batch_arena);
    *batch = (struct batch){.records = join->records};

    while (batch->count < BATCH_RECORDS) {
        if (join->left.count) {
            if (!give_row(join, batch, error))
                return false;
        } else if (join->next_row < join->grouping.table.count) {
            if (!start_row(join, error))
                return false;
        } else if (batch->count) {
            break; /* the batch points into what is loaded */
        } else {
            arena_reset(&join->row_arena);
            if (!load_more(join, error))
                return false;
            if (!join->portion.sides)
                break;
        }
    }
    return true;
}

static void join_free(struct stream *stream) {
    struct join *join = CONTAINER_OF(stream, struct join, stream);

    arena_release(&join->row_arena);
    arena_release(&join->batch_arena);
    grouping_release(&join->grouping);
    portions_free(join->portions);
    free(join);
}

struct stream *join_gather(const struct shuffle *shuffle, struct portions *portions) {
    struct join *join = NEW(struct join);

    join->stream = (struct stream){join_next, join_free};
    join->keeps[LEFT] = shuffle->kind == SHUFFLE_LEFT_JOIN || shuffle->kind == SHUFFLE_FULL_JOIN;
    join->keeps[RIGHT] = shuffle->kind == SHUFFLE_RIGHT_JOIN || shuffle->kind == SHUFFLE_FULL_JOIN;
    join->chunk_cost = shuffle_memory(shuffle) / SIDES;
    join->portions = portions;
    return &join->stream;
}
