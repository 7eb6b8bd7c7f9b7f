/*
 * The daemon follows a CSV file's quotes here, and does not parse its rows with csv_row_parse():
 * each boundary depends on all before it, so this one pass is serial, and must run at the speed of
 * memchr(). The tests and the fuzzer read files whole and in splits, and compare the two.
 */
#include "source/record_boundary.h"

#include "reader/csv_row.h"
#include "reader/error_location.h"
#include "reader/simd_lines.h"
#include "reader/source_options.h"

enum {
    FIRST_READ = 4 << 10 /* enough for most lines */
};

/* A walk through a file. For lines it has no separator and ignores quotes. */
struct walk {
    const struct boundary_search *search;
    char separator;
    struct buffer block;
    uint64_t offset; /* of the next byte to look at */
    char previous;   /* the byte before that */
    bool quoted;
    uint64_t opened_at, past_close; /* of the latest quotes */
};

/* A quote opens a field only at its start. A doubled one closes the field and opens it again. */
static void pass(struct walk *walk, const char *text, size_t size) {
    const char *end = text + size;

    for (const char *quote = text;
         walk->separator && (quote = memchr(quote, '"', (size_t)(end - quote))); quote++) {
        uint64_t offset = walk->offset + (uint64_t)(quote - text);
        const char *before = quote > text ? quote - 1 : &walk->previous;

        if (walk->quoted) {
            walk->quoted = false;
            walk->past_close = offset + 1;
        } else if (*before == walk->separator || simd_is_line_end(*before)) {
            walk->quoted = true;
            walk->opened_at = offset;
        } else {
            walk->quoted = offset == walk->past_close;
        }
    }

    if (size)
        walk->previous = end[-1];
    walk->offset += size;
}

static bool read_block(struct walk *walk, uint64_t size, struct error *error) {
    walk->block.size = 0;
    buffer_reserve(&walk->block, size);
    walk->block.size = size;
    return byte_stream_read_exactly(walk->search->fd, walk->search->name, walk->block.data, size,
                                    walk->offset, error);
}

/* Stops just past the block's first line end outside quotes, if there is one. */
static bool pass_to_line_end(struct walk *walk) {
    const char *text = walk->block.data;

    for (size_t rest = walk->block.size; rest;) {
        size_t size = MIN(simd_line_size(text, rest) + 1, rest);

        pass(walk, text, size);
        if (!walk->quoted && simd_is_line_end(walk->previous))
            return true;
        text += size;
        rest -= size;
    }
    return false;
}

static bool pass_crlf(struct walk *walk, struct error *error) {
    if (walk->previous != '\r' || walk->offset == walk->search->size)
        return true;
    if (!read_block(walk, 1, error))
        return false;

    walk->offset += walk->block.data[0] == '\n';
    return true;
}

static bool give_up(const struct walk *walk, struct error *error) {
    const struct boundary_search *search = walk->search;

    if (walk->quoted)
        csv_row_explain(CSV_ROW_OPEN, error);
    else
        error_location_too_long(error);

    error_location_append(byte_stream_from_file(search->fd, search->name, 0, search->size, NULL),
                          walk->quoted ? walk->opened_at : search->after, 0, error);
    return false;
}

static bool walk_to_boundary(struct walk *walk, struct error *error) {
    const struct boundary_search *search = walk->search;

    while (walk->offset < search->after) {
        if (!read_block(walk, MIN(search->after - walk->offset, BYTE_STREAM_BLOCK), error))
            return false;
        pass(walk, walk->block.data, walk->block.size);
    }

    for (size_t size = FIRST_READ; walk->offset < search->size;
         size = MIN(2 * size, BYTE_STREAM_BLOCK)) {
        if (walk->offset - search->after > RECORD_MOST_BYTES)
            return give_up(walk, error);
        if (!read_block(walk, MIN(search->size - walk->offset, size), error))
            return false;
        if (pass_to_line_end(walk))
            return pass_crlf(walk, error);
    }
    return !walk->quoted || give_up(walk, error);
}

bool boundary_of_row(const struct boundary_search *search, uint64_t from, char separator,
                     uint64_t *found, struct error *error) {
    struct walk walk = {.search = search, .separator = separator, .offset = from, .previous = '\n'};
    bool good = walk_to_boundary(&walk, error);

    *found = walk.offset;
    buffer_release(&walk.block);
    return good;
}

bool boundary_of_line(const struct boundary_search *search, uint64_t *found, struct error *error) {
    return boundary_of_row(search, search->after, '\0', found, error);
}
