#include "reader/lines.h"

#include "reader/simd_lines.h"
#include "reader/utf8_repair.h"

/* All offsets are into the window's bytes. */
struct lines {
    struct parser parser;
    size_t piece, piece_end; /* what `marks` covers */
    size_t next_mark;
    size_t ascii_end; /* the first byte from the position on that is not ASCII, or the limit */
    struct marks marks;
};

/* Finds more line ends; there are none only at the end. */
static bool mark_more(struct lines *lines, struct error *error) {
    struct line_window *window = &lines->parser.window;

    lines->next_mark = lines->marks.count = 0;
    if (window->position == window->limit) {
        if (!line_window_extend(window, error))
            return false;
        lines->piece_end = 0;
        lines->ascii_end = line_window_ascii_end(&lines->parser.window, 0);
    }

    while (!lines->marks.count && lines->piece_end < window->limit) {
        lines->piece = lines->piece_end;
        lines->piece_end = MIN(lines->piece + SIMD_CHUNK, window->limit);
        simd_line_ends(window->bytes.data + lines->piece, lines->piece_end - lines->piece,
                       &lines->marks);
    }
    return true;
}

/* The hot loop: takes marked lines as they are, and returns how many. */
static size_t cut_lines(struct lines *lines, struct value model) {
    struct parser *parser = &lines->parser;
    const char *text = parser->window.bytes.data;
    const uint16_t *mark = lines->marks.offsets + lines->next_mark;
    const uint16_t *last = mark + MIN(lines->marks.count - lines->next_mark, BATCH_RECORDS);
    size_t start = parser->window.position, piece = lines->piece, count = 0;
    uint64_t first_origin = parser->window.dropped + 1;

    for (; mark < last; mark++) {
        size_t end = piece + *mark;

        if (end < start) /* the LF of a CRLF */
            continue;

        model.text = text + start;
        model.size = (uint32_t)(end - start);
        parser->records[count] = model;
        parser->origins[count++] = first_origin + start;
        start = end + simd_line_end_size(text + end);
    }

    lines->next_mark = (size_t)(last - lines->marks.offsets);
    parser->window.position = start;
    return count;
}

/* Takes VALUE_ASCII from the lines that are not. Returns how many precede one that is refused. */
static size_t check_encoding(struct lines *lines, size_t count) {
    struct parser *parser = &lines->parser;
    const char *text = parser->window.bytes.data;

    for (size_t i = 0; lines->ascii_end < parser->window.position; i++) {
        const char *high = text + lines->ascii_end;

        while (parser->records[i].text + parser->records[i].size < high)
            i++;

        struct value *line = &parser->records[i];
        struct slice rest = {high, (size_t)(line->text + line->size - high)};

        line->flags = 0;
        if (utf8_valid_size(rest) < rest.size) {
            if (parser->split->options.format == SOURCE_JSON_LINES)
                return i;
            parser_repair(parser, line, parser->origins[i]);
        }
        lines->ascii_end =
            line_window_ascii_end(&lines->parser.window, lines->ascii_end + rest.size);
    }
    return count;
}

static bool is_blank(struct value line) {
    return strspn(line.text, " \t\v\f") >= line.size;
}

static void drop_blank_lines(struct parser *parser) {
    size_t count = parser->count;

    parser->count = 0;
    for (size_t i = 0; i < count; i++)
        if (parser->records[i].text[0] == '{' || !is_blank(parser->records[i]))
            parser_add(parser, parser->records[i], parser->origins[i]);
}

static bool fill(struct parser *parser, struct error *error) {
    struct lines *lines = (struct lines *)parser;
    enum source_format format = parser->split->options.format;

    while (!parser->count) {
        if (lines->next_mark == lines->marks.count && !mark_more(lines, error))
            return false;
        if (!lines->marks.count)
            break;

        if (format == SOURCE_BYTE_LINES) {
            parser->count = cut_lines(lines, (struct value){.kind = VALUE_BYTES});
            continue;
        }

        size_t count = cut_lines(lines, value_str(NULL, 0, VALUE_ASCII));
        size_t good = parser->count = check_encoding(lines, count);
        uint64_t refused = good < count ? parser->origins[good] : 0;

        if (format == SOURCE_JSON_LINES)
            drop_blank_lines(parser);
        if (refused) {
            parser_explain_encoding(parser, error);
            error->origin = refused;
            return false;
        }
    }
    return true;
}

struct parser *lines_parser(const struct split *split, struct byte_stream *stream) {
    struct parser *parser = parser_new(sizeof(struct lines), split, stream);

    parser->fill = fill;
    return parser;
}
