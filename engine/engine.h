/*
 * The engine as a filesystem or a command sees it: datasets by name, and views of their bytes.
 *
 * Everything here is thread-safe. A call that takes a waiter may block for as long as a user's code
 * runs; the others never wait for it. Scripts are plain files in the ctl folder, which the engine
 * reads afresh at each call, so it need not be told of changes.
 */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "base/buffer.h"
#include "base/protocol.h"
#include "base/waiter.h"
#include "options.h"

struct engine;

/* Starts threads and Python, so a daemon forks first. The options must outlive the engine. */
struct engine *engine_new(const struct engine_options *options, struct error *error);

/* Makes every blocked and later call fail. Free the engine once they have returned. */
void engine_stop(struct engine *engine);
void engine_free(struct engine *engine);

/* Whether a process or thread is one of our scripts' own, which must not wait for the mount. */
bool engine_owns_process(struct engine *engine, pid_t pid);

/* Makes the call that was given this waiter fail with EINTR. */
void engine_interrupt(struct engine *engine, struct waiter *waiter);

/* Whatever has a .rdd folder. */
struct target {
    enum target_kind {
        TARGET_SCRIPT, /* name: NAME, for a script such as ctl/NAME.py; see target_name_with() */
        TARGET_INPUT,  /* name: a file's path within SOURCE */
        TARGET_STEP    /* name: an ID from a link */
    } kind;
    const char *name;
};

/* For free(): the name of a script target that has one more argument, which is NAME/X/Y ... with
 * any slash in an argument as %2F and any percent sign as %25. */
char *target_name_with(const char *target_name, const char *argument);

/* For free(): the argument that a name in args/ stands for. */
char *target_argument_of(struct slice name);

/* For free(): the NAME in a script's file name, or NULL if it does not end as one. */
char *engine_name_of_script(const char *file_name);

/* Whether a script of this NAME would define a dataset: it is not hidden, for import only, or
 * reserved. */
bool engine_name_defines(const char *name);
bool engine_name_is_reserved(const char *name);

/* Runs nothing. */
bool target_exists(struct engine *engine, struct target target);

/* The file in ctl/ that defines it, for free(); NULL if there is none. Runs nothing. */
char *target_script(struct engine *engine, struct target target);

enum relation {
    RELATION_PARENTS,
    RELATION_CHILDREN,
    RELATION_LINEAGE
};

struct links {
    VECTOR(struct link {
        char *name; /* unique, and fit for a folder entry */
        struct target target;
    })
    all;
};

/* Runs scripts up to their first action. */
bool target_links(struct engine *engine, struct target target, enum relation relation,
                  struct links *links, struct waiter *waiter, struct error *error);
void links_release(struct links *links);

enum report {
    REPORT_EXPLAIN,
    REPORT_DOT,
    REPORT_STATUS,
    REPORT_ERROR,
    REPORT_LOG,
    REPORT_PERSIST
};

/* Appends a small text. Status, error and log wait only briefly for a script that is slow. */
bool target_report(struct engine *engine, struct target target, enum report report,
                   struct buffer *out, struct waiter *waiter, struct error *error);

/* What a user wrote to `persist` or `drop`, without surrounding space. Nonsense is EINVAL. */
bool target_persist(struct engine *engine, struct target target, const char *level,
                    struct waiter *waiter, struct error *error);
bool target_drop(struct engine *engine, struct target target, const char *which,
                 struct waiter *waiter, struct error *error);

/* sys/error, sys/stats and sys/jobs. */
void engine_report_error(struct engine *engine, struct buffer *out);
void engine_report_stats(struct engine *engine, struct buffer *out);
void engine_report_jobs(struct engine *engine, struct buffer *out);

struct progress {
    char stage[64];       /* the operator being computed */
    uint64_t done, total; /* tasks */
    int64_t elapsed;
};

/* Of the oldest job that has work left, if there is one. */
bool engine_progress(struct engine *engine, struct progress *progress);

/* A computed file of a target. */
struct content {
    enum content_kind {
        CONTENT_DATA,
        CONTENT_PART, /* number: the partition */
        CONTENT_COUNT,
        CONTENT_SUM,
        CONTENT_REJECTS,
        CONTENT_TAKE /* number: how many records */
    } kind;
    uint64_t number;

    /* Of the data or a part: its format, if that is not the one in the dataset's name. Such a part
     * stands alone, and is of the version that has this stamp. */
    char ending[sizeof ".excel.csv.bz2"];
    uint32_t stamp;
};

/* Whether it can fail though the dataset is sound, because the records do not suit it. */
static inline bool content_may_fail_alone(struct content content) {
    return content.kind == CONTENT_SUM || *content.ending;
}

static inline bool content_stands_alone(struct content content) {
    return content.kind == CONTENT_PART && *content.ending;
}

/* Whether it is all of an ending that a content may have, such as ".csv.gz". */
bool engine_can_write(const char *ending);

/* The end of a file's name that says what is in it, whether or not records can be written so. */
const char *engine_ending_of(const char *file_name);

/*
 * An ending for whoever shows records as a table. It gives text in which a record that has fields
 * is a line that starts with a mark. After MARK_NAMED, each field follows its name.
 */
#define ENDING_FIELDS "/fields"

#define SIZE_UNKNOWN UINT64_MAX

struct content_status {
    uint64_t size; /* or SIZE_UNKNOWN */
    struct timespec modified;
};

/* What is known of the current version without running anything. */
struct content_status content_peek(struct engine *engine, struct target target,
                                   struct content content);

/* Whether its `error` tells of a failure. Runs nothing. */
bool target_has_failed(struct engine *engine, struct target target);

/* The same, but nothing is known if the inputs take more than a moment to check. */
struct content_status content_glance(struct engine *engine, struct target target,
                                     struct content content);

/* Appends all of a small file, if the cache has it as it is now. Runs nothing. */
bool content_recall(struct engine *engine, struct target target, struct content content,
                    struct buffer *out);

/* One version of a computed file: the one that was current when it was opened. */
struct view;

/*
 * Runs the script if anything that it depends on has changed, and computes no partition of the
 * result. A faulty script gives a view whose reads fail; a part that does not exist is ENOENT.
 */
struct view *view_open(struct engine *engine, struct target target, struct content content,
                       struct waiter *waiter, struct error *error);
void view_close(struct view *view);

/*
 * For a process that reads a part. It stays with the version at which it began until it opens a
 * part again, so that it never gets parts of two. With `only_examines` it begins and ends nothing.
 */
struct view *view_open_part(struct engine *engine, struct target target, struct content content,
                            pid_t process, bool only_examines, struct waiter *waiter,
                            struct error *error);

/*
 * Tells of a listing of the view's parts: their number, and the stamp for their names, which
 * holds for a while even if the version is outdated. Fails if the script has.
 */
bool view_list_parts(struct view *view, struct target target, bool stamped, pid_t process,
                     uint64_t *count, uint32_t *stamp, struct error *error);

/* Stops its read-ahead and unpins what it holds, for a view that outlives its reader. */
void view_rest(struct view *view);

struct content_status view_peek(struct view *view);

/* The same for one part of the view's version, without checking its inputs again. */
bool view_peek_part(struct view *view, struct content part, struct content_status *status);

/* Computes whatever it takes to know the size. A failure gives how much was read before it. */
bool view_measure(struct view *view, uint64_t *size, struct waiter *waiter, struct error *error);

/* Some bytes of a view, held until held_bytes_release(). */
struct held_bytes {
    struct slice bytes;
    struct blob *blob;
    struct buffer copy;
};

/* Gives between 1 and `size` bytes as soon as there are any, and none only at the end. */
bool view_read(struct view *view, uint64_t offset, size_t size, struct held_bytes *chunk,
               struct waiter *waiter, struct error *error);
void held_bytes_release(struct held_bytes *chunk);

/*
 * A computed file that goes on as its dataset changes: with the new records, or with the whole
 * result again after a line that holds a form feed. It is read from its start on, and any failure
 * but EINTR is for good.
 */
struct follower;

/* Unless `sharer` is 0, the opens of one file that give the same process get the same follower. */
struct follower *follower_open(struct engine *engine, struct target target, struct content content,
                               pid_t sharer, struct waiter *waiter, struct error *error);

/* The one that a process has open, or NULL. Close it too. */
struct follower *follower_find(struct engine *engine, struct target target, struct content content,
                               pid_t sharer);
void follower_close(struct follower *follower);

/* Either `waits` for between 1 and `size` bytes, or gives all of them that a poll has found. */
bool follower_read(struct follower *follower, uint64_t offset, size_t size, bool waits,
                   struct held_bytes *chunk, struct waiter *waiter, struct error *error);

/* Computes what is new, if all that was found before has been read, and gives the size so far. */
bool follower_poll(struct follower *follower, struct content_status *status, struct waiter *waiter,
                   struct error *error);

/*
 * Tells when the files that were read last go out of date, some times a second at most and without
 * computing anything. It calls the teller on a thread of its own, with what the file was added as.
 */
struct change_watch;
typedef void change_teller(void *context, const char *name, uint64_t number);

struct change_watch *change_watch_new(change_teller *teller, void *context, struct error *error);
void change_watch_free(struct change_watch *watch); /* waits for a teller that is running */

void change_watch_add_view(struct change_watch *watch, const char *name, uint64_t number,
                           struct view *view);

/* After each poll. A follower that the poll has left behind is told of again. */
void change_watch_add_follower(struct change_watch *watch, const char *name, uint64_t number,
                               struct follower *follower);

/* Runs a program on this process's standard streams, and gives its exit status. */
bool engine_submit(struct engine *engine, char *const *arguments, int *status, struct error *error);

/* Serves a Python program that is its own driver (MESSAGE_BEGIN), until it hangs up. */
void engine_serve_client(struct engine *engine, int socket);

/* Append what a command tells its user once it has read: warnings, and what the script printed. */
void view_report_remarks(struct view *view, struct buffer *out);
void follower_report_remarks(struct follower *follower, struct buffer *out);

/* Whether nothing has changed since the version that it has last taken. */
bool follower_is_current(struct follower *follower);
