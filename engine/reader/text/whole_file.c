/* These use their window only for its byte stream and its buffer. */
#include "reader/text/whole_file.h"

#include "reader/text/utf8_repair.h"

static bool read_all(struct parser *parser, struct error *error) {
    const struct split *split = parser->split;
    struct buffer *bytes = &parser->window.bytes;
    bool too_long = split->end > RECORD_MOST_BYTES && !split->compression;

    for (size_t wanted = 0; !too_long && bytes->size == wanted;) {
        wanted += BYTE_STREAM_BLOCK;
        if (!byte_stream_append(parser->window.stream, bytes, BYTE_STREAM_BLOCK, error))
            return false;
        too_long = bytes->size > RECORD_MOST_BYTES;
    }

    if (too_long)
        return error_set(error, EIO,
                         "%s is longer than the limit of %d MiB for one record; read it in pieces, "
                         "with sc.textFile or sc.binaryRecords",
                         split->name, RECORD_MOST_MIB);
    return true;
}

static struct value path_value(struct parser *parser) {
    struct buffer url = {0};

    buffer_format(&url, "file:%s", parser->split->options.path);
    struct slice text = utf8_repair(buffer_slice(&url), &parser->arena);
    buffer_release(&url);
    return value_str(text.data, text.size, 0);
}

static bool fill_file(struct parser *parser, struct error *error) {
    if (parser->window.ended)
        return true;

    parser->window.ended = true;
    if (!read_all(parser, error))
        return false;

    struct slice bytes = buffer_slice(&parser->window.bytes);
    struct value contents = value_bytes(bytes);
    if (parser->split->options.format == SOURCE_WHOLE_TEXT) {
        size_t valid = utf8_valid_size(bytes);

        contents.kind = VALUE_STR;
        if (valid < bytes.size)
            parser_repair(parser, &contents, line_window_origin(&parser->window) + valid);
    }

    parser_add(parser, value_pair(path_value(parser), contents, &parser->arena),
               line_window_origin(&parser->window));
    return true;
}

static bool fill_fixed(struct parser *parser, struct error *error) {
    struct line_window *window = &parser->window;
    size_t size = parser->split->options.record_size;

    if (window->position == window->bytes.size) {
        window->dropped += window->position;
        window->position = window->bytes.size = 0;
        if (!byte_stream_append(window->stream, &window->bytes,
                                MAX(BYTE_STREAM_BLOCK / size, 1) * size, error))
            return false;
    }

    for (; parser->count < BATCH_RECORDS && window->bytes.size - window->position >= size;
         window->position += size)
        parser_add(parser, value_bytes((struct slice){window->bytes.data + window->position, size}),
                   line_window_origin(window));
    return true;
}

struct parser *whole_file_parser(const struct split *split, struct byte_stream *stream) {
    struct parser *parser = parser_new(sizeof *parser, split, stream);

    parser->fill = fill_file;
    return parser;
}

struct parser *whole_fixed_parser(const struct split *split, struct byte_stream *stream) {
    struct parser *parser = parser_new(sizeof *parser, split, stream);

    parser->fill = fill_fixed;
    return parser;
}
