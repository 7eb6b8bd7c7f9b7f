/*
 * The files that followers keep open, so that they can be finished wherever they are moved, and
 * after they are removed. Each is known by the device and inode in a status. Thread-safe.
 */
#pragma once

#include <pthread.h>
#include <sys/stat.h>

#include "base/map.h"

struct held_files {
    pthread_mutex_t lock;
    struct map by_inode;
};

void held_files_init(struct held_files *files);
void held_files_release(struct held_files *files);

/* Takes the descriptor, or with -1 holds the file once more. False if it is not held after all. */
bool held_files_add(struct held_files *files, const struct stat *status, int fd);
void held_files_drop(struct held_files *files, const struct stat *status);

/* A new descriptor, or -1 if the file is not held. */
int held_files_open(struct held_files *files, const struct stat *status);
