/* The regular files that a file, folder, glob or comma list names. */
#pragma once

#include "base/vector.h"
#include "source/listing/path.h"
#include "source/source.h"

/* The items of a comma list keep their order and repeats; see file_order.h for each item's. */
struct file_list {
    bool enters_folders; /* set by the caller: a folder stands for every file beneath it */
    VECTOR(struct path) files;
    struct paths dangling; /* the names of links that were left out */
};

/*
 * Adds to `watch` all that would change the answer. An item that is not there is ENOENT. Release
 * the listing on failure too.
 */
bool file_list_make(struct file_list *listing, const char *text, const struct source_place *place,
                    struct watchlist *watch, struct error *error);
void file_list_release(struct file_list *listing);
