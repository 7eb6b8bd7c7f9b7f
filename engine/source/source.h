/*
 * The daemon's side of input: a snapshot of the files that a path names, cut into splits.
 *
 * A source keeps its version. Later appends are invisible to it, a file renamed within its folder
 * is found again, as is a live one that has been copied or compressed, and bytes that were
 * overwritten or are gone give ESTALE. Thread-safe, and it holds no descriptors.
 */
#pragma once

#include "base/channel.h"
#include "reader/source_options.h"
#include "source/splits/compressed_text.h"
#include "source/watch/watchlist.h"

struct source_place {
    const char *folder;        /* where relative paths start; absolute */
    const char *const *hidden; /* absolute folders never to enter or even stat; ends with NULL */

    /* NULL, or where the states of inputs are kept, and which files the script has itself written.
     */
    struct input_states *states;
    bool (*is_own)(void *context, const char *path);
    void *context;

    /* Without a store no input is live. Besides the options, these say which are. */
    struct live_store *live;
    char *const *live_globs;
    size_t live_glob_count;
    bool all_are_live;
    bool checks_old_bytes; /* of live files that the user has not declared so */
    bool is_streamed;      /* by a follower, for which a missing file is one that is yet to come */

    bool on_cluster; /* tasks open files by their paths, and read whole partitions */
};

struct source;

/* How the files are cut. */
enum division {
    DIVISION_PARTITIONS,
    DIVISION_BLOCKS, /* this and the next: see grid.h */
    DIVISION_PIECES,
    DIVISION_UNREAD, /* what a follower has yet to read */
    DIVISIONS
};

/*
 * Lists the files, and adds them and the folders searched to `watch`, on failure too. It reads a
 * few kilobytes of each, and keeps neither `options` nor `place`.
 */
struct source *source_new(const struct source_options *options, const struct source_place *place,
                          struct watchlist *watch, struct error *error);

/* A source of some other live files, read as `like` is. It takes them out of the list. */
struct live_list;
struct source *source_new_like(const struct source *like, struct live_list *list,
                               const char *folder, struct error *error);
void source_free(struct source *source);

size_t source_file_count(const struct source *source);
const char *source_file_path(const struct source *source, size_t file); /* absolute */
const struct paths *source_dangling_links(const struct source *source); /* that were left out */
uint64_t source_split_count(const struct source *source);
uint64_t source_size(const struct source *source); /* of all its files */

/* Whether all of its files are live (live_file.h), and whether one split's is. */
bool source_is_live(const struct source *source);
bool source_split_is_live(const struct source *source, uint64_t split);

/* Whether making its records takes more than finding where they end, or reading columns. */
bool source_is_parsed(const struct source *source);

/* For messages: the name of a split's file, and how many lines it has before the split. */
const char *source_split_name(const struct source *source, uint64_t split);
bool source_lines_before(struct source *source, uint64_t split, uint64_t *lines);

/* Stands for the options, so for what the script asked and not for what it found. */
struct digest source_plan_digest(const struct source *source);

/* Stands for a split's file and its number there, which later versions of that file will share. */
struct digest source_place_in_file(const struct source *source, uint64_t split);

/* The same for a block and its text, under any name and compressed or not. Zero for other splits.
 */
struct digest source_place_in_text(const struct source *source, uint64_t split);

/* Names a split without reading it: its file's identity and status, its range, the options. */
struct digest source_identity(const struct source *source, uint64_t split);

/*
 * Names a split by all that its records depend on: its bytes and the options, and its path only
 * where records show it. Zero until it has been hashed, here or by a task. source_learn() supplies
 * the key that an earlier source had for the same identity.
 */
struct digest source_key(struct source *source, uint64_t split);
void source_learn(struct source *source, uint64_t split, struct digest key);
bool source_hash(struct source *source, uint64_t split, struct error *error);

/*
 * Hashing first saves work only if a split's results may be cached. This is a digest of the start
 * of its file, by which to remember having met it under any name and at any length; zero for a
 * file so small that hashing first costs nothing.
 */
struct digest source_head_digest(const struct source *source, uint64_t split);

/*
 * Describes a split to reader_new(): all of it, or the rest from the offset `from` unless that is
 * 0. The caller closes the descriptor that this attaches.
 */
bool source_open(struct source *source, uint64_t split, uint64_t from, struct text_use use,
                 struct message *message, struct error *error);

/* After a task has read a split, or with a zero digest part of it: were those this version's bytes?
 */
bool source_confirm(struct source *source, uint64_t split, struct digest read, struct error *error);

/*
 * Next, whether they are the bytes that its key stands for. A live file that was edited while it
 * grew passes for unchanged, and what is then read of it must not be cached. `read` is of what was
 * opened.
 */
bool source_vouch(struct source *source, uint64_t split, uint64_t from, struct digest read);
