#include "exec/render_stream.h"

#include <stdlib.h>

#include "exec/python_steps.h"
#include "exec/render.h"

struct blocks {
    struct stream stream;
    struct stream *input;
    struct output *output;
    struct render_output to;
    struct renderer *renderer;
    struct value block;
    bool is_plain_text, ended;
};

/* Whether they are lines that still lie as they were read, with a line feed between each two. */
static bool are_adjacent_lines(const struct batch *batch) {
    const struct value *line = batch->records, *last = line + batch->count - 1;

    while (line < last && line->kind == VALUE_STR && line[1].text == line->text + line->size + 1 &&
           line->text[line->size] == '\n')
        line++;
    return line == last && last->kind == VALUE_STR;
}

static bool write_batch(struct blocks *blocks, const struct batch *batch, struct error *error) {
    if (!batch->count)
        return renderer_finish(blocks->renderer, error);
    if (!blocks->is_plain_text || !are_adjacent_lines(batch))
        return renderer_write(blocks->renderer, batch, error);

    const struct value *first = batch->records, *last = first + batch->count - 1;
    buffer_append(blocks->to.buffer, first->text, (size_t)(last->text - first->text) + last->size);
    buffer_append_byte(blocks->to.buffer, '\n');
    return true;
}

static bool blocks_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct blocks *blocks = CONTAINER_OF(stream, struct blocks, stream);
    struct buffer *text = output_buffer(blocks->output);

    /* The next records from Python may be long in coming. */
    size_t enough = stream_is_python(blocks->input) ? 1 : OUTPUT_WRITE_SIZE;

    text->size = blocks->block.size ? 0 : text->size; /* at first it may hold a header */
    while (!blocks->ended && text->size < enough) {
        if (!stream_next(blocks->input, batch, error) || !write_batch(blocks, batch, error))
            return false;
        blocks->ended = !batch->count;
    }
    if (text->size > UINT32_MAX)
        return error_set(error, EIO, "a record of more than 4 GiB cannot go to a shell script");

    blocks->block = value_bytes(buffer_slice(text));
    *batch = (struct batch){&blocks->block, text->size > 0, NULL};
    return true;
}

static void blocks_free(struct stream *stream) {
    struct blocks *blocks = CONTAINER_OF(stream, struct blocks, stream);

    stream_free(blocks->input);
    renderer_free(blocks->renderer);
    render_output_release(&blocks->to);
    output_free(blocks->output);
    free(blocks);
}

struct stream *render_stream(const struct node *node, struct stream *input, struct error *error) {
    if (!input)
        return NULL;

    struct blocks *blocks = NEW(struct blocks);
    blocks->stream = (struct stream){blocks_next, blocks_free};
    blocks->input = input;
    blocks->is_plain_text = node->option == RENDER_TEXT;
    blocks->output = output_new_buffered();
    render_output_init(&blocks->to, blocks->output, node->option / RENDER_COMPRESSION_UNIT);
    blocks->renderer = renderer_new(node, &blocks->to, error);
    if (blocks->renderer)
        return &blocks->stream;
    blocks_free(&blocks->stream);
    return NULL;
}
