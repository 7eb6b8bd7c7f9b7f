/*
 * The cache folder, which several processes may share, and which a user may empty at any time:
 *
 *     FOLDER/               tasks' scratch files, which have no names
 *       v1/                 locked shared by each mount that has something still to write
 *         entries/          see disk_tier.h
 *         notes  notes.old  see journal.h
 */
#pragma once

#include "base/error.h"

/* Refuses a folder that someone else could have put a pickle in. */
bool cache_folder_check(const char *folder, struct error *error);

/* Makes the folder if need be, and checks it. */
bool cache_folder_make(const char *folder, struct error *error);

/* The path of this format's subfolder, for free(). */
char *cache_folder_versioned(const char *folder);

/* Makes and opens that subfolder, once other mounts have written their entries or a while is up. */
int cache_folder_join(const char *folder, struct error *error);

/* Tells mounts that join later whether there is anything to wait for. */
void cache_folder_set_dirty(int joined, bool dirty);
