/* The files that rotation has made of one log, for a follower whose path does not name them. */
#pragma once

#include <sys/stat.h>

#include "source/listing/rotated_name.h"
#include "source/watch/watchlist.h"

struct rotated_files {
    VECTOR(struct rotated_file {
        char *path;
        struct rotated_name name;
        struct stat status;
        struct timespec born; /* or its last change, where the filesystem does not say */
    })
    all;
};

/*
 * Those in a folder, whose path ends with a slash, the newest first. One that is being compressed
 * is there in its plain form.
 */
struct rotated_files rotated_files_list(const char *folder, const char *log);
void rotated_files_release(struct rotated_files *files);

/* Appends the subfolders into which a log may be rotated, each for free() and with its slash. */
void rotated_files_list_folders(const char *folder, struct paths *folders);
