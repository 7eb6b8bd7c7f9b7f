/*
 * Most rows are plain: they have no quotes, and as many fields as the header.
 * Those are cut at the marks of one SIMD scan, several times faster than csv_row_parse(), which
 * alone knows about quotes and takes every other row.
 */
#include "reader/csv.h"

#include <inttypes.h>

#include "base/map.h"
#include "reader/csv_row.h"
#include "reader/decoder.h"
#include "reader/error_location.h"
#include "reader/simd_lines.h"
#include "reader/utf8_repair.h"

enum {
    /* The values of a batch. A row's keys are written here once, and stay for later batches. */
    POOL_VALUES = 2048
};

struct csv {
    struct parser parser;
    bool started;
    struct csv_dialect dialect; /* in UTF-8 */
    struct slice separator;
    struct arena header_arena;
    struct csv_row row;

    size_t width;       /* of a plain row: the header's, or else a recent row's */
    size_t stride;      /* values per field: 2 in a dict, 1 in a list */
    size_t most_rows;   /* in a batch */
    struct value *pool; /* the items of that many plain rows */

    /* Offsets into the window's bytes. */
    size_t piece; /* where `marks` starts */
    size_t next_mark;
    size_t ascii_end; /* the first byte from the position on that is not ASCII, or the limit */
    struct marks marks;
};

static struct value *items_of_next_row(const struct csv *csv) {
    return csv->pool + csv->parser.count * csv->width * csv->stride;
}

static void make_pool(struct csv *csv, size_t width) {
    size_t values = MAX(width, 1) * csv->stride;

    csv->width = width;
    csv->most_rows = MIN(MAX(POOL_VALUES / values, 1), BATCH_RECORDS);
    csv->pool = memory_resize(csv->pool, csv->most_rows * values, sizeof *csv->pool);
}

static struct value text_value(struct slice text) {
    bool ascii = simd_ascii_size(text.data, text.size) == text.size;

    return value_str(text.data, text.size, ascii ? VALUE_ASCII : 0);
}

static bool check_names(const struct csv *csv, struct error *error) {
    struct map seen = {0};
    struct slice *name = csv->row.fields.items, *end = name + csv->dialect.columns;

    for (; name < end && !map_get(&seen, digest_of(*name)); name++)
        map_put(&seen, digest_of(*name), name);
    map_release(&seen, NULL);
    if (name == end)
        return true;

    struct buffer shown = {0};
    buffer_append_escaped(&shown, *name);
    error_format(error, EIO,
                 "the column name \"%.200s\" is repeated: give header=False to read rows as lists, "
                 "or skip= if the header is further down",
                 buffer_string(&shown));
    buffer_release(&shown);
    return false;
}

static bool take_header(struct csv *csv, struct error *error) {
    struct slice header = buffer_slice(&csv->dialect.header);

    if (utf8_valid_size(header) < header.size) {
        parser_explain_encoding(&csv->parser, error);
        return false;
    }

    buffer_string(&csv->dialect.header);
    if (header.size)
        csv_row_parse(&csv->row, header, csv->separator, &csv->header_arena);
    csv->dialect.columns = MIN(csv->dialect.columns, csv->row.fields.count);
    if (csv->dialect.columns && !check_names(csv, error))
        return false;

    make_pool(csv, csv->dialect.columns);
    for (size_t column = 0; column < csv->width; column++) {
        struct value name = text_value(csv->row.fields.items[column]);

        for (size_t row = 0; row < csv->most_rows; row++)
            csv->pool[2 * (row * csv->width + column)] = name;
    }
    return true;
}

static bool adopt_dialect(struct csv *csv, struct error *error) {
    const struct split *split = csv->parser.split;
    struct slice header = buffer_slice(&split->dialect.header);

    csv->dialect = split->dialect;
    csv->dialect.separator = string_copy(split->dialect.separator);
    csv->dialect.header = (struct buffer){0};
    buffer_append(&csv->dialect.header, header.data, header.size);

    if (format_needs_decoder(&split->options) &&
        !decoder_convert(&csv->dialect.header, split->options.encoding, error))
        return false;
    return split->begin > 0 ||
           line_window_skip_lines(&csv->parser.window, csv->dialect.lines, error);
}

static bool start(struct csv *csv, struct error *error) {
    const struct split *split = csv->parser.split;

    if (split->has_dialect
            ? !adopt_dialect(csv, error)
            : !csv_dialect_find(&csv->dialect, &csv->parser.window, &split->options, error))
        return false;

    csv->started = true;
    csv->separator = slice_of(csv->dialect.separator);
    csv->stride = split->options.header ? 2 : 1;
    csv->ascii_end = line_window_ascii_end(&csv->parser.window, csv->parser.window.position);
    if (!split->options.header || take_header(csv, error))
        return true;

    error_append(error, "\n  in %s, line %" PRIu64, split->name, csv->dialect.header_line);
    return false;
}

static void add_row(struct csv *csv, struct value *items, size_t size) {
    struct value row = {
        .kind = csv->stride == 2 ? VALUE_DICT : VALUE_LIST, .size = (uint32_t)size, .items = items};

    parser_add(&csv->parser, row, line_window_origin(&csv->parser.window));
}

/* Makes the marks start at the position, and says whether there are any. */
static bool align_marks(struct csv *csv) {
    const struct line_window *window = &csv->parser.window;
    struct marks *marks = &csv->marks;

    while (csv->next_mark < marks->count &&
           csv->piece + marks->offsets[csv->next_mark] < window->position)
        csv->next_mark++;

    if (marks->count - csv->next_mark < csv->width) {
        struct slice rest = line_window_rest(window);

        csv->piece = window->position;
        csv->next_mark = 0;
        simd_delimiters(rest.data, MIN(rest.size, SIMD_CHUNK), csv->separator.data[0], marks);
    }
    return marks->count - csv->next_mark >= csv->width;
}

/* Checks that what is not ASCII before `end` is UTF-8, and then looks on from there. */
static bool pass_unicode(struct csv *csv, size_t end) {
    struct slice rest = {csv->parser.window.bytes.data + csv->ascii_end, end - csv->ascii_end};

    if (utf8_valid_size(rest) < rest.size)
        return false;

    csv->ascii_end = line_window_ascii_end(&csv->parser.window, end);
    return true;
}

/* Makes a field of what lies before each mark, and says whether those marks are a plain row's. */
static inline bool cut_fields(const char *piece, size_t start, const uint16_t *mark, size_t width,
                              char separator, struct value *field, size_t stride) {
    const uint16_t *last = mark + width - 1;
    int others = 0;

    for (; mark < last; mark++, field += stride) {
        size_t end = *mark;

        others |= piece[end] ^ separator;
        *field = value_str(piece + start, end - start, VALUE_ASCII);
        start = end + 1;
    }
    *field = value_str(piece + start, *last - start, VALUE_ASCII);
    return !others && simd_is_line_end(piece[*last]);
}

/* The hot loop: takes rows for as long as they are plain and start with content. */
static inline __attribute__((always_inline)) void cut_rows(struct csv *csv, enum value_kind kind) {
    struct parser *parser = &csv->parser;
    const char *piece = parser->window.bytes.data + csv->piece;
    const uint16_t *mark = csv->marks.offsets + csv->next_mark;
    const uint16_t *marks_end = csv->marks.offsets + csv->marks.count;
    const size_t width = csv->width, stride = kind == VALUE_DICT ? 2 : 1;
    const size_t most_rows = csv->most_rows;
    const uint64_t first_origin = parser->window.dropped + csv->piece + 1;
    const char separator = csv->separator.data[0];
    struct value row = {.kind = kind, .size = (uint32_t)width, .items = items_of_next_row(csv)};
    size_t start = parser->window.position - csv->piece, count = parser->count;

    for (; count < most_rows && marks_end - mark >= (ptrdiff_t)width; count++) {
        size_t end = mark[width - 1];

        if ((unsigned char)piece[start] <= ' ' || piece[start] == separator ||
            !cut_fields(piece, start, mark, width, separator, row.items + stride - 1, stride))
            break;

        if (UNLIKELY(csv->piece + end > csv->ascii_end)) {
            if (!pass_unicode(csv, csv->piece + end))
                break;
            for (size_t i = stride - 1; i < stride * width; i += stride)
                row.items[i].flags = 0;
        }

        parser->records[count] = row;
        parser->origins[count] = first_origin + start;
        row.items += stride * width;
        mark += width;
        start = end + 1;
        if (piece[end] == '\r' && piece[start] == '\n') {
            mark++;
            start++;
        }
    }

    parser->count = count;
    parser->window.position = csv->piece + start;
    csv->next_mark = (size_t)(MIN(mark, marks_end) - csv->marks.offsets);
}

static void cut_plain_rows(struct csv *csv) {
    if (!csv->width || csv->separator.size > 1 || !align_marks(csv))
        return;

    if (csv->stride == 2)
        cut_rows(csv, VALUE_DICT);
    else
        cut_rows(csv, VALUE_LIST);
}

/* A short row's last columns are None, and blank fields past the last column are dropped. */
static bool add_parsed_row(struct csv *csv, uint16_t flags, struct error *error) {
    const struct slice *fields = csv->row.fields.items;
    size_t count = csv->row.fields.count;

    if (csv->stride == 1) {
        struct value list = value_sequence(VALUE_LIST, count, &csv->parser.arena);

        for (size_t i = 0; i < count; i++)
            list.items[i] = value_str(fields[i].data, fields[i].size, flags);
        add_row(csv, list.items, count);
        return true;
    }

    if (csv->row.extent > csv->width)
        return error_set(error, EIO,
                         "a row has %zu fields, but the header in line %" PRIu64 " has %zu: quote "
                         "fields that hold the separator, or check sep=, skip= and header=",
                         csv->row.extent, csv->dialect.header_line, csv->width);

    struct value *items = items_of_next_row(csv);
    for (size_t i = 0; i < csv->width; i++)
        items[2 * i + 1] = i < count ? value_str(fields[i].data, fields[i].size, flags)
                                     : (struct value){.kind = VALUE_NONE};
    add_row(csv, items, csv->width);
    return true;
}

/* Takes the row that csv_row_parse() has just read. */
static bool take_parsed_row(struct csv *csv, struct error *error) {
    struct line_window *window = &csv->parser.window;
    bool ascii = window->position + csv->row.size <= csv->ascii_end;

    if (!ascii && !pass_unicode(csv, window->position + csv->row.size)) {
        parser_explain_encoding(&csv->parser, error);
        return parser_fail(&csv->parser, error);
    }
    if (csv->row.extent && !add_parsed_row(csv, ascii ? VALUE_ASCII : 0, error))
        return parser_fail(&csv->parser, error);

    window->position += csv->row.size;
    return true;
}

static bool extend(struct csv *csv, struct error *error) {
    struct line_window *window = &csv->parser.window;
    bool quoted = window->position < window->limit;

    if (!line_window_extend(window, error)) {
        if (quoted && error->origin)
            error_append(error, ", or a quote in it is not closed; check sep= and skip=");
        return false;
    }

    csv->next_mark = csv->marks.count = 0;
    csv->ascii_end = line_window_ascii_end(&csv->parser.window, 0);
    return true;
}

static bool fill(struct parser *parser, struct error *error) {
    struct csv *csv = (struct csv *)parser;
    struct line_window *window = &parser->window;

    if (!csv->started && !start(csv, error))
        return false;
    if (!parser->split->options.header)
        make_pool(csv, csv->row.fields.count);

    for (;;) {
        cut_plain_rows(csv);
        if (parser->count == csv->most_rows)
            return true;

        struct slice rest = line_window_rest(window);
        enum csv_row_outcome outcome =
            rest.size ? csv_row_parse(&csv->row, rest, csv->separator, &parser->arena)
                      : CSV_ROW_OPEN;

        if (outcome == CSV_ROW_WHOLE) {
            if (!take_parsed_row(csv, error))
                return false;
        } else if (outcome != CSV_ROW_OPEN || (window->ended && rest.size)) {
            csv_row_explain(outcome, error);
            return parser_fail(parser, error);
        } else if (parser->count || window->ended) {
            return true; /* extending would move the text that these records point to */
        } else if (!extend(csv, error)) {
            return false;
        }
    }
}

static void release(struct parser *parser) {
    struct csv *csv = (struct csv *)parser;

    csv_dialect_release(&csv->dialect);
    arena_release(&csv->header_arena);
    csv_row_release(&csv->row);
    free(csv->pool);
}

struct parser *csv_parser(const struct split *split, struct byte_stream *stream) {
    struct parser *parser = parser_new(sizeof(struct csv), split, stream);

    parser->fill = fill;
    parser->release = release;
    return parser;
}
