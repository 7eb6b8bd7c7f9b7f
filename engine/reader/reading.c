#include "reader/reading.h"

bool reading_finish(struct reading *reading, const struct split *split, int fd,
                    struct error *error) {
    struct byte_stream *bytes =
        byte_stream_from_file(fd, split->name, split->begin, split->end, reading->hasher);

    reading->finished = byte_stream_drain(bytes, error);
    byte_stream_free(bytes);
    return reading->finished;
}
