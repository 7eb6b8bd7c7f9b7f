/* Streams that read all their input and give one record: a fold, and Python's sum(). */
#include "exec/fold.h"

#include <stdlib.h>

#include "exec/moments.h"
#include "native/types/decimal.h"
#include "record/cpython.h"
#include "work/reducer.h"

struct fold {
    struct stream stream;
    struct stream *input;
    bool (*run)(struct fold *fold, struct error *error);
    struct function *zero;
    struct reducer reducer;
    struct value state, result;
    bool has_state, finished, adds_moments;
};

static bool fold_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct fold *fold = CONTAINER_OF(stream, struct fold, stream);

    *batch = (struct batch){.records = &fold->result};
    if (fold->finished)
        return true;

    fold->finished = true;
    if (!fold->run(fold, error) ||
        !reducer_get(&fold->reducer, &fold->state, &fold->reducer.scratch, &fold->result, error))
        return false;
    batch->count = fold->has_state;
    return true;
}

static void fold_free(struct stream *stream) {
    struct fold *fold = CONTAINER_OF(stream, struct fold, stream);

    owned_value_free(&fold->reducer.owned, &fold->state);
    reducer_release(&fold->reducer);
    stream_free(fold->input);
    free(fold);
}

static struct fold *fold_new(struct stream *input, struct function *merge) {
    struct fold *fold = NEW(struct fold);

    fold->stream = (struct stream){fold_next, fold_free};
    fold->input = input;
    reducer_init(&fold->reducer, merge);
    return fold;
}

HOT size_t update_as(enum reducer_operation operation, struct value *state,
                     const struct value *records, size_t count) {
    struct value number = *state; /* a copy, which stays in a register */
    size_t done = 0;

    while (done < count && reducer_apply(operation, &number, &records[done], &number.integer))
        done++;
    state->integer = number.integer;
    return done;
}

/* Merges records for as long as that takes no call, and gives how many. */
static size_t update_numbers(struct fold *fold, const struct value *records, size_t count) {
    const struct reducer_shape *shape = &fold->reducer.shape;

    if (fold->adds_moments)
        return moments_add(&fold->state, records, count);
    if (!fold->reducer.has_shape || shape->fields)
        return 0;
    if (shape->operations[0] == REDUCER_MAX)
        return update_as(REDUCER_MAX, &fold->state, records, count);
    if (shape->operations[0] == REDUCER_MIN)
        return update_as(REDUCER_MIN, &fold->state, records, count);
    return update_as(shape->operations[0], &fold->state, records, count);
}

static bool fold_batch(struct fold *fold, const struct batch *batch, struct error *error) {
    size_t i = 0;

    if (!fold->has_state) {
        reducer_start(&fold->reducer, &fold->state, &batch->records[i++]);
        fold->has_state = true;
    }
    for (i += update_numbers(fold, batch->records + i, batch->count - i); i < batch->count; i++) {
        if (!reducer_merge(&fold->reducer, &fold->state, &batch->records[i], error)) {
            error->origin = batch_origin(batch, i);
            return false;
        }
    }
    return true;
}

static bool run_fold(struct fold *fold, struct error *error) {
    if (fold->zero && !reducer_create(&fold->reducer, fold->zero, NULL, 0, &fold->state, error))
        return false;
    fold->has_state = fold->zero != NULL;

    for (struct batch batch; stream_next(fold->input, &batch, error);) {
        if (batch.count == 0)
            return true;
        if (!fold_batch(fold, &batch, error))
            return false;
    }
    return false;
}

struct stream *fold_stream(struct stream *input, struct function *merge, struct function *zero,
                           bool adds_moments) {
    struct fold *fold = fold_new(input, merge);

    fold->run = run_fold;
    fold->zero = zero;
    fold->adds_moments = adds_moments && merge->lowered;
    fold->reducer.in_place &= !adds_moments; /* which the compiler cannot rule out for arrays */
    return &fold->stream;
}

/*
 * The records that are left, dressed as a group so that the interpreter's own sum() can read them,
 * once. A failure of the input ends the group, and is reported in place of the sum.
 */
struct remainder {
    struct group group;
    struct stream stream;
    struct stream *input;
    struct batch pending;
    size_t batches; /* given so far */
    bool failed;
    struct error failure;
};

static bool remainder_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct remainder *rest = CONTAINER_OF(stream, struct remainder, stream);

    (void)error;
    if (rest->pending.count == 0 && !stream_next(rest->input, &rest->pending, &rest->failure)) {
        rest->failed = true;
        rest->pending.count = 0;
    }

    /* The first goes alone: it is the likeliest to be at fault, and can then be named. */
    *batch = (struct batch){.records = rest->pending.records,
                            .count = rest->batches++ ? rest->pending.count : 1};
    rest->pending.count -= batch->count;
    if (rest->pending.count)
        rest->pending.records++;
    return true;
}

static void remainder_close(struct stream *stream) {
    group_release(&CONTAINER_OF(stream, struct remainder, stream)->group);
}

static struct stream *remainder_open(struct group *group) {
    group->references++;
    return &CONTAINER_OF(group, struct remainder, group)->stream;
}

static void remainder_free(struct group *group) {
    free(CONTAINER_OF(group, struct remainder, group));
}

/* Lets Python's sum() take over, from the total so far and the batch's record `first`. */
static bool sum_in_python(struct fold *fold, const struct batch *batch, size_t first,
                          struct error *error) {
    struct remainder *rest = NEW(struct remainder);
    rest->group = (struct group){.references = 1, .open = remainder_open, .free = remainder_free};
    rest->stream = (struct stream){remainder_next, remainder_close};
    rest->input = fold->input;
    rest->pending = (struct batch){batch->records + first, batch->count - first, NULL};

    uint64_t origin = batch_origin(batch, first);
    struct value arguments[] = {{.kind = VALUE_GROUP, .group = &rest->group}, fold->state};
    struct value total;
    bool ok = cpython_call_named("builtins", "sum", arguments, 2, &fold->reducer.scratch, &total,
                                 error) &&
              !rest->failed;

    if (ok) {
        owned_value_copy(&fold->reducer.owned, &total);
        fold->state = total;
    } else if (rest->failed) {
        *error = rest->failure;
    } else {
        error->origin = rest->batches == 1 ? origin : 0;
    }
    group_release(&rest->group);
    return ok;
}

/* From 3.12 on, sum() makes up for rounding, in a way that differs from release to release. */
static bool ask_whether_sums_are_plain(struct arena *arena, bool *plain, struct error *error) {
    struct value answer;

    if (!cpython_call_named("rddfs.worker.keys", "sums_are_plain", NULL, 0, arena, &answer, error))
        return false;
    *plain = answer.integer;
    return true;
}

static size_t add_decimals(struct value *total, const struct batch *batch, size_t i) {
    for (struct value sum; i < batch->count; i++, *total = sum)
        if (is_bail(sum = decimal_add(*total, batch->records[i])))
            break;
    return i;
}

/* Adds for as long as the answer is certainly sum()'s, and returns how many records that was. */
static size_t add_numbers(struct value *total, const struct batch *batch, bool floats) {
    const struct value *records = batch->records;
    size_t i = 0;

    if (total->kind == VALUE_DECIMAL)
        return add_decimals(total, batch, 0);
    if (total->kind == VALUE_INT) {
        int64_t sum = total->integer;

        for (int64_t next; i < batch->count; i++, sum = next)
            if ((records[i].kind != VALUE_INT && records[i].kind != VALUE_BOOL) ||
                __builtin_add_overflow(sum, records[i].integer, &next))
                break;
        total->integer = sum;
        if (i < batch->count && records[i].kind == VALUE_DECIMAL)
            return add_decimals(total, batch, i);
        if (i == batch->count || records[i].kind != VALUE_FLOAT || !floats)
            return i;
        *total = value_float((double)sum);
    }

    double sum = total->real;
    for (; i < batch->count && is_number(records[i]); i++)
        sum += records[i].kind == VALUE_FLOAT ? records[i].real : (double)records[i].integer;
    total->real = sum;
    return i;
}

static bool run_sum(struct fold *fold, struct error *error) {
    bool plain;

    fold->state = value_int(0);
    fold->has_state = true;
    if (!ask_whether_sums_are_plain(&fold->reducer.scratch, &plain, error))
        return false;

    for (struct batch batch; stream_next(fold->input, &batch, error);) {
        if (batch.count == 0)
            return true;

        size_t added = add_numbers(&fold->state, &batch, plain);
        if (added < batch.count)
            return sum_in_python(fold, &batch, added, error);
    }
    return false;
}

struct stream *sum_stream(struct stream *input) {
    struct fold *fold = fold_new(input, NULL);

    fold->run = run_sum;
    return &fold->stream;
}
