#include "exec/render_table.h"

#include "exec/stage_stream.h"
#include "record/cpython.h"

/* Passes a chunk, or None at the end, to a method of a TableFile (tables/table_file.py). */
static bool pass_chunk(struct value function, struct value chunk, struct render_output *to,
                       struct error *error) {
    struct arena arena = {0};
    struct value bytes;
    bool good = cpython_call(function.object, &chunk, 1, &arena, &bytes, error);

    if (good && bytes.kind == VALUE_BYTES && bytes.size) {
        buffer_append(to->buffer, bytes.text, bytes.size);
        good = render_output_commit(to, error);
    }
    arena_release(&arena);
    return good;
}

static bool pass_all(struct node *input, struct value function, struct render_output *to,
                     uint64_t *records, struct error *error) {
    struct stream *chunks = stage_open(input, error);
    struct batch batch = {.count = 1};
    bool good = chunks != NULL;

    for (*records = 0; good && batch.count;) {
        good = stream_next(chunks, &batch, error);
        for (size_t i = 0; good && i < batch.count; i++) {
            good = pass_chunk(function, batch.records[i], to, error);
            *records += good ? (uint64_t)batch.records[i].items[0].integer : 0;
        }
    }
    stream_free(chunks);
    return good && pass_chunk(function, (struct value){.kind = VALUE_NONE}, to, error);
}

bool render_table(struct node *input, enum render_format format, struct render_output *to,
                  uint64_t *records, struct error *error) {
    struct value is_parquet = value_bool(format == RENDER_PARQUET), passes;

    return cpython_call_named("rddfs.tables.arrow", "file_passes", &is_parquet, 1,
                              &input->task->arena, &passes, error) &&
           pass_all(input, passes.items[0], to, records, error) &&
           pass_all(input, passes.items[1], to, records, error);
}
