#include "source/live/first_bytes.h"

#include "source/source_state.h"

enum {
    MOST_FIRST_BYTES = 1 << 20
};

static bool put_file(const struct input *input, size_t size, struct buffer *out,
                     struct error *error) {
    const struct snapshot *file = &input->snapshot;
    struct buffer bytes = {0};

    /* One that is not live is an archive, or is damaged, which its reader will say. */
    bool read = !file->live ||
                live_file_read_start(file->live, MIN(size, snapshot_length(file)), &bytes, error);

    wire_put_text(out, file->name);
    wire_put_text(out, file->path.written);
    wire_put_number(out, (uint64_t)MAX(file->path.status.st_mtim.tv_sec, 0));
    wire_put_number(out, input->count);
    wire_put_number(out, file->padding);
    wire_put_number(out, file->size);
    wire_put_number(out, file->live != NULL);
    wire_put_bytes(out, buffer_slice(&bytes));
    buffer_release(&bytes);
    return read;
}

bool source_put_first_bytes(struct source *source, struct wire *in, struct buffer *out,
                            struct error *error) {
    size_t size = wire_below(in, MOST_FIRST_BYTES + 1);
    bool good = !in->failed || error_set(error, EIO, "a request for first bytes is malformed");

    for (size_t i = 0; good && i < source->input_count; i++)
        good = put_file(&source->inputs[i], size, out, error);
    return good;
}
