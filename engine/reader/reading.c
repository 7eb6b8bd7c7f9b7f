#include "reader/reading.h"

bool reading_finish(struct reading *reading, const struct split *split, int fd,
                    struct error *error) {
    reading->finished = split_hash_bytes(split, fd, reading->hasher, error);
    return reading->finished;
}
