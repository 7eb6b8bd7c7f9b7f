/*
 * Bytes, pulled. A split is read through a chain of byte streams: a range of its file, then perhaps
 * a decompressor, then perhaps a decoder. A byte stream owns its input and borrows the file's name.
 */
#pragma once

#include "base/digest.h"
#include "base/error.h"

enum {
    BYTE_STREAM_BLOCK =
        128 << 10 /* what to ask for at once: few calls, yet it stays in the L2 cache */
};

/* The code of an error in compressed data. A reader may skip such a file, or else gives EIO. */
#define EDAMAGED EBADMSG

struct byte_stream {
    bool (*read)(struct byte_stream *stream, char *data, size_t size, size_t *got,
                 struct error *error);
    void (*free)(struct byte_stream *stream);
    const char *name;
    uint64_t given; /* bytes so far */
    bool truncated; /* a decompressor has failed because its input ended too soon */
};

/* Appends `size` bytes to `out`, or fewer at the end. */
bool byte_stream_append(struct byte_stream *stream, struct buffer *out, size_t size,
                        struct error *error);
bool byte_stream_drain(struct byte_stream *stream, struct error *error);
void byte_stream_free(struct byte_stream *stream); /* accepts NULL */

/* Bytes `begin` to `end` of a file, which are added to `hasher` unless that is NULL. */
struct byte_stream *byte_stream_from_file(int fd, const char *name, uint64_t begin, uint64_t end,
                                          struct hasher *hasher);

/*
 * The same bytes of a file that may be truncated and written anew meanwhile. It fails with ESTALE
 * before it gives any that were read while the file lacked `head`, which it borrows, at `offset`.
 */
struct byte_stream *byte_stream_guard(struct byte_stream *input, int fd, struct slice head,
                                      uint64_t offset);

/* The same bytes, of which `head` shows the first `size` until the stream is freed. */
struct byte_stream *byte_stream_peek(struct byte_stream *input, size_t size, struct slice *head,
                                     struct error *error);

/* Reads bytes that the file is known to have had, so their absence is ESTALE. */
bool byte_stream_read_exactly(int fd, const char *name, char *data, size_t size, uint64_t offset,
                              struct error *error);

/* Fails with ESTALE, saying what `happened` to the file. */
bool byte_stream_stale(const char *name, const char *happened, struct error *error);
