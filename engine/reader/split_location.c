#include "reader/split_location.h"

#include <inttypes.h>

#include "base/file.h"
#include "reader/bytes/decoder.h"
#include "reader/bytes/unpack.h"
#include "reader/error_location.h"

void split_location_find(struct split_location *location, const struct split *split, int fd,
                         uint64_t origin) {
    struct unpacker unpacker = {.split = split, .fd = fd};
    struct byte_stream *file;
    struct error ignored;

    *location = (struct split_location){0};
    for (uint64_t offset = origin - 1; unpacker_next(&unpacker, &file, &ignored) && file;) {
        file = decoder_stream_for(file, &split->options);
        location->member.size = location->text.size = 0;
        buffer_format(&location->member, "%s", file->name + strlen(split->name));
        location->line = error_location_find(file, offset, &location->text);

        uint64_t span = split_location_span(file->given);
        byte_stream_free(file);
        if (!location->line || offset < span)
            break;
        offset -= span;
    }
    unpacker_release(&unpacker);
}

void split_location_release(struct split_location *location) {
    buffer_release(&location->member);
    buffer_release(&location->text);
}

/* Only the last split of a file can end inside a line. */
static bool is_unfinished(const struct split *split, int fd, uint64_t line) {
    char last;

    return !split->compression && format_can_be_live(&split->options) && !split->options.live &&
           file_read_at(fd, &last, 1, split->end - 1) == 1 &&
           !format_may_end_record(&split->options, last) &&
           line > error_location_count_lines(split_open(split, fd, NULL));
}

void split_location_append(const struct split *split, int fd, struct error *error) {
    struct split_location location;
    struct buffer name = {0};

    split_location_find(&location, split, fd, error->origin);
    if (is_unfinished(split, fd, location.line))
        error_append(error, ADVICE_ON_LIVE);
    buffer_append_escaped(&name, slice_of(split->name));
    buffer_append_escaped(&name, buffer_slice(&location.member));
    error_append(error, "\n  in %s", buffer_string(&name));

    if (location.line && !format_is_whole(&split->options)) {
        uint64_t before = error_location_count_lines(
            byte_stream_from_file(fd, split->name, 0, split->begin, NULL));

        error_append(error, ", line %" PRIu64 ": %s", split->lines_before + before + location.line,
                     buffer_string(&location.text));
    }
    buffer_release(&name);
    split_location_release(&location);
}
