/*
 * A file that, on the user's word, is only appended to and rotated. It is known by its text, which
 * is what it holds once decompressed:
 *
 *     | NULs left by copytruncate | head ...                     ... tail |
 *                                 ^ padding                               ^ size
 *
 * A text that has the same head, and the same tail at the same place, is taken to go on from this
 * one. That is how an append is recognised without reading the rest, and how the text is found
 * again after it has been renamed, copied or compressed.
 *
 * A follower reads files in the same way without that word. Such a file is not *trusted*: all of it
 * is hashed whenever it has changed, and it goes on from a text only if it has every byte of it.
 */
#pragma once

#include "reader/bytes/compression.h"
#include "source/listing/path.h"
#include "source/live/live_store.h"

enum {
    LIVE_SAMPLE = 1 << 10 /* bytes in a head or a tail */
};

struct live_text {
    /* Kept for as long as one inode only grows, so it names the bytes at each offset. */
    struct digest stream;
    uint64_t padding, size;
    struct digest tail;
    struct digest whole; /* of a text that is not trusted; otherwise zero */
    uint64_t head_size;
    char head[LIVE_SAMPLE];
};

/* Constant once it is measured. */
struct live_file {
    struct live_store *store;
    char *path, *name; /* without links; for messages */
    struct stat status;
    enum compression compression;
    struct live_text text;
    bool is_trusted, is_streamed;
    bool measured;   /* until then, only the padding and the head of a compressed text are known */
    bool unfinished; /* its compressor is still writing it */
    bool is_foreign; /* it is an archive, or damaged, and must be read as if it were not live */
    bool rotated;    /* it is an earlier part of a log, so no record will go on in it */
};

/* Reads little of one that is trusted. A file that has just gone or shrunk is ESTALE. */
struct live_file *live_file_new(struct live_store *store, const char *path, const char *name,
                                bool is_trusted, struct error *error);

/* A file that is held (held_files.h), under the path that it has now, or had last. Or NULL. */
struct live_file *live_file_new_held(struct live_store *store, const struct stat *status);
struct live_file *live_file_copy(const struct live_file *file);
void live_file_free(struct live_file *file); /* accepts NULL */

/* Decompresses a file that was never met. */
bool live_file_measure(struct live_file *file, struct error *error);

/* Whether it was changed so lately that a compressor may be at work on it. */
bool live_file_is_recent(const struct live_file *file);

/* A descriptor of plain bytes that start with the text, wherever that is now: in its folder, in a
 * subfolder of that, or held. */
int live_file_open(const struct live_file *file, struct error *error);

/* Fills an empty buffer with `size` bytes from after the padding, and decompresses no more. */
bool live_file_read_start(const struct live_file *file, size_t size, struct buffer *bytes,
                          struct error *error);

/* Whether what was just read from that descriptor was the text, and not what came after it. */
bool live_file_check(const struct live_file *file, int fd, struct error *error);

/* Whether the file's text is this one, or goes on from it. */
bool live_file_continues(const struct live_file *file, const struct live_text *text);

static inline struct slice live_text_head(const struct live_text *text) {
    return (struct slice){text->head, text->head_size};
}

/* Whether their heads agree, as far as both go. */
bool live_texts_start_alike(const struct live_text *a, const struct live_text *b);
