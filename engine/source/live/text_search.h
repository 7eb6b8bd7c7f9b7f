/*
 * Finds the texts that a follower has been reading, in a new version of their source or wherever
 * else they have gone, along with the files that have come and gone since it last looked.
 */
#pragma once

#include "source/live/read_position.h"
#include "source/source.h"

/* A file to read from. */
struct found_file {
    const struct live_file *file;
    const struct input *input;            /* NULL if the source does not have it */
    struct live_file *own;                /* the file, in that case */
    const struct read_position *position; /* NULL for a new text */
};

struct text_search {
    /* Set by the caller. */
    struct live_store *store;
    const struct position_list *positions;
    int64_t since; /* by the clock of files: when the positions were taken */
    char **olddir; /* for free(): the other folder into which logs were last seen to be rotated */

    VECTOR(struct found_file) files;
    const struct live_file **found; /* for each position, the file that has its text, or NULL */
};

/* ESTALE if a rotation has overtaken the source. Release the search in either case. */
bool text_search_run(struct text_search *search, const struct source *source, struct error *error);
void text_search_release(struct text_search *search);

/* Whether a position's text is now in a file that rotation has made. */
bool text_search_was_rotated(const struct text_search *search, size_t position);
