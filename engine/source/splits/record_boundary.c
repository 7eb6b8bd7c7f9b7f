/*
 * The daemon follows a CSV file's quotes here, and does not parse its rows with csv_row_parse():
 * each boundary depends on all before it, so this one pass is serial, and must run at the speed of
 * memchr(). The tests and the fuzzer read files whole and in splits, and compare the two.
 * Only the rarer syntaxes, and files whose bad lines are skipped, have their quoted rows parsed.
 */
#include "source/splits/record_boundary.h"

#include "reader/error_location.h"
#include "reader/source_options.h"
#include "reader/text/line_window.h"
#include "reader/text/simd_lines.h"

enum {
    FIRST_READ = 4 << 10, /* enough for most lines */
    /* A quote that stays open for longer is taken for a mistake, and not for a row in the making.
     */
    LONGEST_OPEN_ROW = 1 << 20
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

    if (walk->quoted) {
        csv_row_explain(CSV_ROW_OPEN, error);
        error_append(error, simd_is_line_end(walk->previous) ? ADVICE_ON_BAD_LINES
                                                             : ADVICE_ON_BAD_LINES ADVICE_ON_LIVE);
    } else {
        error_location_too_long(error);
    }

    error_location_append(byte_stream_from_file(search->fd, search->name, 0, search->size, NULL),
                          walk->quoted ? walk->opened_at : search->after, error);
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

static bool walk_from(const struct boundary_search *search, uint64_t from, char separator,
                      uint64_t *found, struct error *error) {
    struct walk walk = {.search = search, .separator = separator, .offset = from, .previous = '\n'};
    bool good = walk_to_boundary(&walk, error);

    *found = walk.offset;
    buffer_release(&walk.block);
    return good;
}

bool boundary_of_line(const struct boundary_search *search, uint64_t *found, struct error *error) {
    return walk_from(search, search->after, '\0', found, error);
}

static void open_window(struct line_window *window, const struct boundary_search *search,
                        uint64_t from) {
    line_window_init(
        window, byte_stream_from_file(search->fd, search->name, from, search->size, NULL), false);
    window->dropped = from;
}

static bool close_window(struct line_window *window, const struct boundary_search *search,
                         bool good, uint64_t *found, struct error *error) {
    *found = MIN(line_window_offset(window), search->size);
    line_window_release(window);
    if (!good && error->origin)
        error_location_append(
            byte_stream_from_file(search->fd, search->name, 0, search->size, NULL),
            error->origin - 1, error);
    return good;
}

/* Of endings that overlap, as "\n\n" does in "\n\n\n", only the first is sure to be one. */
static bool pass_record(struct line_window *window, struct slice ending, uint64_t after,
                        struct error *error) {
    uint64_t free_from = 0; /* where an ending may start that overlaps none before it */

    for (size_t at = 0;;) {
        struct slice rest = slice_after(line_window_rest(window), at);
        const char *end = memmem(rest.data, rest.size, ending.data, ending.size);

        if (end) {
            at += (size_t)(end - rest.data);

            uint64_t start = line_window_offset(window) + at;
            if (start >= free_from && start + ending.size > after) {
                window->position += at + ending.size;
                return true;
            }
            free_from = start + ending.size;
            at++;
        } else if (window->ended) {
            window->position = window->limit;
            return true;
        } else if (!line_window_extend_bytes(window, error)) {
            return false;
        }
    }
}

bool boundary_of_record(const struct boundary_search *search, struct slice ending, uint64_t *found,
                        struct error *error) {
    struct line_window window;

    open_window(&window, search, search->after - MIN(search->after, 2 * ending.size));
    bool good = pass_record(&window, ending, search->after, error);
    return close_window(&window, search, good, found, error);
}

/* Passes the whole lines within `most` bytes that come before any quote or escape. */
static void pass_plain_lines(struct line_window *window, const struct csv_syntax *syntax,
                             uint64_t most) {
    struct slice rest = line_window_rest(window);
    size_t size = MIN(MIN(rest.size, most), SIMD_CHUNK);
    const char *special;

    if (syntax->escape && (special = memchr(rest.data, syntax->escape, size)))
        size = (size_t)(special - rest.data);
    if (syntax->quote && (special = memchr(rest.data, syntax->quote, size)))
        size = (size_t)(special - rest.data);

    const char *last = memrchr(rest.data, '\n', size);
    window->position += last ? (size_t)(last + 1 - rest.data) : 0;
}

/* As the reader does, this goes on from the line after one that starts no row. */
static bool parse_past(struct line_window *window, const struct csv_syntax *syntax, uint64_t after,
                       struct error *error) {
    struct csv_row row = {0};
    struct arena arena = {0};
    bool good = true;

    while (good && line_window_offset(window) <= after) {
        pass_plain_lines(window, syntax, after - line_window_offset(window));
        arena_reset(&arena);

        struct slice rest = line_window_rest(window);
        enum csv_row_outcome outcome =
            rest.size ? csv_row_parse(&row, rest, syntax, &arena) : CSV_ROW_OPEN;

        if (outcome == CSV_ROW_WHOLE) {
            window->position += row.size;
            continue;
        }
        if (outcome == CSV_ROW_OPEN && !window->ended) {
            good = line_window_extend(window, error);
            if (good || !error->origin || !rest.size)
                continue;
        }
        if (!rest.size)
            break;
        good = line_window_skip_lines(window, 1, error);
    }
    csv_row_release(&row);
    arena_release(&arena);
    return good;
}

bool boundary_of_row(const struct boundary_search *search, uint64_t from,
                     const struct csv_syntax *syntax, bool skips_bad_lines, uint64_t *found,
                     struct error *error) {
    struct line_window window;

    if (!syntax->quote && !syntax->escape)
        return boundary_of_line(search, found, error);
    if (syntax->quote == '"' && !syntax->escape && !syntax->comment.size && !syntax->is_spaced &&
        !skips_bad_lines)
        return walk_from(search, from, syntax->separator.data[0], found, error);

    open_window(&window, search, from);
    return close_window(&window, search, parse_past(&window, syntax, search->after, error), found,
                        error);
}

bool boundary_of_split(const struct boundary_search *search, const struct split *split,
                       uint64_t *found, struct error *error) {
    const struct source_options *options = &split->options;

    /* One long record, or a CSV file's header, may cover several splits. */
    *found = split->begin;
    if (split->begin > search->after)
        return true;

    if (options->format == SOURCE_CSV) {
        struct csv_syntax syntax = csv_dialect_syntax(&split->dialect, options);

        return boundary_of_row(search, split->begin, &syntax, options->skip_bad_lines, found,
                               error);
    }
    if (options->line_separator.size)
        return boundary_of_record(search, buffer_slice(&options->line_separator), found, error);
    return boundary_of_line(search, found, error);
}

/* How much of the text is whole lines. A last CR may yet be followed by LF. */
static size_t measure_lines(struct slice text) {
    size_t size = text.size - (text.size && text.data[text.size - 1] == '\r');

    while (size && !simd_is_line_end(text.data[size - 1]))
        size--;
    return size;
}

/* The same for records. Endings count from one that is sure, as in pass_record(). */
static size_t measure_records(struct slice text, struct slice ending, bool starts_record) {
    size_t size = 0, free_from = starts_record ? 0 : ending.size;
    bool is_sure = starts_record;

    for (const char *end = text.data;
         (end = memmem(end, text.size - (size_t)(end - text.data), ending.data, ending.size));
         end++) {
        size_t start = (size_t)(end - text.data);

        is_sure |= start >= free_from;
        if (is_sure && start >= size)
            size = start + ending.size;
        free_from = start + ending.size;
    }
    return size;
}

bool boundary_of_last_record(const struct boundary_search *search, struct slice ending,
                             uint64_t *found, struct error *error) {
    uint64_t length = search->size - search->after, start = search->size;
    struct buffer block = {0};
    size_t whole = 0;
    bool good = true;

    for (uint64_t size = FIRST_READ; good && !whole && start > search->after; size *= 2) {
        struct slice text = {buffer_reserve(&block, MIN(size, length)), MIN(size, length)};

        start = search->size - text.size;
        good =
            byte_stream_read_exactly(search->fd, search->name, block.data, text.size, start, error);
        if (good)
            whole = ending.size ? measure_records(text, ending, start == search->after)
                                : measure_lines(text);

        /* Its reader will say that the record is too long. */
        if (!whole && text.size > RECORD_MOST_BYTES)
            whole = text.size;
    }
    buffer_release(&block);
    *found = start + whole;
    return good;
}

/* Stops at a row whose quote is open at the end. */
static bool parse_whole_rows(struct line_window *window, const struct csv_syntax *syntax,
                             uint64_t size, struct error *error) {
    struct csv_row row = {0};
    struct arena arena = {0};
    bool good = true;

    while (good && line_window_offset(window) < size) {
        pass_plain_lines(window, syntax, UINT64_MAX);
        arena_reset(&arena);

        struct slice rest = line_window_rest(window);
        enum csv_row_outcome outcome =
            rest.size ? csv_row_parse(&row, rest, syntax, &arena) : CSV_ROW_OPEN;

        if (outcome == CSV_ROW_WHOLE)
            window->position += row.size;
        else if (outcome != CSV_ROW_OPEN || rest.size > LONGEST_OPEN_ROW)
            good = line_window_skip_lines(window, 1, error);
        else if (window->ended)
            break;
        else
            good = line_window_extend(window, error);
    }
    csv_row_release(&row);
    arena_release(&arena);
    return good;
}

bool boundary_of_last_row(const struct boundary_search *search, const struct csv_syntax *syntax,
                          bool skips_bad_lines, uint64_t *found, struct error *error) {
    struct boundary_search leap = *search;
    uint64_t from = search->after, further;
    struct line_window window;
    struct error ignored;

    /* Most of a large file is passed in the quicker way. */
    leap.after = search->size - MIN(search->size, 2 * (uint64_t)LONGEST_OPEN_ROW);
    if (leap.after > from &&
        boundary_of_row(&leap, from, syntax, skips_bad_lines, &further, &ignored))
        from = further;

    open_window(&window, search, from);
    return close_window(&window, search, parse_whole_rows(&window, syntax, search->size, error),
                        found, error);
}
