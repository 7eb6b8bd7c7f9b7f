/*
 * The live files that a path names, at one moment between two steps of a rotation, and with each
 * text once. For a while a rotation leaves a log beside its copy or its compressed form, whole or
 * half written; those are left out.
 */
#pragma once

#include "source/listing/file_list.h"
#include "source/live/live_file.h"

struct live_list {
    struct file_list listing;
    struct live_file **files; /* for each listed file: measured, or NULL if it is left out */
};

/* Whether --live names a file, given its absolute path. */
bool place_declares_live(const struct source_place *place, const char *path);

/*
 * Unless all are live, only those are that the place declares so, and their rotated files. Adds to
 * `watch` all that would change the answer. Release the list on failure too.
 */
bool live_list_make(struct live_list *list, const char *text, const struct source_place *place,
                    bool all_are_live, struct watchlist *watch, struct error *error);
void live_list_release(struct live_list *list);
