#include "reader/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "reader/csv.h"
#include "reader/decoder.h"
#include "reader/decompress.h"
#include "reader/diagnostic.h"
#include "reader/error_location.h"
#include "reader/gzip.h"
#include "reader/lines.h"
#include "reader/whole_file.h"

struct reader {
    struct split split;
    int fd;
    struct hasher *hasher;
    bool finished;
    struct buffer diagnostics;
};

struct records {
    struct stream stream;
    struct reader *reader;
    struct parser *parser;
    const struct byte_stream *bytes; /* decompressed and not yet decoded: what input_bytes counts */
    bool warned;
    struct error *failure; /* held back while the records before it are given */
};

static struct parser *(*const parsers[SOURCE_FORMATS])(const struct split *,
                                                       struct byte_stream *) = {
    [SOURCE_LINES] = lines_parser,
    [SOURCE_BYTE_LINES] = lines_parser,
    [SOURCE_CSV] = csv_parser,
    [SOURCE_JSON_LINES] = lines_parser,
    [SOURCE_WHOLE_TEXT] = whole_file_parser,
    [SOURCE_WHOLE_BYTES] = whole_file_parser,
    [SOURCE_FIXED] = whole_fixed_parser,
};

struct reader *reader_new(struct message *message, struct error *error) {
    struct reader *reader = NEW(struct reader);
    struct wire in = message_fields(message);

    reader->fd = message->fd_count ? message->fds[--message->fd_count] : -1;
    reader->hasher = hasher_new();
    split_take(&reader->split, &in);
    if (!in.failed && reader->fd >= 0)
        return reader;

    reader_free(reader);
    error_format(error, EIO, "the description of an input's split is malformed");
    return NULL;
}

void reader_free(struct reader *reader) {
    if (!reader)
        return;

    split_release(&reader->split);
    file_close(&reader->fd);
    hasher_free(reader->hasher);
    buffer_release(&reader->diagnostics);
    free(reader);
}

static struct byte_stream *open_bytes(const struct reader *reader, struct hasher *hasher) {
    const struct split *split = &reader->split;
    struct byte_stream *stream =
        byte_stream_from_file(reader->fd, split->name, split->begin, split->end, hasher);

    if (split->compression == COMPRESSION_NONE)
        return stream;
    return split->compression == COMPRESSION_GZIP ? gzip_stream(stream)
                                                  : decompress_stream(stream, split->compression);
}

static struct byte_stream *decode(const struct reader *reader, struct byte_stream *bytes) {
    const struct source_options *options = &reader->split.options;

    return format_needs_decoder(options) ? decoder_stream(bytes, options->encoding) : bytes;
}

static void locate(const struct reader *reader, struct error *error) {
    const struct split *split = &reader->split;
    struct byte_stream *before =
        byte_stream_from_file(reader->fd, split->name, 0, split->begin, NULL);

    error_location_append(decode(reader, open_bytes(reader, NULL)), error->origin - 1,
                          error_location_count_lines(before), error);
}

void reader_locate_error(struct reader *reader, struct error *error) {
    const struct split *split = &reader->split;

    if (!error->origin)
        return;

    if (format_is_whole(&split->options))
        error_append(error, "\n  in %s", split->name);
    else if (split->options.format == SOURCE_FIXED)
        error_append(error, "\n  in %s, at byte %" PRIu64, split->name,
                     split->begin + error->origin - 1);
    else
        locate(reader, error);
    error->origin = 0;
}

static void warn_of_repairs(struct records *records) {
    struct reader *reader = records->reader;
    struct buffer text = {0};
    struct error reason;

    parser_explain_encoding(records->parser, &reason);
    error_append(&reason, ". They were read as U+FFFD");

    uint64_t line = error_location_find(decode(reader, open_bytes(reader, NULL)),
                                        records->parser->repaired - 1, &text);
    diagnostic_put(&(struct diagnostic){DIAGNOSTIC_WARNING, line, slice_of(reason.message),
                                        buffer_slice(&text)},
                   &reader->diagnostics);
    records->warned = true;
    buffer_release(&text);
}

static bool next(struct stream *stream, struct batch *batch, struct error *error) {
    struct records *records = CONTAINER_OF(stream, struct records, stream);
    struct parser *parser = records->parser;
    uint64_t bytes_before = records->bytes->given;

    parser->count = 0;
    arena_reset(&parser->arena);
    if (!records->failure && !parser->fill(parser, error)) {
        records->failure = NEW(struct error);
        *records->failure = *error;
    }

    task_metrics.input_bytes += records->bytes->given - bytes_before;
    if (parser->repaired && !records->warned)
        warn_of_repairs(records);

    if (records->failure && !parser->count) {
        *error = *records->failure;
        reader_locate_error(records->reader, error);
        return false;
    }

    records->reader->finished = !parser->count;
    *batch = (struct batch){parser->records, parser->count, parser->origins};
    return true;
}

static void free_records(struct stream *stream) {
    struct records *records = CONTAINER_OF(stream, struct records, stream);

    parser_free(records->parser);
    free(records->failure);
    free(records);
}

struct stream *reader_stream(struct reader *reader) {
    struct records *records = NEW(struct records);
    struct byte_stream *bytes = open_bytes(reader, reader->hasher);

    records->stream = (struct stream){next, free_records};
    records->reader = reader;
    records->bytes = bytes;
    records->parser = parsers[reader->split.options.format](&reader->split, decode(reader, bytes));
    return &records->stream;
}

struct slice reader_diagnostics(const struct reader *reader) {
    return buffer_slice(&reader->diagnostics);
}

struct digest reader_digest(const struct reader *reader) {
    return reader->finished ? split_key(&reader->split, hasher_digest(reader->hasher))
                            : (struct digest){0};
}
