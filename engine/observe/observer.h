/*
 * A thread that follows what one driver or worker reads, with its threads and children.
 *
 * Over a socket of its own, the process is first told whether to install the filter. It sends back
 * the listener, and then whatever the kernel cannot tell (see access.h). Without a filter that is
 * everything, as far as Python knows of it. rddfs/observe/observed.py is the other end.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "source/watch/watchlist.h"

enum observer_notice {
    OBSERVER_UNFILTERED, /* the text says why the kernel does not report */
    OBSERVER_PRIVILEGED, /* it names a set-uid program, which the filter would keep from its rights.
                            The process is killed, to be run again without one */
    OBSERVER_NOTICES
};

/* Neither `watch` nor `notify` is used once observer_free() has returned. */
struct observer_client {
    struct watchlist *watch; /* gets each reading before it is made; may be NULL */
    const char *ignored;     /* a folder that the observer must not enter, or NULL */
    bool may_filter;
    void (*notify)(void *context, enum observer_notice notice, const char *text); /* or NULL */
    void *context;
};

struct observer;

/* `theirs` is the socket to hand to the process, a descendant of ours, and to close. */
struct observer *observer_new(pid_t pid, struct observer_client client, int *theirs,
                              struct error *error);

/* Call it while the pid is still taken. It does not wait for a stalled filesystem. */
void observer_free(struct observer *observer);

/* Reports to another client from now on. False if it has anything that the new one would miss. */
bool observer_change_client(struct observer *observer, struct observer_client client);

/* Appends the watchlist of all that has been read so far. */
void observer_encode(struct observer *observer, struct buffer *out);

/* Appends only what could not be watched. */
void observer_list_untracked(struct observer *observer, struct untracked_list *entries);

/* Whether the process made this file, or emptied it and wrote it anew. */
bool observer_saw_written(struct observer *observer, const char *path);

/* Whether it has killed the process, after OBSERVER_PRIVILEGED. */
bool observer_has_killed(const struct observer *observer);
