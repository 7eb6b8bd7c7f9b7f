/*
 * The files that a split stands for. Usually that is its own bytes, but compression is undone and
 * archives are opened, however they are nested: a.tar.gz may hold b.log.gz.
 */
#pragma once

#include "base/vector.h"
#include "reader/bytes/members.h"
#include "reader/split.h"

/* Set the first three, which it borrows, and zero the rest. */
struct unpacker {
    const struct split *split;
    int fd;
    struct hasher *hasher; /* unless NULL, it has had all of the split's bytes by the end */

    bool started;
    bool had_links; /* in an archive, where they are passed over */
    VECTOR(struct open_archive {
        struct members *members;
        unsigned layers; /* around its members */
    })
    archives;
};

/*
 * Gives the next file, or NULL at the end. Its name starts with the split's. Read it to its end,
 * and free it, before the next call.
 */
bool unpacker_next(struct unpacker *unpacker, struct byte_stream **file, struct error *error);
void unpacker_release(struct unpacker *unpacker);

/* Reads all of a split, only to see whether it can be read. */
bool unpack_check(const struct split *split, int fd, struct error *error);
