#include "reader/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "reader/parquet/parquet_records.h"
#include "reader/split_location.h"
#include "reader/text/text_records.h"

struct reader {
    struct split split;
    int fd;
    struct reading reading;
};

struct reader *reader_new(struct message *message, struct error *error) {
    struct reader *reader = NEW(struct reader);
    struct wire in = message_fields(message);

    reader->fd = message->fd_count ? message->fds[--message->fd_count] : -1;
    split_take(&reader->split, &in);
    reader->reading.hasher = split_hasher(&reader->split);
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

struct slice reader_diagnostics(const struct reader *reader) {
    return buffer_slice(&reader->reading.diagnostics);
}

struct digest reader_digest(const struct reader *reader) {
    return reader->reading.finished
               ? split_key(&reader->split, hasher_digest(reader->reading.hasher))
               : (struct digest){0};
}
