#include "reader/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "reader/error_location.h"
#include "reader/parquet/parquet_records.h"
#include "reader/split_location.h"
#include "reader/text/text_records.h"

struct reader {
    struct split split; /* narrowed to the range in hand */
    uint64_t begin, end;
    uint64_t read; /* by the earlier ranges */
    int fd;
    struct reading reading;
};

struct reader *reader_new(struct message *message, struct error *error) {
    struct reader *reader = NEW(struct reader);
    struct wire in = message_fields(message);

    reader->fd = message->fd_count ? message->fds[--message->fd_count] : -1;
    reader->reading.hasher = hasher_new();
    split_take(&reader->split, &in);
    reader->begin = reader->split.begin;
    reader->end = reader->split.end;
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
    hasher_free(reader->reading.hasher);
    buffer_release(&reader->reading.diagnostics);
    free(reader);
}

void reader_locate_error(struct reader *reader, struct error *error) {
    const struct split *split = &reader->split;

    if (!error->origin)
        return;

    if (split->options.format == SOURCE_FIXED)
        error_append(error, "\n  in %s, at byte %" PRIu64, split->name,
                     split->begin + error->origin - 1);
    else if (split->options.format == SOURCE_PARQUET)
        error_append(error, "\n  in %s, row %" PRIu64, split->name,
                     split->groups.first_row + error->origin);
    else
        split_location_append(split, reader->fd, error);
    error->origin = 0;
}

struct stream *reader_stream(struct reader *reader) {
    if (reader->split.options.format == SOURCE_PARQUET)
        return parquet_records_stream(&reader->split, reader->fd, &reader->reading);
    return text_records_stream(&reader->split, reader->fd, &reader->reading);
}

void reader_narrow(struct reader *reader, uint64_t begin, uint64_t end) {
    if (reader->reading.finished)
        reader->read += reader->split.end - reader->split.begin;
    reader->split.begin = begin;
    reader->split.end = end;
    reader->reading.finished = false;
    reader->reading.diagnostics.size = 0;
}

uint64_t reader_begin(const struct reader *reader) {
    return reader->begin;
}

uint64_t reader_count_lines(const struct reader *reader, uint64_t begin, uint64_t end) {
    return error_location_count_lines(
        byte_stream_from_file(reader->fd, reader->split.name, begin, end, NULL));
}

struct slice reader_diagnostics(const struct reader *reader) {
    return buffer_slice(&reader->reading.diagnostics);
}

struct digest reader_digest(const struct reader *reader) {
    struct split whole = reader->split;

    if (!reader->reading.finished ||
        reader->read + (whole.end - whole.begin) != reader->end - reader->begin)
        return (struct digest){0};
    whole.begin = reader->begin;
    return split_key(&whole, hasher_digest(reader->reading.hasher));
}
