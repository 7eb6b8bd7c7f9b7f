/* Which kind of place a path is in: that of the deepest folder above it that has been given one. */
#pragma once

#include "base/map.h"
#include "observe/access.h"

/* Zeroed, everything is PLACE_OTHER. */
struct places {
    struct map folders;
};

/* Gives the system's folders their kinds. */
void places_init(struct places *places);
void places_release(struct places *places);
void places_set(struct places *places, const char *path, enum place place);

struct location {
    enum place place;
    size_t root; /* the length of that folder's path */
};

struct location places_find(const struct places *places, const char *path);

/* Whether it came with the system or with an installed package, and so is not the user's work. */
bool places_is_system_file(const char *path);

/*
 * Whether a file in /proc or /sys says how the machine is doing, which changes all the time.
 * Python's libraries read some of these to suit themselves to it, so those count only for another
 * program.
 */
bool places_is_gauge(const char *path, bool by_program);

/*
 * Writes an absolute path without "." and repeated or final slashes. ".." stays, since what it
 * means after a link is for the kernel to say.
 */
const char *places_tidy(const char *path, struct buffer *out);
