/* One look at a path or a variable, boiled down to a digest that changes when it does. */
#pragma once

#include <sys/stat.h>

#include "base/clock.h"
#include "base/digest.h"

/* The longest that the clock which dates files stands still. */
#define KERNEL_TICK (10 * MILLISECOND)

/* As the name of a variable, all of them. */
#define WHOLE_ENVIRONMENT "="

/* What counts as a change. The numbers are stored in the cache. */
enum stamp_kind {
    STAMP_STATUS,         /* an input: whatever shows that its bytes may have moved */
    STAMP_CONTENT,        /* a file's bytes, or a folder's names */
    STAMP_SHARED_CONTENT, /* the same, of something that programs write to as they go */
    STAMP_METADATA,       /* what stat() tells, but for the device and the time of access */
    STAMP_PRESENCE,       /* the type, mode and owner; of a folder, also which one it is */
    STAMP_LINK,           /* where a symbolic link points, or that it is none */
    STAMP_VARIABLE,       /* the path is a name in this process's environment */
    STAMP_UNTRACKED, /* the path says what was read that cannot be watched, such as the clock */
    STAMP_VARYING,   /* the same, of what is meant to last, such as random numbers */
    STAMP_KINDS
};

/* For these two there is nothing to look at, and the state only holds a time. */
static inline bool stamp_is_untracked(enum stamp_kind kind) {
    return kind == STAMP_UNTRACKED || kind == STAMP_VARYING;
}

struct sighting {
    struct digest state;
    struct digest proof; /* a status that implies this content, or zero */
    int64_t changed;     /* nanoseconds since 1970, or 0 where there is no such time */
};

/* How it is now. `before` may spare the hashing. */
struct sighting sighting_take(enum stamp_kind kind, const char *path, struct sighting before);

/* For STAMP_STATUS, where NULL means absent, and for STAMP_CONTENT. */
struct sighting sighting_of_status(const struct stat *status);
struct sighting sighting_of_bytes(const char *path, struct slice content);

/* For what is untracked: when it was read, by clock_wall(). */
struct sighting sighting_at(int64_t time);
int64_t sighting_time(struct sighting seen);

bool sighting_is_absent(struct sighting seen);

/* The clock that dates files, how finely it dated this one, and from when a write must show. */
int64_t sighting_clock(void);
int64_t sighting_granule(const struct stat *status);
int64_t sighting_settling_time(const struct stat *status);
