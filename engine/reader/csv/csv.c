/*
 * Most rows are plain: they have as many fields as the header, and only simple quotes. Those are
 * cut by csv_cut.h. csv_row_parse() takes every other row, and only those can be in doubt.
 */
#include "reader/csv/csv.h"

#include <inttypes.h>

#include "reader/csv/csv_cut.h"
#include "reader/csv/csv_directives.h"
#include "reader/csv/csv_doubts.h"
#include "reader/csv/csv_names.h"
#include "reader/text/simd_lines.h"
#include "reader/text/utf8_repair.h"

enum {
    /* The values of a batch. A row's keys are written here once, and stay for later batches. */
    POOL_VALUES = 2048
};

struct csv {
    struct parser parser;
    bool started;
    const struct csv_dialect *dialect; /* the split's, or else: */
    struct csv_dialect found;
    struct csv_syntax syntax;
    struct csv_names header; /* the file's, or without one those given */
    struct csv_names given;  /* by names=, in place of the header's */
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

static bool check_header(const struct csv *csv, struct error *error) {
    size_t columns = csv->header.all.count, given = csv->given.all.count;
    struct buffer shown = {0};

    vector_each (name, &csv->header.all) {
        if (utf8_valid_size(*name) < name->size) {
            parser_explain_encoding(&csv->parser, error);
            return false;
        }
    }
    if (given && columns && given != columns)
        return error_set(error, EIO, "names= has %zu names, but the header has %zu", given,
                         columns);
    if (given || !csv->header.repeated.data)
        return true;

    buffer_append_escaped(&shown, csv->header.repeated);
    error_format(error, EIO,
                 "the column name \"%.200s\" is repeated: give names= with header=True to rename "
                 "the columns, header=False to read rows as lists, or skip= if the header is "
                 "further down",
                 buffer_string(&shown));
    buffer_release(&shown);
    return false;
}

static void write_keys(struct csv *csv, const struct csv_names *names) {
    make_pool(csv, names->all.count);
    for (size_t column = 0; column < csv->width; column++) {
        struct value name = text_value(names->keys.items[column]);

        for (size_t row = 0; row < csv->most_rows; row++)
            csv->pool[2 * (row * csv->width + column)] = name;
    }
}

static bool take_names(struct csv *csv, struct error *error) {
    const struct split *split = csv->parser.split;
    const struct source_options *options = &split->options;
    struct slice given = buffer_slice(&options->names);

    /* The daemon found its dialect in the file's own bytes. */
    const char *encoding =
        split->has_dialect && format_needs_decoder(options) ? options->encoding : NULL;

    if (!csv_names_take(&csv->given, given, NULL, error) ||
        !csv_names_take(&csv->header, options->header ? buffer_slice(&csv->dialect->names) : given,
                        options->header ? encoding : NULL, error))
        return false;

    if (!check_header(csv, error)) {
        error_append(error, "\n  in %s, line %" PRIu64, split->name, csv->dialect->header_line);
        return false;
    }
    write_keys(csv, given.size ? &csv->given : &csv->header);
    return true;
}

static void warn_of_titles(struct csv *csv) {
    uint64_t first = csv->dialect->title_line, last = csv->dialect->header_line - 1;
    struct buffer reason = {0};

    if (first == last)
        buffer_format(&reason, "line %" PRIu64 " was skipped as a title", first);
    else
        buffer_format(&reason, "lines %" PRIu64 " to %" PRIu64 " were skipped as titles", first,
                      last);
    buffer_format(&reason,
                  "; give skip=%" PRIu64 " if that is right, or else the number of lines "
                  "above the header",
                  last);
    parser_warn(&csv->parser, 0, buffer_string(&reason));
    buffer_release(&reason);
}

static bool start(struct csv *csv, struct error *error) {
    const struct split *split = csv->parser.split;
    struct line_window *window = &csv->parser.window;

    csv->dialect = split->has_dialect ? &split->dialect : &csv->found;
    if (split->has_dialect
            ? split->begin == 0 && !line_window_skip_lines(window, csv->dialect->lines, error)
            : !csv_dialect_find(&csv->found, window, &split->options, error))
        return false;
    if (split->begin == 0 && csv->dialect->title_line)
        warn_of_titles(csv);

    csv->started = true;
    csv->syntax = csv_dialect_syntax(csv->dialect, &split->options);
    csv->stride = split->options.header || split->options.names.size ? 2 : 1;
    csv->ascii_end = line_window_ascii_end(window, window->position);
    return csv->stride == 1 || take_names(csv, error);
}

static void add_row(struct csv *csv, struct value *items, size_t size) {
    struct value row = {
        .kind = csv->stride == 2 ? VALUE_DICT : VALUE_LIST, .size = (uint32_t)size, .items = items};

    parser_add(&csv->parser, row, line_window_origin(&csv->parser.window));
}

static size_t size_before(struct slice text, char byte) {
    const char *found = memchr(text.data, byte, text.size);

    return found ? (size_t)(found - text.data) : text.size;
}

/* The scan knows only the usual quote, and the hot loop the usual comment. It stops at others. */
static size_t size_to_scan(const struct csv_syntax *syntax, struct slice text) {
    text.size = MIN(text.size, SIMD_CHUNK);
    if (syntax->quote && syntax->quote != '"')
        text.size = size_before(text, syntax->quote);
    if (syntax->escape)
        text.size = size_before(text, syntax->escape);
    if (syntax->comment.size && syntax->comment.data[0] != '#')
        text.size = size_before(text, syntax->comment.data[0]);
    return text.size;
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
        simd_delimiters(rest.data, size_to_scan(&csv->syntax, rest), csv->syntax.separator.data[0],
                        marks);
    }
    return marks->count - csv->next_mark >= csv->width;
}

/* Checks that what is not ASCII before `end` is UTF-8, and then looks on from there. */
static bool pass_unicode(struct csv *csv, size_t end) {
    struct slice rest = {csv->parser.window.bytes.data + csv->ascii_end, end - csv->ascii_end};

    if (utf8_valid_size(rest) < rest.size)
        return false;

    parser_check_nuls(&csv->parser, rest);
    csv->ascii_end = line_window_ascii_end(&csv->parser.window, end);
    return true;
}

/* The hot loop: takes rows for as long as they are plain, and cannot be blanks, comments or
 * headers. */
static inline __attribute__((always_inline)) void cut_rows(struct csv *csv, enum value_kind kind) {
    struct parser *parser = &csv->parser;
    const char *piece = parser->window.bytes.data + csv->piece;
    const uint16_t *mark = csv->marks.offsets + csv->next_mark;
    const uint16_t *marks_end = csv->marks.offsets + csv->marks.count;
    const size_t width = csv->width, stride = kind == VALUE_DICT ? 2 : 1;
    const size_t most_rows = csv->most_rows;
    const uint64_t first_origin = parser->window.dropped + csv->piece + 1;
    const size_t header_size = csv->header.line_size;
    const struct csv_cut cut = {piece, marks_end, csv->syntax.separator.data[0], width, stride};
    struct value row = {.kind = kind, .size = (uint32_t)width, .items = items_of_next_row(csv)};
    size_t start = parser->window.position - csv->piece, count = parser->count;

    for (; count < most_rows && marks_end - mark >= (ptrdiff_t)width; count++) {
        const uint16_t *last = csv_cut_plain(&cut, start, mark, row.items + stride - 1);
        bool quoted = UNLIKELY(!last) && csv->syntax.quote == '"';

        if (quoted)
            last = csv_cut_quoted(&cut, start, mark, row.items + stride - 1);
        if (!last)
            break;

        size_t end = *last;
        if (kind == VALUE_DICT && UNLIKELY(quoted || end - start == header_size) &&
            csv->header.initials[(unsigned char)row.items[1].text[0]] &&
            csv_names_has(&csv->header, value_slice(row.items[1])))
            break;

        if (UNLIKELY(csv->piece + end > csv->ascii_end)) {
            if (slice_starts_with((struct slice){piece + start, end - start}, BYTE_ORDER_MARK) ||
                !pass_unicode(csv, csv->piece + end))
                break;
            for (size_t i = stride - 1; i < stride * width; i += stride)
                row.items[i].flags = 0;
        }

        parser->records[count] = row;
        parser->origins[count] = first_origin + start;
        row.items += stride * width;
        mark = last + 1;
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
    if (!csv->width || csv->syntax.separator.size > 1 || csv->syntax.is_spaced || !align_marks(csv))
        return;

    if (csv->stride == 2)
        cut_rows(csv, VALUE_DICT);
    else
        cut_rows(csv, VALUE_LIST);
}

/* A short row's last columns are None, and blank fields past the last column are dropped if the
 * other rows have them too. Otherwise a stray separator has moved the row's fields along. */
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

    if (csv->row.extent > csv->width || count > MAX(csv->width, csv->dialect->width)) {
        error_format(error, EIO, "a row has too many fields, %zu where ",
                     csv->row.extent > csv->width ? csv->row.extent : count);
        if (csv->parser.split->options.header)
            error_append(error, "the header in line %" PRIu64, csv->dialect->header_line);
        else
            error_append(error, "names=");
        error_append(
            error,
            " has %zu: quote fields that hold the separator, or check sep=, skip= and header=",
            csv->width);
        return false;
    }

    struct value *items = items_of_next_row(csv);
    for (size_t i = 0; i < csv->width; i++)
        items[2 * i + 1] = i < count ? value_str(fields[i].data, fields[i].size, flags)
                                     : (struct value){.kind = VALUE_NONE};
    add_row(csv, items, csv->width);
    return true;
}

/* Files that were joined bring their headers, each perhaps after a byte order mark. */
static enum csv_likeness compare_with_header(struct csv *csv, struct slice text) {
    if (!slice_starts_with(text, BYTE_ORDER_MARK))
        return csv_names_compare(&csv->header, &csv->row);

    struct csv_row row = {0};
    enum csv_likeness likeness = CSV_UNLIKE;

    text = slice_after(text, BYTE_ORDER_MARK.size);
    if (csv_row_parse(&row, text, &csv->syntax, &csv->parser.arena) == CSV_ROW_WHOLE)
        likeness = csv_names_compare(&csv->header, &row);
    csv_row_release(&row);
    return likeness;
}

static bool fail_other_columns(struct csv *csv, struct error *error) {
    error_format(error, EIO,
                 "a second header has other columns, or another order: divide the file there, and "
                 "read the parts with a wildcard");
    return parser_fail(&csv->parser, error);
}

static bool changes_fields(const struct csv *csv, struct slice text) {
    struct buffer names = {0};

    text.size = simd_line_size(text.data, text.size);
    bool changes = csv_directive_names(text, &names) &&
                   !slice_equal(buffer_slice(&names), buffer_slice(&csv->dialect->names));
    buffer_release(&names);
    return changes;
}

static bool add_data_row(struct csv *csv, struct slice text, uint16_t flags, struct error *error) {
    struct parser *parser = &csv->parser;
    struct csv_doubt doubt = csv_doubt_about(&csv->row, text, csv->stride == 2 ? csv->width : 0,
                                             &csv->syntax, &parser->split->options);

    if (doubt.fatal)
        return error_set(error, EIO, "%s", doubt.reason);
    if (!add_parsed_row(csv, flags, error))
        return false;
    if (doubt.reason)
        parser_warn(parser, line_window_origin(&parser->window), doubt.reason);
    return true;
}

static bool reject(struct csv *csv, size_t size, struct error *error) {
    struct line_window *window = &csv->parser.window;
    struct slice text = {line_window_rest(window).data, size};

    if (!parser_reject(&csv->parser, text, error))
        return false;
    window->position += size;
    if (csv->ascii_end < window->position)
        csv->ascii_end = line_window_ascii_end(window, window->position);
    return true;
}

/* Takes the row that csv_row_parse() has just read. */
static bool take_parsed_row(struct csv *csv, struct error *error) {
    struct parser *parser = &csv->parser;
    struct line_window *window = &parser->window;
    struct slice text = {line_window_rest(window).data, csv->row.size};
    bool ascii = window->position + text.size <= csv->ascii_end;

    if (!ascii && !pass_unicode(csv, window->position + text.size)) {
        parser_explain_encoding(parser, error);
        return reject(csv, text.size, error);
    }

    enum csv_likeness likeness = csv->row.extent ? compare_with_header(csv, text) : CSV_UNLIKE;
    if (likeness == CSV_REORDERED_NAMES ||
        (csv->dialect->has_directives && csv->stride == 2 && changes_fields(csv, text)))
        return fail_other_columns(csv, error);

    /* In a single column, the name is as likely to be a value. */
    bool repeated = likeness == CSV_SAME_NAMES && csv->width > 1;
    if (likeness == CSV_SAME_NAMES)
        parser_warn(
            parser, line_window_origin(window),
            repeated
                ? "a row repeats the header, and was skipped; header=False keeps it"
                : "a row repeats the header, and was kept; filter it out if files were joined");

    if (csv->row.extent && !repeated && !add_data_row(csv, text, ascii ? VALUE_ASCII : 0, error))
        return reject(csv, text.size, error);
    window->position += text.size;
    return true;
}

static bool reject_first_line(struct csv *csv, struct error *error) {
    struct slice rest = line_window_rest(&csv->parser.window);

    return reject(csv, simd_ended_line_size(rest.data, rest.size), error);
}

static bool extend(struct csv *csv, struct error *error) {
    struct line_window *window = &csv->parser.window;
    bool quoted = window->position < window->limit;
    bool extended = line_window_extend(window, error);

    csv->next_mark = csv->marks.count = 0;
    csv->ascii_end = line_window_ascii_end(window, 0);
    if (extended || !quoted || !error->origin)
        return extended;

    error_append(error, ", or a quote in it is not closed; check sep= and skip=");
    return reject_first_line(csv, error);
}

static bool fill(struct parser *parser, struct error *error) {
    struct csv *csv = (struct csv *)parser;
    struct line_window *window = &parser->window;

    if (!csv->started && !start(csv, error))
        return false;
    if (csv->stride == 1)
        make_pool(csv, csv->row.fields.count);

    for (;;) {
        cut_plain_rows(csv);
        if (parser->count == csv->most_rows)
            return true;

        struct slice rest = line_window_rest(window);
        enum csv_row_outcome outcome =
            rest.size ? csv_row_parse(&csv->row, rest, &csv->syntax, &parser->arena) : CSV_ROW_OPEN;

        if (outcome == CSV_ROW_WHOLE) {
            if (!take_parsed_row(csv, error))
                return false;
        } else if (outcome != CSV_ROW_OPEN || (window->ended && rest.size)) {
            csv_row_explain(outcome, error);
            if (!reject_first_line(csv, error))
                return false;
        } else if (parser->count || window->ended) {
            return true; /* extending would move the text that these records point to */
        } else if (!extend(csv, error)) {
            return false;
        }
    }
}

static void release(struct parser *parser) {
    struct csv *csv = (struct csv *)parser;

    csv_dialect_release(&csv->found);
    csv_names_release(&csv->header);
    csv_names_release(&csv->given);
    csv_row_release(&csv->row);
    free(csv->pool);
}

struct parser *csv_parser(const struct split *split, struct byte_stream *stream) {
    struct parser *parser = parser_new(sizeof(struct csv), split, stream);

    parser->fill = fill;
    parser->release = release;
    return parser;
}
