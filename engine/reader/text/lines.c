#include "reader/text/lines.h"

#include "reader/text/json_records.h"
#include "reader/text/line_search.h"
#include "reader/text/simd_lines.h"
#include "reader/text/utf8_repair.h"

enum {
    BYTES_PER_HIT = 1024, /* with fewer, cutting every line is quicker than searching */
    TRIAL_HITS = 16,
    WINDOWS_UNSEARCHED = 64 /* after one of those */
};

/* All offsets are into the window's bytes. */
struct lines {
    struct parser parser;
    size_t piece, piece_end; /* what `marks` covers */
    size_t next_mark;
    size_t ascii_end; /* the first byte from the position on that is not ASCII, or the limit */
    bool begun;
    struct marks marks;

    bool is_searching; /* in this window */
    struct line_search search;
    size_t hits[MOST_NEEDLES + 1]; /* the next of each, and then of what is not ASCII */
    size_t hit_count, unsearched;
};

static void start_search(struct lines *lines) {
    const struct needles *needles = lines->parser.needles;
    struct slice text = line_window_rest(&lines->parser.window);

    lines->unsearched -= lines->unsearched > 0;
    lines->is_searching = needles && needles->count && !lines->unsearched && text.size;
    if (!lines->is_searching)
        return;

    if (!lines->search.skip)
        line_search_init(&lines->search, needles, text);
    for (size_t i = 0; i < needles->count; i++)
        lines->hits[i] = line_search_find(&lines->search, i, text.data, text.size);
    lines->hits[needles->count] = lines->ascii_end;
    lines->hit_count = 0;
}

/* A line that is not ASCII counts as a hit, since it may need a warning. */
static size_t next_hit(struct lines *lines) {
    const struct line_window *window = &lines->parser.window;
    struct slice rest = line_window_rest(window);
    size_t count = lines->search.needles.count, first = window->limit;

    for (size_t i = 0; i <= count; i++) {
        if (lines->hits[i] < window->position)
            lines->hits[i] = i == count ? line_window_ascii_end(window, window->position)
                                        : window->position + line_search_find(&lines->search, i,
                                                                              rest.data, rest.size);
        first = MIN(first, lines->hits[i]);
    }
    return first;
}

/* Takes the lines around the hits, until the window ends or they prove too many. */
static void cut_hits(struct lines *lines) {
    struct parser *parser = &lines->parser;
    struct line_window *window = &parser->window;
    const char *text = window->bytes.data;

    while (lines->is_searching && parser->count < BATCH_RECORDS) {
        size_t hit = next_hit(lines), start = hit;

        if (hit < window->limit) {
            size_t end = hit + simd_line_size(text + hit, window->limit - hit);

            while (start > window->position && !simd_is_line_end(text[start - 1]))
                start--;
            parser_add(parser, value_str(text + start, end - start, VALUE_ASCII),
                       window->dropped + start + 1);
            hit = end + simd_line_end_size(text + end);
        }
        task_metrics.searched_bytes += start - window->position;
        lines->piece_end = window->position = hit;
        if (++lines->hit_count > TRIAL_HITS + hit / BYTES_PER_HIT)
            lines->unsearched = WINDOWS_UNSEARCHED;
        lines->is_searching = hit < window->limit && !lines->unsearched;
    }
}

/* Finds more line ends; there are none only at the end, or while it searches. */
static bool mark_more(struct lines *lines, struct error *error) {
    struct line_window *window = &lines->parser.window;

    lines->next_mark = lines->marks.count = 0;
    if (window->position == window->limit) {
        if (!line_window_extend(window, error))
            return false;
        lines->piece_end = 0;
        lines->ascii_end = line_window_ascii_end(&lines->parser.window, 0);
        start_search(lines);
    }

    while (!lines->is_searching && !lines->marks.count && lines->piece_end < window->limit) {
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

/* Takes VALUE_ASCII from the lines that are not. A JSON line that does not decode becomes bytes. */
static void check_encoding(struct lines *lines) {
    struct parser *parser = &lines->parser;
    const char *text = parser->window.bytes.data;

    for (size_t i = 0; lines->ascii_end < parser->window.position; i++) {
        const char *high = text + lines->ascii_end;

        while (parser->records[i].text + parser->records[i].size < high)
            i++;

        struct value *line = &parser->records[i];
        struct slice rest = {high, (size_t)(line->text + line->size - high)};

        line->flags = 0;
        bool valid = utf8_valid_size(rest) == rest.size;
        if (parser->split->options.format == SOURCE_JSON_LINES) {
            line->kind = valid ? VALUE_STR : VALUE_BYTES;
        } else {
            parser_check_nuls(parser, rest);
            if (!valid)
                parser_repair(parser, line, parser->origins[i]);
        }
        lines->ascii_end =
            line_window_ascii_end(&lines->parser.window, lines->ascii_end + rest.size);
    }
}

static bool is_blank(struct value line) {
    return strspn(line.text, " \t\v\f") >= line.size;
}

/* An array that is all of a file was more likely meant as its records than as one. */
static void check_lone_array(struct parser *parser) {
    const char *text = parser->records[0].text;

    if (text[0] == '[' && text[1 + strspn(text + 1, " ")] == '{')
        parser_warn(parser, parser->origins[0],
                    "an array of objects was read as one record; multiLine=True makes its items "
                    "the records");
}

static bool take_json_lines(struct lines *lines, struct error *error) {
    struct parser *parser = &lines->parser;
    size_t count = parser->count;

    if (!lines->begun && count == 1 && parser->split->begin == 0)
        check_lone_array(parser);
    lines->begun = true;

    /* Usually they all stay where they are. */
    size_t kept = 0;
    if (!parser->split->options.skip_bad_lines)
        while (kept < count && parser->records[kept].text[0] == '{' &&
               parser->records[kept].kind == VALUE_STR)
            kept++;

    parser->count = kept;
    for (size_t i = kept; i < count; i++) {
        struct value line = parser->records[i];

        if ((line.text[0] == '{' || !is_blank(line)) &&
            !json_record_add(parser, line, parser->origins[i], error))
            return false;
    }
    return true;
}

static bool fill(struct parser *parser, struct error *error) {
    struct lines *lines = (struct lines *)parser;
    enum source_format format = parser->split->options.format;

    while (!parser->count) {
        if (lines->next_mark == lines->marks.count && !mark_more(lines, error))
            return false;
        if (lines->is_searching) {
            cut_hits(lines);
            check_encoding(lines);
            continue;
        }
        if (!lines->marks.count)
            break;

        if (format == SOURCE_BYTE_LINES) {
            parser->count = cut_lines(lines, (struct value){.kind = VALUE_BYTES});
            continue;
        }

        parser->count = cut_lines(lines, value_str(NULL, 0, VALUE_ASCII));
        check_encoding(lines);
        if (format == SOURCE_JSON_LINES && !take_json_lines(lines, error))
            return false;
    }
    return true;
}

struct parser *lines_parser(const struct split *split, struct byte_stream *stream) {
    struct parser *parser = parser_new(sizeof(struct lines), split, stream);

    parser->fill = fill;
    return parser;
}
