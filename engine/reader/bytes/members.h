/* The files in a tar, zip or 7z archive, in its own order, with libarchive. */
#pragma once

#include "reader/bytes/byte_stream.h"
#include "reader/bytes/compression.h"

struct members;

/*
 * Takes the byte stream. If that is the first `size` bytes of `fd`, which is otherwise -1, the
 * archive's own directory is used where it has one.
 */
struct members *members_new(struct byte_stream *input, enum compression format, int fd,
                            uint64_t size);
void members_free(struct members *members);

/*
 * Gives the next file, named ARCHIVE/MEMBER, or NULL once all of the input has been read. Free it
 * before the next call. Folders, links, hidden files and what archivers add are passed over.
 */
bool members_next(struct members *members, struct byte_stream **file, struct error *error);

const char *members_name(const struct members *members); /* the archive's */

/* Whether a link has been passed over. */
bool members_had_links(const struct members *members);

/* Whether the latest file shows that the archive is really a document, such as a workbook. */
bool members_are_document(const struct members *members);
