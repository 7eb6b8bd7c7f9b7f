/*
 * The files and folders that a result was made from, and whether they still are as they were.
 * Paths are absolute, links are followed, and absence is a state like any other. Thread-safe.
 */
#pragma once

#include "base/vector.h"
#include "source/watch/sighting.h"

struct watchlist;

struct watchlist *watchlist_new(void);
void watchlist_free(struct watchlist *list);

/* An input, which is too large to hash here: any change of status counts. NULL means absent. */
void watchlist_add_status(struct watchlist *list, const char *path, const struct stat *status);

/*
 * A write in the clock tick of the last one leaves a file's status unchanged. This waits until the
 * tick of every status added is over, usually not at all, so that what is read afterwards either
 * belongs to that status or changes it.
 */
void watchlist_settle(struct watchlist *list);

/* A side file, module or folder, as it is now: only a change of its bytes or names counts. */
void watchlist_add_content(struct watchlist *list, const char *path);

/* The same for a file that the caller has just read. */
void watchlist_add_bytes(struct watchlist *list, const char *path, struct slice content);

/*
 * Something that may be read many times. Once it has been read in two states, it matches none.
 * Appends what this changed in the list to `news`, for watchlist_apply() to repeat in another.
 */
void watchlist_add_reading(struct watchlist *list, enum stamp_kind kind, const char *path,
                           struct buffer *news);

/* Takes a reading back, unless it found the path absent. */
void watchlist_withdraw(struct watchlist *list, enum stamp_kind kind, const char *path,
                        struct buffer *news);

/* Also takes an encoded list. What the two saw otherwise then matches no state. */
void watchlist_apply(struct watchlist *list, struct slice news);

/* Whether nothing has changed. Costs a stat per path unless a status moved or was too recent. */
bool watchlist_current(struct watchlist *list);

/* The same, but goes on to take the present state of everything as the one that was seen. */
bool watchlist_catch_up(struct watchlist *list);

size_t watchlist_count(struct watchlist *list);

/* The latest change to anything listed, as of the last look. */
struct timespec watchlist_newest(struct watchlist *list);

/* The same, of the files beneath a folder whose content counts; by clock_wall(), or 0. */
int64_t watchlist_newest_in(struct watchlist *list, const char *folder);

struct paths {
    VECTOR(char *) all;
};

/* Append its paths, or only those whose content counts, each for free(). */
void watchlist_list_paths(struct watchlist *list, struct paths *paths);
void watchlist_list_contents(struct watchlist *list, struct paths *paths);

/* A reading of something that cannot be watched. sched/untracked.h says how long it holds. */
struct untracked {
    enum stamp_kind kind;
    const char *text;
    int64_t time; /* of two with one text, a list keeps the earlier */
};

struct untracked_list {
    VECTOR(struct untracked) all;
};

void watchlist_add_untracked(struct watchlist *list, const struct untracked *entry);

/* Each appends copies. The second also withdraws them from the list. */
void watchlist_list_untracked(struct watchlist *list, struct untracked_list *entries);
void watchlist_take_untracked(struct watchlist *list, struct untracked_list *entries);
void watchlist_decode_untracked(struct slice encoded, struct untracked_list *entries);
void untracked_list_release(struct untracked_list *entries);

/* An empty list encodes as no bytes. */
void watchlist_encode(struct watchlist *list, struct buffer *out);

/*
 * Adds an encoded list. Returns false, and adds nothing, if it is malformed, if it saw some path
 * otherwise than `list` did, or with `verify` if a path new to `list` has changed since.
 *
 * Without `verify`, only inputs and STAMP_CONTENT have to agree. Any other difference, such as in
 * the status of a growing log, leaves the list outdated but fails nobody.
 */
bool watchlist_merge(struct watchlist *list, struct slice encoded, bool verify);

/* For a result that has been waited for: it verifies, but only what has to agree. */
bool watchlist_join(struct watchlist *list, struct slice encoded);
