/*
 * One thing that an observed process does, as the kernel reports it or as the process itself does.
 * rddfs/observe/observed.py has the same numbers.
 *
 * A process reports in a message whose type is the kind, with the fields: thread id; for each
 * access of that kind, flags and text. Those before ACCESS_PAUSE are answered, once recorded, by an
 * empty message.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum access_kind {
    /* The text is an absolute path. */
    ACCESS_OPEN, /* with open()'s flags */
    ACCESS_LIST,
    ACCESS_STAT,
    ACCESS_LSTAT,
    ACCESS_TEST, /* as by access() or chdir() */
    ACCESS_READLINK,
    ACCESS_EXECUTE,
    ACCESS_MKDIR, /* with the mode */
    ACCESS_REMOVE,
    ACCESS_RENAME,  /* with renameat2()'s flags */
    ACCESS_LINK,    /* a hard link to it */
    ACCESS_SPACE,   /* as by statfs() */
    ACCESS_REQUIRE, /* the result depends on this content, wherever it lies */

    ACCESS_VARIABLE,  /* the text is its name, or WHOLE_ENVIRONMENT */
    ACCESS_UNTRACKED, /* the text says what is read that cannot be watched */
    ACCESS_VARYING,   /* the same, for what is taken to last unless the script calls sc.expire() */
    ACCESS_CHILD,     /* with a pipe as the descriptor, for tracer_follow_child() */

    /* The rest say how to take those. */
    ACCESS_PAUSE, /* this thread's doings are rddfs's own, until the next */
    ACCESS_RESUME,
    ACCESS_PLACE,   /* the flags, an enum place, hold for this path and all that is beneath it */
    ACCESS_FILTERED /* with the listener as a descriptor, and whether that took no_new_privs; or
                       without, and with the errno */
};

enum place {
    PLACE_OTHER,     /* watched */
    PLACE_SOURCE,    /* watched: the user's own folders */
    PLACE_TEMPORARY, /* watched, but for the private folders that the process makes in it */
    PLACE_INSTALLED, /* watched, by statuses alone */
    PLACE_PRIVATE,   /* not watched, unless a link leads out of it */
    PLACE_IGNORED
};

struct access {
    enum access_kind kind;
    pid_t thread;
    uint64_t flags;
    const char *text;
    const char *target; /* of ACCESS_RENAME and ACCESS_LINK */
};
