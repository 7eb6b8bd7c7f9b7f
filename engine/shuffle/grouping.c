#include "shuffle/grouping.h"

#include <stdlib.h>

#include "shuffle/pair.h"

static bool scatter_all(struct bucket_writer *writer, struct key_maker *maker, struct stream *input,
                        struct error *error) {
    for (struct batch batch; stream_next(input, &batch, error); arena_reset(&maker->arena)) {
        if (batch.count == 0)
            return bucket_writer_finish(writer, error);

        for (size_t i = 0; i < batch.count; i++) {
            const struct value *items = pair_items(&batch.records[i], &maker->arena, error);
            struct key key;

            if (!items || !key_make(maker, &items[0], &key, error) ||
                !entry_write(writer, &key, &items[1], error))
                return shuffle_fail_at(&batch, i, error);
        }
    }
    return false;
}

bool grouping_scatter(const struct shuffle *shuffle, struct stream *input, struct output *output,
                      struct error *error) {
    struct bucket_writer writer;
    struct key_maker maker = {0};

    bucket_writer_init(&writer, output, hash_bucket_count(shuffle), shuffle_memory(shuffle));
    bool ok = bucket_writer_resume(&writer, shuffle->earlier, error) &&
              scatter_all(&writer, &maker, input, error);
    bucket_writer_release(&writer);
    key_maker_release(&maker);
    return ok;
}

/* Each entry's number becomes that of its row and side together. */
static bool read_side(struct grouping *grouping, size_t side, struct span span,
                      struct error *error) {
    struct entries entries;

    entry_reader_start(&grouping->readers[side], span, SIZE_MAX);
    while (entry_reader_next(&grouping->readers[side], &entries, error)) {
        if (entries.count == 0)
            return true;

        size_t size = entries.count * sizeof(uint32_t);
        uint32_t *numbers = (uint32_t *)buffer_reserve(&grouping->numbers, size);
        if (!table_number(&grouping->table, entries.keys, entries.count, numbers, error))
            return false;

        for (size_t i = 0; i < entries.count; i++)
            numbers[i] = (uint32_t)(numbers[i] * grouping->side_count + side);
        grouping->numbers.size += size;
        buffer_append(&grouping->arrived, entries.values, entries.count * sizeof(struct slice));
    }
    return false;
}

/* A counting sort, filled from the back so that each end becomes a start. */
static void arrange(struct grouping *grouping) {
    size_t count = grouping->numbers.size / sizeof(uint32_t);
    size_t cells = grouping->table.count * grouping->side_count + 1;
    const uint32_t *numbers = (const uint32_t *)grouping->numbers.data;
    const struct slice *arrived = (const struct slice *)grouping->arrived.data;
    uint32_t *starts = (uint32_t *)buffer_reserve(&grouping->starts, cells * sizeof *starts);
    struct slice *arranged =
        (struct slice *)buffer_reserve(&grouping->arranged, count * sizeof *arranged);

    memset(starts, 0, cells * sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[numbers[i]]++;
    for (size_t i = 1; i < cells; i++)
        starts[i] += starts[i - 1];
    for (size_t i = count; i-- > 0;)
        arranged[--starts[numbers[i]]] = arrived[i];
}

bool grouping_load(struct grouping *grouping, const struct span *sides, size_t side_count,
                   struct error *error) {
    if (!grouping->readers)
        grouping->readers = memory_new(side_count, sizeof *grouping->readers);
    grouping->side_count = side_count;
    grouping->numbers.size = grouping->arrived.size = 0;
    table_clear(&grouping->table);

    for (size_t side = 0; side < side_count; side++)
        if (!read_side(grouping, side, sides[side], error))
            return false;
    if (grouping->table.count * side_count >= UINT32_MAX)
        return error_set(error, EIO, "too many datasets in one cogroup: lower --task-memory");
    arrange(grouping);
    return true;
}

void grouping_release(struct grouping *grouping) {
    for (size_t side = 0; side < grouping->side_count; side++)
        entry_reader_release(&grouping->readers[side]);
    free(grouping->readers);
    table_release(&grouping->table);
    buffer_release(&grouping->numbers);
    buffer_release(&grouping->arrived);
    buffer_release(&grouping->arranged);
    buffer_release(&grouping->starts);
}
