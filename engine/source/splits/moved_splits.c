#include "source/splits/moved_splits.h"

#include "base/file.h"
#include "source/source_state.h"

enum {
    LARGEST_READ = 1 << 20
};

static bool put_offsets(const struct input *input, struct buffer *out, struct error *error) {
    int fd = snapshot_open(&input->snapshot, error);
    bool good = fd >= 0;

    for (uint64_t index = 1; good && index < input->count; index++) {
        struct split split;

        good = split_offsets_describe(input->offsets, index, fd, &split, error);
        wire_put_number(out, good ? split.begin : 0);
    }
    file_close(&fd);
    return good;
}

/* Looking for its cuts would have it decompressed for every version. */
static void keep_in_first_split(const struct input *input) {
    for (uint64_t index = 1; index < input->count; index++)
        split_offsets_move(input->offsets, index, input->snapshot.size);
}

bool source_put_offsets(struct source *source, struct buffer *out, struct error *error) {
    for (size_t i = 0; i < source->input_count; i++) {
        const struct input *input = &source->inputs[i];
        const struct snapshot *file = &input->snapshot;

        if (file->live && file->live->compression && !file->may_grow) {
            keep_in_first_split(input);
        } else if (input->count > 1 || (input->count && file->may_grow)) {
            wire_put_number(out, i);
            wire_put_text(out, file->path.written);
            wire_put_number(out, file->padding);
            wire_put_number(out, file->size);
            wire_put_number(out, file->may_grow);
            wire_put_number(out, input->count - 1);
            if (!put_offsets(input, out, error))
                return false;
        }
    }
    return true;
}

static bool fail_malformed(struct error *error) {
    return error_set(error, EIO, "a request about an input's cuts is malformed");
}

bool source_put_bytes(struct source *source, struct wire *in, struct buffer *out,
                      struct error *error) {
    size_t number = wire_below(in, source->input_count);
    uint64_t offset = wire_number(in), size = wire_number(in);

    if (in->failed)
        return fail_malformed(error);

    const struct snapshot *file = &source->inputs[number].snapshot;
    struct buffer bytes = {0};
    int fd = snapshot_open(file, error);

    size = MIN(MIN(size, LARGEST_READ), file->size - MIN(offset, file->size));
    bool read = fd >= 0 &&
                byte_stream_read_exactly(fd, file->name, buffer_reserve(&bytes, size), size, offset,
                                         error) &&
                (!file->live || live_file_check(file->live, fd, error));
    if (read)
        wire_put_bytes(out, (struct slice){bytes.data, size});
    buffer_release(&bytes);
    file_close(&fd);
    return read;
}

bool source_move_splits(struct source *source, struct wire *in, struct error *error) {
    while (wire_has_more(in)) {
        size_t number = wire_below(in, source->input_count);
        if (in->failed)
            break;

        const struct input *input = &source->inputs[number];
        for (uint64_t index = 1; index <= input->count; index++)
            if (!split_offsets_move(input->offsets, index, wire_number(in)))
                return error_set(error, EIO, "the cuts of %s are out of order",
                                 input->snapshot.name);
    }
    return !in->failed || fail_malformed(error);
}
