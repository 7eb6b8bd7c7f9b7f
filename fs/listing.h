/* A folder's entries, taken when it is opened and kept in the form that READDIR returns. */
#pragma once

#include <dirent.h>

#include "node.h"

/* Replaces the handle's text with a fresh listing. An entry's offset is its place in that text. */
int listing_take(struct request *request, struct handle *handle);

/* Leaves out a name that is too long for a folder entry. */
void listing_add(struct listing *listing, const char *name, mode_t mode);
void listing_add_real(struct listing *listing, const struct dirent *real);

/*
 * `ls -l` examines each entry while it has the folder open, and asking the engine afresh for each
 * would take quadratic time. So a folder's type may leave what it learnt in the memo, which is
 * NULL after a rewind, and answer the thread that opened the folder from there.
 */
struct handle *listing_memo(const struct listing *listing);

/* The memo of this caller's listing, for nodes_close_handle(); NULL if there is none. */
struct handle *listing_recall(const struct request *request, struct node *folder);

/* Calls `visit` for each entry of a real folder except . and .., and returns 0 or an errno. */
int listing_scan(const char *path, void (*visit)(void *context, const struct dirent *real),
                 void *context);
