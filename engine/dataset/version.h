/*
 * A version of a dataset is one evaluation of its script, over one snapshot of what the script
 * read. It is current while its evaluation's watchlist is. After that the next open runs the script
 * again, which costs milliseconds: partitions are cached by what they are made from, not by
 * version.
 */
#pragma once

#include "dataset/target.h"
#include "source/live/streaming.h"

enum depth {
    DEPTH_OUTLINE, /* as far as the first action: enough for the lineage, and computes nothing */
    DEPTH_WHOLE,
    DEPTHS
};

enum version_state {
    VERSION_RUNNING,
    VERSION_ABANDONED, /* nobody wanted the rest */
    VERSION_COMPLETE,
    VERSION_FAILED
};

/* Why a script failed, or a computed file could not be read. Later versions inherit it. */
struct failure {
    bool of_script;
    const struct step *step; /* NULL if it was an older version's */
    struct content content;
    uint64_t evaluation; /* the id of the evaluation */
    int64_t began;       /* that evaluation, by clock_wall() */
    int64_t time;
    struct error error;
};

/* One open in a reader's pass over the parts: see part_pass.h. Zeroed, it belongs to none. */
struct pass_step {
    uint64_t reader, partition;
};

struct pass {
    struct pass_step last;
    int64_t checked;
};

enum {
    VERSION_PASSES = 4
};

/* What a version's `lines` are. */
enum text_form {
    TEXT_LINES,
    TEXT_BLOCKS,
    TEXT_FINISHED /* blocks that are not to be compressed again, or made a table */
};

struct version {
    struct engine *engine;
    struct target target;
    struct streaming *followed; /* the inputs that it streams, if it is for followers */
    struct evaluation *evaluation;
    int64_t started;
    int64_t asked;        /* when the open began that it runs for; all that it sees is newer */
    struct waiter runner; /* of the thread that runs the script */
    struct input_states *inputs;
    size_t nesting; /* how many datasets with arguments wait for it in sc.rdd(), or it is */
    _Atomic enum language language; /* known once the script has been read */
    atomic_bool lacks_input;        /* a path has named no file, here or upstream */

    /* The monitor guards the rest. */
    size_t references, wanted[DEPTHS];
    enum version_state state;
    bool outlined;
    const char *outlined_by; /* the script upstream, if the roots are that one's */
    bool stale;              /* whatever its watchlist says */
    int64_t expires;         /* by clock_wall(): when an input's last line will count; or 0 */
    int64_t lifetime; /* what the last evaluation to get that far gave to sc.expire(); or 0 */
    uint64_t opened;  /* engine->argument_opens at its last use */
    struct process *driver;
    struct version *importing; /* held, while in sc.rdd() */
    struct steps roots;        /* of its actions, then its result */
    struct steps imports;      /* what sc.rdd() gave */
    struct step *result;       /* fixed once complete */
    struct step *lines;        /* likewise: the result's text, if the script chose that */
    enum text_form text_form;  /* likewise */
    struct step *columns;      /* likewise: those that the script has declared, or NULL */
    struct steps rejects; /* likewise: each lists what one input leaves out, here or upstream */
    struct error *script_failure; /* fixed once failed */
    struct failure *failure;
    struct map pieces, headings; /* see known_sizes.c and heading.c */
    bool has_succeeded;          /* the whole dataset has been computed */
    bool size_saved;
    atomic_bool file_saved;
    struct list by_use; /* among the engine's large versions, or in no list */
    struct pass passes[VERSION_PASSES];
    struct job *lingering;
    int64_t lingers_until;
    struct timespec modified; /* the latest that has been reported, by an older version at first */
    struct timespec replaced; /* when it took the place of an outdated version, until reported */
};

struct version *version_new(struct engine *engine, struct target target, bool on_terminal);

/* One that is in no catalog, and wanted whole: a submitted program. */
struct version *version_new_submitted(struct engine *engine, const char *name);

/* What the catalog knows a dataset by. Followers have versions of their own. */
struct digest version_key(struct target target, const struct streaming *followed);

/* When it ceases to be current though no file changes, by clock_wall(); or 0 for never. */
int64_t version_expiry(struct version *version);

void version_leave(struct version *version);
enum version_state version_state(struct version *version);

/* What `script` is in the version's own steps. The address tells them from those of other
 * evaluations. */
const char *version_script_name(const struct version *version);

/* The latest change to what it depends on. It never goes back, and moves with every change. */
struct timespec version_modified(struct version *version);

/* Records how a read ended. A NULL error means that the whole file was computed. */
void version_record_read(struct version *version, const struct step *step, struct content content,
                         const struct error *error);

/* Once its evaluation is over: a version that has taken its place meanwhile learns how it ended. */
void version_record_end(struct version *version);

/* The rest are called under the monitor. */

/* The last failure of the dataset, or with a step that step's, unless a success has followed. */
const struct error *version_failure(const struct version *version, const struct step *step);

/* Makes it the latest, in the place of `older` unless that is NULL. The catalog takes it over. */
void version_replace(struct version *version, struct version *older);

void version_expire_by(struct version *version, int64_t time); /* 0 is never */
void version_release(struct version *version);
void version_set_importing(struct version *version, struct version *upstream);

void version_add_rejects(struct version *version, const struct steps *rejects);

/* Ends the evaluation, unless someone still wants more of it. */
void version_abandon_if_unwanted(struct version *version);
void version_abandon(struct version *version);
