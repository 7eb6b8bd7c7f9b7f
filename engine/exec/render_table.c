#include "exec/render_table.h"

#include "base/assertion.h"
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

bool render_table(const struct node *node, struct render_output *to, uint64_t *records,
                  struct error *error) {
    enum render_format format = node->option % RENDER_COMPRESSION_UNIT;
    const char *kind = format == RENDER_PARQUET ? "parquet"
                       : format == RENDER_ARROW ? "arrow"
                                                : "schema";
    struct value passes,
        arguments[] = {value_bytes(slice_of(kind)), value_bytes(buffer_slice(&node->body->bytes))};

    ASSERT(render_is_table(format));
    if (!cpython_call_named("rddfs.tables.arrow", "file_passes", arguments, COUNT_OF(arguments),
                            &node->task->arena, &passes, error))
        return false;
    for (size_t i = 0; i < passes.size; i++)
        if (!pass_all(node->inputs[0], passes.items[i], to, records, error))
            return false;
    return render_output_finish(to, error);
}
