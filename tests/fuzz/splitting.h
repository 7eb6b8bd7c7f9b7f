/* For the fuzzers of the readers: a file gives the same records whole as in splits of any size. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "../without_python.h"
#include "base/file.h"
#include "reader/reader.h"
#include "reader/text/utf8_repair.h"
#include "source/splits/split_offsets.h"

enum {
    MOST_SPLITS = 16
};

static void require(bool condition) {
    if (!condition)
        abort();
}

static void note_text(struct value text, struct buffer *out) {
    wire_put_number(out, text.kind);
    if (text.kind == VALUE_NONE)
        return;

    wire_put_bytes(out, value_slice(text));
    require(text.kind == VALUE_BYTES || utf8_valid_size(value_slice(text)) == text.size);
    for (size_t i = 0; text.flags & VALUE_ASCII && i < text.size; i++)
        require((unsigned char)text.text[i] < 0x80);
}

static void note_record(struct value record, struct buffer *out) {
    if (record.kind != VALUE_DICT && record.kind != VALUE_LIST) {
        note_text(record, out);
        return;
    }

    wire_put_number(out, record.size);
    for (size_t i = 0; i < (size_t)record.size * (record.kind == VALUE_DICT ? 2 : 1); i++)
        note_text(record.items[i], out);
}

static bool note_split(const struct split *split, int fd, struct buffer *out) {
    struct message message = {0};
    struct error error;
    struct batch batch;
    bool good;

    split_put(split, &message.body);
    message_attach(&message, dup(fd));
    struct reader *reader = reader_new(&message, &error);
    struct stream *stream = reader_stream(reader);

    while ((good = stream_next(stream, &batch, &error)) && batch.count)
        for (size_t i = 0; i < batch.count; i++)
            note_record(batch.records[i], out);

    stream_free(stream);
    reader_free(reader);
    message_release(&message);
    return good;
}

static bool note_file(const struct source_options *options, const struct snapshot *file, int fd,
                      uint64_t split_size, struct buffer *out) {
    struct split_offsets *offsets = split_offsets_new(options, file, split_size);
    struct error error;
    struct split split;
    bool good = true;

    for (uint64_t i = 0; good && i < split_offsets_count(options, file, split_size); i++)
        good =
            split_offsets_describe(offsets, i, fd, &split, &error) && note_split(&split, fd, out);
    split_offsets_free(offsets);
    return good;
}

static void check_splitting(const struct source_options *options, struct slice contents,
                            uint64_t split_size) {
    struct snapshot file = {.path.written = "/input", .name = "input", .size = contents.size};
    struct buffer whole = {0}, pieces = {0};
    int fd = memfd_create("input", 0);

    require(file_write_at(fd, contents.data, contents.size, 0));
    split_size += contents.size / MOST_SPLITS + 1;

    bool good = note_file(options, &file, fd, contents.size + 1, &whole);
    require(note_file(options, &file, fd, split_size, &pieces) == good);
    require(!good || slice_equal(buffer_slice(&whole), buffer_slice(&pieces)));

    buffer_release(&whole);
    buffer_release(&pieces);
    file_close(&fd);
}
