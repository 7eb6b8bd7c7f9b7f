#include "reader/error_location.h"

#include <inttypes.h>
#include <stdlib.h>

#include "reader/source_options.h"
#include "reader/text/simd_lines.h"
#include "reader/text/utf8_repair.h"

enum {
    MOST_SHOWN = 200,
    LONGEST_CHARACTER = 4
};

struct count {
    uint64_t lines;
    struct buffer line; /* the start of the one in hand, a little more than is shown */
    char previous;
};

static void keep(struct count *count, const char *text, size_t size) {
    buffer_append(&count->line, text, MIN(size, MOST_SHOWN + LONGEST_CHARACTER - count->line.size));
}

static void count_piece(struct count *count, struct slice piece, struct marks *marks) {
    size_t start = 0;

    simd_line_ends(piece.data, piece.size, marks);
    for (size_t i = 0; i < marks->count; i++) {
        const char *end = piece.data + marks->offsets[i];
        const char *before = end > piece.data ? end - 1 : &count->previous;

        count->lines += *end == '\r' || *before != '\r';
        count->line.size = 0;
        start = marks->offsets[i] + 1U;
    }
    keep(count, piece.data + start, piece.size - start);
    count->previous = piece.data[piece.size - 1];
}

/* Reads up to `offset`, and then the rest of that line. */
static bool count_to(struct count *count, struct byte_stream *stream, uint64_t offset) {
    struct marks *marks = NEW(struct marks);
    struct buffer piece = {0};
    struct error ignored;
    bool good;

    do {
        piece.size = 0;
        good =
            byte_stream_append(stream, &piece, MIN(offset - stream->given, SIMD_CHUNK), &ignored);
        if (piece.size)
            count_piece(count, buffer_slice(&piece), marks);
    } while (good && piece.size);

    if (good && byte_stream_append(stream, &piece, MOST_SHOWN + LONGEST_CHARACTER, &ignored))
        keep(count, piece.data, simd_line_size(piece.data, piece.size));

    buffer_release(&piece);
    free(marks);
    return good;
}

uint64_t error_location_count_lines(struct byte_stream *stream) {
    struct count count = {0};
    bool counted = count_to(&count, stream, UINT64_MAX);

    buffer_release(&count.line);
    byte_stream_free(stream);
    return counted ? count.lines : 0;
}

static void show(struct buffer *out, struct slice line) {
    size_t size = MIN(line.size, MOST_SHOWN);

    while (size < line.size && size > MOST_SHOWN - LONGEST_CHARACTER &&
           (line.data[size] & 0xc0) == 0x80)
        size--;

    for (size_t at = 0; at < size;) {
        size_t valid = utf8_valid_size((struct slice){line.data + at, size - at});

        buffer_append_escaped(out, (struct slice){line.data + at, valid});
        at += valid;
        if (at < size)
            buffer_format(out, "\\x%02x", (unsigned char)line.data[at++]);
    }
    if (size < line.size)
        buffer_format(out, "...");
}

uint64_t error_location_find(struct byte_stream *stream, uint64_t offset, struct buffer *shown) {
    struct count count = {0};
    bool found = count_to(&count, stream, offset);

    if (found)
        show(shown, buffer_slice(&count.line));
    buffer_release(&count.line);
    return found ? count.lines + 1 : 0;
}

void error_location_append(struct byte_stream *stream, uint64_t offset, struct error *error) {
    struct buffer name = {0}, shown = {0};

    buffer_append_escaped(&name, slice_of(stream->name));
    error_append(error, "\n  in %s", buffer_string(&name));

    uint64_t line = error_location_find(stream, offset, &shown);
    if (line)
        error_append(error, ", line %" PRIu64 ": %s", line, buffer_string(&shown));
    error->origin = 0;
    buffer_release(&name);
    buffer_release(&shown);
    byte_stream_free(stream);
}

void error_location_too_long(struct error *error) {
    error_format(error, EIO, "a record is longer than the limit of %d MiB", RECORD_MOST_MIB);
}
