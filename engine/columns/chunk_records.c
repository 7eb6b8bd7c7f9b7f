#include "columns/chunk_records.h"

static const uint64_t *get_origins(struct chunk_records *records, const uint32_t *rows,
                                   size_t count) {
    uint64_t *origins = arena_allocate(&records->arena, count * sizeof *origins);
    struct value values[BATCH_RECORDS];

    column_get(records->chunk->origins, rows, count, values, 1, &records->arena);
    for (size_t i = 0; i < count; i++)
        origins[i] = values[i].kind == VALUE_INT ? (uint64_t)values[i].integer : 0;
    return origins;
}

bool chunk_records_next(struct chunk_records *records, struct batch *batch, struct error *error) {
    struct chunk *chunk = records->chunk;
    size_t count = chunk ? MIN(chunk->rows - records->next_row, BATCH_RECORDS) : 0;
    uint32_t rows[BATCH_RECORDS];

    *batch = (struct batch){0};
    if (!count)
        return true;

    arena_reset(&records->arena);
    for (size_t i = 0; i < count; i++)
        rows[i] = records->next_row++;

    struct value *values = arena_allocate(&records->arena, count * sizeof *values);
    chunk_get(chunk, rows, count, values, &records->arena);
    *batch =
        (struct batch){values, count, chunk->origins ? get_origins(records, rows, count) : NULL};
    if (chunk->failed)
        *error = chunk->failure;
    return !chunk->failed;
}
