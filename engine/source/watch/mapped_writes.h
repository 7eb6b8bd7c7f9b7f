/*
 * A write through a shared mapping need not move a file's times. But the kernel does say when the
 * writer lets go of the file, so this counts the closes that have left a file's status as it was.
 * Whoever takes a status for proof of a file's bytes adds that count to it.
 *
 * There is one count for the whole process, since those who look at files share nothing else.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

/* Until this is called, and where inotify is refused, every count is 0. */
void mapped_writes_enable(void);

/* Starts counting for a file that has just been seen in this status. */
void mapped_writes_watch(const char *path, const struct stat *status);

uint64_t mapped_writes_count(const struct stat *status);
