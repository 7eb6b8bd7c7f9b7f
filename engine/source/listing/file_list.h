/* The regular files that a file, folder, glob or comma list names. */
#pragma once

#include "base/vector.h"
#include "source/listing/path.h"
#include "source/source.h"

/* The items of a comma list keep their order and repeats; each item's files are sorted. */
struct file_list {
    bool enters_folders; /* set by the caller: a folder stands for every file beneath it */
    VECTOR(struct path) files;
};

/* Adds to `watch` all that would change the answer. Release the listing on failure too. */
bool file_list_make(struct file_list *listing, const char *text, const struct source_place *place,
                    struct watchlist *watch, struct error *error);
void file_list_release(struct file_list *listing);
