/*
 * A version of a dataset is one run of its script, over one snapshot of what the script read. It is
 * current while its script run's watchlist is. After that the next open runs the script again,
 * which costs milliseconds: partitions are cached by what they are made from, not by version.
 */
#pragma once

#include "engine.h"
#include "sched/child_process.h"
#include "sched/scheduler.h"

enum depth {
    DEPTH_OUTLINE, /* as far as the first action: enough for the lineage, and computes nothing */
    DEPTH_WHOLE,
    DEPTHS
};

struct demand {
    enum depth depth;
    struct waiter *waiter;
    int64_t patience; /* if not 0: settle for what a script has done once it is this old */
};

enum version_state {
    VERSION_RUNNING,
    VERSION_ABANDONED, /* nobody wanted the rest */
    VERSION_COMPLETE,
    VERSION_FAILED
};

/* Why a computed file could not be read. */
struct read_failure {
    const struct step *step; /* NULL if it was an older version's */
    struct content content;
    int64_t time;
    struct error error;
};

struct version {
    struct engine *engine;
    struct target target;
    struct script_run *run;
    int64_t started;
    int64_t asked;        /* when the open began that it runs for; all that it sees is newer */
    struct waiter runner; /* of the thread that runs the script */

    /* The monitor guards the rest. */
    size_t references, wanted[DEPTHS];
    enum version_state state;
    bool outlined;
    bool stale; /* whatever its watchlist says */
    struct process *driver;
    struct version *importing;    /* held, while in sc.rdd() */
    struct steps roots;           /* of its actions, then its result */
    struct steps imports;         /* what sc.rdd() gave */
    struct step *result;          /* fixed once complete */
    struct step *lines;           /* likewise: the result's text, if the script chose that */
    struct error *script_failure; /* fixed once failed */
    struct read_failure *read_failure;
    struct map pieces, csv_heads; /* see layout.c */
    bool size_noted;
    struct timespec modified; /* the latest that has been reported, by an older version at first */
    struct timespec replaced; /* when it took the place of an outdated version, until reported */
};

/* The current version, run as far as asked. Fails only if the waiter or the engine stops. */
struct version *version_get(struct engine *engine, struct target target, struct demand demand,
                            struct error *error);

/*
 * The same for sc.rdd(), which also fails on a cycle. One open runs each script once, even if their
 * inputs never stand still. `version` is left importing the other, until the caller ends that.
 */
struct version *version_get_upstream(struct version *version, struct target target,
                                     enum depth depth, struct error *error);

/* The latest version if it is current; otherwise NULL. */
struct version *version_recall(struct engine *engine, struct target target);

/* One that is in no catalog, and wanted whole: a submitted program. */
struct version *version_new_submitted(struct engine *engine, const char *name);

void version_leave(struct version *version);
enum version_state version_state(struct version *version);

/* The latest change to what it depends on. It never goes back, and moves with every change. */
struct timespec version_modified(struct version *version);

/* Records how a read ended. A NULL error means that the whole file was computed. */
void version_note_read(struct version *version, const struct step *step, struct content content,
                       const struct error *error);

/* The rest are called under the monitor. */
void version_release(struct version *version);
void version_set_importing(struct version *version, struct version *upstream);

/* Ends the run, unless someone still wants more of it. */
void version_abandon_if_unwanted(struct version *version);
void version_abandon(struct version *version);
