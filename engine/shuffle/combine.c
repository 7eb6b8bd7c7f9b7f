/*
 * A scatter merges values in a table, and writes the table out whenever it fills its memory. A
 * gather merges those states, a portion at a time.
 *
 * Where a table is written out decides how floats are rounded, so it must not depend on timing or
 * on how the input was batched: memory is estimated, and only at fixed counts of records. The
 * estimate differs for states that were taken up from an earlier output, or made by a function that
 * has lost a timed trial. A task with such states starts again without them, long before its memory
 * is full.
 */
#include "shuffle/combine.h"

#include <stdlib.h>

#include "native/vm/handover.h"
#include "record/cpython.h"
#include "shuffle/pair.h"
#include "shuffle/shuffle_entry.h"
#include "shuffle/weighted.h"
#include "work/failed_value.h"
#include "work/reducer.h"
#include "work/resumable.h"

enum {
    CACHED_STATES = 256 << 10, /* bytes; more are worth fetching ahead */
    SAMPLED_STATES = 16,       /* of all, and as many again of the latest */
    ESTIMATE_MARGIN = 8,
    WEIGHING_GROWTH = 4 /* weigh objects again after a quarter more records */
};

struct combiner {
    struct table table;
    struct reducer reducer;
    struct function *create; /* or NULL, where the first value is the state */
    uint32_t numbers[TABLE_BATCH];
    const struct value *values[TABLE_BATCH];
};

static void combiner_init(struct combiner *combiner, const struct shuffle *shuffle) {
    reducer_init(&combiner->reducer, shuffle->kind == SHUFFLE_DISTINCT ? NULL : shuffle->functions);
}

static void drop_states(struct combiner *combiner) {
    struct owned_size *owned = &combiner->reducer.owned;

    for (size_t i = 0; i < combiner->table.count; i++)
        if (!is_inline(combiner->table.rows[i].value))
            owned_value_free(owned, &combiner->table.rows[i].value);
    reducer_clear(&combiner->reducer);
}

static void combiner_release(struct combiner *combiner) {
    drop_states(combiner);
    table_release(&combiner->table);
    reducer_release(&combiner->reducer);
}

static bool start_state(struct combiner *combiner, struct value *state, const struct value *value,
                        struct error *error) {
    if (combiner->create)
        return reducer_create(&combiner->reducer, combiner->create, value, 1, state, error);
    reducer_start(&combiner->reducer, state, value);
    return true;
}

/* Merges values from `first` on while the shape applies. A new row holds None, and so ends that. */
HOT size_t update_rows(struct combiner *combiner, size_t first, size_t count,
                       struct reducer_shape shape) {
    struct table_row *rows = combiner->table.rows;

    while (first < count &&
           reducer_update(&shape, &rows[combiner->numbers[first]].value, combiner->values[first]))
        first++;
    return first;
}

/* The commonest shapes get a loop each, in which they are constants. */
static size_t update_by_shape(struct combiner *combiner, size_t first, size_t count) {
    const struct reducer_shape *shape = &combiner->reducer.shape;
    const enum reducer_operation *operations = shape->operations;

    if (!combiner->reducer.has_shape || (!shape->fields && operations[0] == REDUCER_FIRST))
        return first;
    if (shape->fields == 0 && operations[0] == REDUCER_ADD)
        return update_rows(combiner, first, count, (struct reducer_shape){0, {REDUCER_ADD}});
    if (shape->fields == 0)
        return update_rows(combiner, first, count, (struct reducer_shape){0, {operations[0]}});
    if (shape->fields == 2)
        return update_rows(combiner, first, count,
                           (struct reducer_shape){2, {operations[0], operations[1]}});
    return update_rows(combiner, first, count, *shape);
}

static void expect_held_states(const struct combiner *combiner, size_t count) {
    size_t numbers[TABLE_BATCH], held = 0;

    for (size_t i = 0; i < count; i++) {
        const struct value *state = &combiner->table.rows[combiner->numbers[i]].value;

        numbers[held] = (size_t)state->integer;
        held += state->kind == STATE_HELD;
    }
    kernel_states_expect(&combiner->reducer.held, numbers, held);
}

/* Merges the first `count` values into the rows just found, of which those from `next_new` on are
 * new. Returns how many it did: fewer after an error. */
static size_t merge_values(struct combiner *combiner, size_t count, size_t next_new,
                           struct error *error) {
    struct table_row *rows = combiner->table.rows;
    bool was_usual = true;

    if (combiner->reducer.held.arena.size > CACHED_STATES)
        expect_held_states(combiner, count);
    else if (combiner->reducer.owned.bytes > CACHED_STATES)
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(rows[combiner->numbers[i]].value.items);

    for (size_t i = 0; (i = was_usual ? update_by_shape(combiner, i, count) : i) < count; i++) {
        struct value *state = &rows[combiner->numbers[i]].value;

        was_usual = combiner->numbers[i] == next_new;
        next_new += was_usual;
        if (was_usual ? !start_state(combiner, state, combiner->values[i], error)
                      : !reducer_merge(&combiner->reducer, state, combiner->values[i], error))
            return i;
    }
    return count;
}

struct scatter {
    const struct shuffle *shuffle;
    struct combiner combiner;
    struct bucket_writer writer;
    struct key_maker maker;
    struct key keys[TABLE_BATCH];

    /* Since the table was last written out. */
    uint64_t records, next_weighing;
    uint64_t object_bytes;

    uint64_t room; /* for the table and its states */
    struct tally tally;
};

static bool write_table(struct scatter *scatter, struct error *error) {
    struct table *table = &scatter->combiner.table;
    struct reducer *reducer = &scatter->combiner.reducer;

    for (size_t i = 0; i < table->count; i++) {
        struct key key = table_key(table, i);
        struct value state;

        if (!reducer_get(reducer, &table->rows[i].value, &reducer->scratch, &state, error) ||
            !entry_write(&scatter->writer, &key, &state, error))
            return false;
        if (reducer->in_place)
            arena_reset(&reducer->scratch);
    }
    return true;
}

static bool weigh_state(struct scatter *scatter, size_t number, uint64_t *bytes,
                        struct error *error) {
    struct value state, size;

    if (!reducer_get(&scatter->combiner.reducer, &scatter->combiner.table.rows[number].value,
                     &scatter->maker.arena, &state, error) ||
        !cpython_call_named("rddfs.worker.keys", "footprint", &state, 1, &scatter->maker.arena,
                            &size, error))
        return false;
    *bytes = (uint64_t)size.integer;
    return true;
}

/* An even sample misses the few keys that take most records, so the latest are weighed as well. */
static bool weigh_objects(struct scatter *scatter, size_t latest, struct error *error) {
    size_t count = scatter->combiner.table.count, sampled = MIN(count, SAMPLED_STATES);
    uint64_t bytes, total = 0, largest = 0;

    for (size_t i = 0; i < sampled; i++) {
        if (!weigh_state(scatter, (2 * i + 1) * count / (2 * sampled), &bytes, error))
            return false;
        total += bytes * count / sampled;
    }
    for (size_t i = latest - MIN(latest, SAMPLED_STATES); i < latest; i++) {
        if (!weigh_state(scatter, scatter->combiner.numbers[i], &bytes, error))
            return false;
        largest = MAX(largest, bytes);
    }
    scatter->object_bytes = MAX(total, largest);
    scatter->next_weighing = scatter->records + scatter->records / WEIGHING_GROWTH;
    return true;
}

static uint64_t memory_held(const struct scatter *scatter) {
    return table_memory(&scatter->combiner.table) + reducer_memory(&scatter->combiner.reducer) +
           scatter->object_bytes;
}

static bool must_stay_small(const struct scatter *scatter) {
    return scatter->shuffle->earlier || trials.have_mattered;
}

static bool stay_within_memory(struct scatter *scatter, size_t latest, struct error *error) {
    struct combiner *combiner = &scatter->combiner;

    if (combiner->reducer.owned.objects && scatter->records >= scatter->next_weighing &&
        !weigh_objects(scatter, latest, error))
        return false;

    if (memory_held(scatter) <= scatter->room / ESTIMATE_MARGIN)
        return true;
    if (must_stay_small(scatter))
        return resumable_refuse(error);
    trials.are_allowed = false;
    if (memory_held(scatter) <= scatter->room)
        return true;
    if (!write_table(scatter, error))
        return false;

    /* The metadata says that a key may have several states, so that nobody goes on from them. */
    buffer_append_byte(&scatter->writer.file.metadata, 1);
    drop_states(combiner);
    table_clear(&combiner->table);
    scatter->records = scatter->next_weighing = scatter->object_bytes = 0;
    return true;
}

/* Splits records from `first` on for as long as they are pairs with a short str or an int key. */
static size_t split_usual_pairs(struct scatter *scatter, const struct value *records, size_t first,
                                size_t count) {
    const struct table table = scatter->combiner.table; /* a copy, which no store can alias */

    for (; first < count && is_pair(records[first]); first++) {
        const struct value *items = records[first].items;

        if (!key_make_short(items, &scatter->keys[first]))
            break;
        table_expect(&table, &scatter->keys[first]);
        scatter->combiner.values[first] = items + 1;
    }
    return first;
}

/* Points to the keys of the records from `first` on. Returns where it ended: sooner after an error.
 */
static size_t find_keys(struct scatter *scatter, const struct value *records, size_t first,
                        size_t count, const struct value **keys, struct error *error) {
    static const struct value no_value = {.kind = VALUE_INT};
    bool whole = scatter->shuffle->kind == SHUFFLE_DISTINCT;

    for (; first < count; first++) {
        keys[first] =
            whole ? &records[first] : pair_items(&records[first], &scatter->maker.arena, error);
        if (!keys[first])
            break;
        scatter->combiner.values[first] = whole ? &no_value : keys[first] + 1;
    }
    return first;
}

/* Returns how many records it found the key and the value of: fewer after an error. */
static size_t split_records(struct scatter *scatter, const struct value *records, size_t count,
                            struct error *error) {
    const struct value *keys[TABLE_BATCH];
    bool whole = scatter->shuffle->kind == SHUFFLE_DISTINCT;
    size_t first = whole ? 0 : split_usual_pairs(scatter, records, 0, count);
    size_t end = find_keys(scatter, records, first, count, keys, error);

    for (size_t i = first; i < end; i++) {
        if (keys[i]->kind != VALUE_INT)
            i += key_make_usual(&scatter->maker, keys + i, end - i, scatter->keys + i);
        if (i < end && !key_make(&scatter->maker, keys[i], &scatter->keys[i], error))
            return i;
    }
    for (size_t i = first; i < end; i++)
        table_expect(&scatter->combiner.table, &scatter->keys[i]);
    return end;
}

/* Gives the number of each record's row, unless `numbers` is NULL. */
static bool scatter_batch(struct scatter *scatter, const struct batch *batch, uint32_t *numbers,
                          struct error *error) {
    struct combiner *combiner = &scatter->combiner;

    for (size_t first = 0, count; first < batch->count; first += count) {
        count = MIN(batch->count - first, TABLE_BATCH - scatter->records % TABLE_BATCH);

        size_t done = split_records(scatter, batch->records + first, count, error);
        if (done < count)
            return shuffle_fail_at(batch, first + done, error);

        size_t known = combiner->table.count;
        if (!table_number(&combiner->table, scatter->keys, count, combiner->numbers, error))
            return false;
        done = merge_values(combiner, count, known, error);
        if (done < count)
            return shuffle_fail_at(batch, first + done, error);

        if (numbers)
            memcpy(numbers + first, combiner->numbers, count * sizeof *numbers);
        scatter->records += count;
        if (scatter->records % TABLE_BATCH == 0 && !stay_within_memory(scatter, count, error))
            return false;
        arena_reset(&scatter->maker.arena);
    }
    return true;
}

/* No state may be written out meanwhile, since it would be at another record than one by one. */
static bool take_tally(struct tally *tally, const struct tallied *tallied, bool *taken,
                       struct error *error) {
    struct scatter *scatter = CONTAINER_OF(tally, struct scatter, tally);
    struct combiner *combiner = &scatter->combiner;
    struct weighted weighted = {0};
    uint64_t records = scatter->records;
    uint64_t room = scatter->room / (must_stay_small(scatter) ? ESTIMATE_MARGIN : 1);
    uint32_t *numbers = arena_allocate(&weighted.arena, tallied->distinct.count * sizeof *numbers);

    *taken = weighted_make(&weighted, tallied,
                           combiner->reducer.merge ? &combiner->reducer.shape : NULL) &&
             memory_held(scatter) + weighted.most_memory <= room &&
             weighted_suits_states(&weighted, &combiner->table);

    bool ok = !*taken || scatter_batch(scatter, &weighted.batch, numbers, error);
    if (ok && *taken)
        weighted_merge_measures(&weighted, &combiner->table, numbers);
    scatter->records = records + (*taken ? weighted.total : 0);
    arena_release(&weighted.arena);
    return ok;
}

/* Fills the combiner's values, and finds or makes a row for each. */
static bool load_entries(struct combiner *combiner, struct entries *entries, struct value *values,
                         struct arena *arena, struct error *error) {
    arena_reset(arena);
    for (size_t i = 0; i < entries->count; i++) {
        if (!entry_decode_value(&entries->values[i].data, arena, &values[i], error))
            return false;
        combiner->values[i] = &values[i];
    }
    return table_number(&combiner->table, entries->keys, entries->count, combiner->numbers, error);
}

/* Makes an earlier output's states the table's. */
static bool take_up(struct scatter *scatter, const struct shuffle_file *earlier,
                    struct error *error) {
    struct combiner *combiner = &scatter->combiner;
    struct arena *arena = &scatter->maker.arena;
    struct entry_reader reader = {0};
    struct entries entries = {.count = 1};
    struct value values[TABLE_BATCH];
    bool ok = !shuffle_file_metadata(earlier).size || resumable_refuse(error);

    entry_reader_start(&reader, shuffle_file_span(earlier, 0, HASH_BUCKETS), FULL_SEGMENT);
    while (ok && entries.count) {
        size_t known = combiner->table.count;

        ok = entry_reader_next(&reader, &entries, error) &&
             load_entries(combiner, &entries, values, arena, error);
        for (size_t i = 0; ok && i < entries.count; i++)
            ok = resumable_check(&values[i], arena, error);

        /* Keys that are objects may no longer be told apart as they were. */
        ok = ok && (combiner->table.count == known + entries.count || resumable_refuse(error)) &&
             merge_values(combiner, entries.count, known, error) == entries.count;
    }
    entry_reader_release(&reader);
    return ok && stay_within_memory(scatter, 0, error);
}

static bool scatter_all(struct scatter *scatter, struct stream *input, struct error *error) {
    for (struct batch batch; stream_next(input, &batch, error);) {
        if (batch.count == 0)
            return write_table(scatter, error) && bucket_writer_finish(&scatter->writer, error);
        if (!scatter_batch(scatter, &batch, NULL, error))
            return false;
    }
    return false;
}

bool combine_scatter(const struct shuffle *shuffle, struct stream *input, struct output *output,
                     struct error *error) {
    struct scatter scatter = {.shuffle = shuffle};

    combiner_init(&scatter.combiner, shuffle);
    bucket_writer_init(&scatter.writer, output, hash_bucket_count(shuffle),
                       shuffle_memory(shuffle));
    scatter.room = shuffle_memory(shuffle) - scatter.writer.limit;

    bool ok = !shuffle->earlier || take_up(&scatter, shuffle->earlier, error);
    if (shuffle->kind == SHUFFLE_COMBINE)
        scatter.combiner.create = &shuffle->functions[1];
    scatter.tally = (struct tally){take_tally, scatter.combiner.reducer.merge != NULL,
                                   scatter.combiner.reducer.shape.fields};
    if (scatter.combiner.reducer.has_shape && !scatter.combiner.create)
        stream_demand(input, (struct demand){.tally = &scatter.tally});
    ok = ok && scatter_all(&scatter, input, error);
    bucket_writer_release(&scatter.writer);
    combiner_release(&scatter.combiner);
    key_maker_release(&scatter.maker);
    return ok;
}

struct gather {
    struct stream stream;
    bool keys_only;
    struct portions *portions;
    struct entry_reader reader;
    struct combiner combiner;
    size_t given; /* of the table's rows */
    struct arena arena;
};

static bool fail_at_key(struct gather *gather, const struct key *key, struct error *error) {
    struct value value;
    struct error lesser;

    if (key_value(key, &gather->arena, &value, &lesser))
        failed_value_append("for the key", value, error);
    return false;
}

static bool merge_portion(struct gather *gather, struct span span, struct error *error) {
    struct combiner *combiner = &gather->combiner;
    struct entries entries;
    struct value values[TABLE_BATCH];

    entry_reader_start(&gather->reader, span, FULL_SEGMENT);
    while (entry_reader_next(&gather->reader, &entries, error)) {
        if (entries.count == 0)
            return true;

        size_t known = combiner->table.count;
        if (!load_entries(combiner, &entries, values, &gather->arena, error))
            return false;

        size_t done = merge_values(combiner, entries.count, known, error);
        if (done < entries.count)
            return fail_at_key(gather, &entries.keys[done], error);
    }
    return false;
}

static bool gather_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct gather *gather = CONTAINER_OF(stream, struct gather, stream);
    struct table *table = &gather->combiner.table;

    if (gather->given == table->count) {
        struct portion portion;

        drop_states(&gather->combiner);
        table_clear(table);
        gather->given = 0;
        if (!portions_next(gather->portions, &portion, error) ||
            (portion.sides && !merge_portion(gather, portion.sides[0], error)))
            return false;
    }

    arena_reset(&gather->arena);
    size_t count = MIN(table->count - gather->given, BATCH_RECORDS);
    struct value *records = arena_allocate(&gather->arena, count * sizeof *records);

    for (size_t i = 0; i < count; i++, gather->given++) {
        struct key key = table_key(table, gather->given);
        struct value state;

        if (!key_value(&key, &gather->arena, &records[i], error) ||
            !reducer_get(&gather->combiner.reducer, &table->rows[gather->given].value,
                         &gather->arena, &state, error))
            return false;
        if (!gather->keys_only)
            records[i] = value_pair(records[i], state, &gather->arena);
    }
    *batch = (struct batch){records, count, NULL};
    return true;
}

static void gather_free(struct stream *stream) {
    struct gather *gather = CONTAINER_OF(stream, struct gather, stream);

    portions_free(gather->portions);
    entry_reader_release(&gather->reader);
    combiner_release(&gather->combiner);
    arena_release(&gather->arena);
    free(gather);
}

struct stream *combine_gather(const struct shuffle *shuffle, struct portions *portions) {
    struct gather *gather = NEW(struct gather);

    gather->stream = (struct stream){gather_next, gather_free};
    gather->keys_only = shuffle->kind == SHUFFLE_DISTINCT;
    gather->portions = portions;
    combiner_init(&gather->combiner, shuffle);
    return &gather->stream;
}
