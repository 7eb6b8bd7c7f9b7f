/*
 * One run of a script, as tasks see it: its steps, what they need, and what they were made from.
 * A worker serves a single script run, so no state passes from one script to another. Thread-safe.
 */
#pragma once

#include "graph/step.h"
#include "sched/log.h"
#include "sched/observation.h"
#include "sched/split_diagnostics.h"

struct sources {
    VECTOR(struct source *) all;
};

struct summary {
    struct blob *blob;
    _Atomic uint64_t job; /* the last for which it was found to hold */
};

struct script_run {
    atomic_size_t references;
    uint64_t id;
    char *name;
    struct watchlist *watch;    /* what its results were made from */
    struct watchlist *readings; /* the observation's */
    struct observation *observation;
    struct log log;
    bool on_terminal; /* a submitted program: it prints to our streams, and may change its files */
    _Atomic uint64_t size; /* of what it holds, apart from its watchlists and diagnostics */
    _Atomic uint64_t derived_count;

    pthread_mutex_t lock; /* guards the rest */
    struct steps steps;
    struct map derived; /* steps made for views, by what they do and to which parent */
    VECTOR(struct source *) sources;
    VECTOR(struct script_run *) upstream; /* whose steps ours build on */
    struct map attachments;               /* blobs */
    struct buffer attachment_names;       /* as wire fields */
    struct map summaries;
    struct split_diagnostics diagnostics;
};

struct script_run *script_run_new(const char *name, bool on_terminal);
struct script_run *script_run_retain(struct script_run *run);
void script_run_release(struct script_run *run);

/* Adds an encoded watchlist to `readings`.  */
void script_run_note_readings(struct script_run *run, struct slice encoded);

/* Adds encoded split diagnostics, and gives all that were added. */
void script_run_note_diagnostics(struct script_run *run, struct slice encoded);
void script_run_copy_diagnostics(struct script_run *run, struct split_diagnostics *copy);

/* Appends its sources and those upstream, which last as long as the script run. */
void script_run_list_sources(struct script_run *run, struct sources *sources);

/* Each hands over what it is given. */
void script_run_add_step(struct script_run *run, struct step *step);
void script_run_add_source(struct script_run *run, struct source *source);

void script_run_add_upstream(struct script_run *run, struct script_run *upstream);

/* A step of the engine's own making, made once. Only STEP_COALESCE changes the partitions: to one.
 */
struct derivation {
    enum step_kind kind;
    uint64_t option, flags;
    enum storage_level level;
    struct slice body;
};

struct step *script_run_derive(struct script_run *run, struct step *parent,
                               struct derivation derivation);

/* Takes the body of a MESSAGE_ATTACH, unless that is malformed. */
bool script_run_attach(struct script_run *run, struct message *message);

/* Appends the name of each attachment, here or upstream. */
void script_run_list_attachments(struct script_run *run, struct buffer *out);

/* For MESSAGE_FETCH. Looks upstream too. The bytes last as long as the script run. */
bool script_run_fetch(struct script_run *run, struct digest name, struct slice *bytes,
                      struct error *error);

/* Keeps a summary (see output_meta.h) and its diagnostics, unless it has one of that name. */
void script_run_add_summary(struct script_run *run, struct digest name, struct blob *blob);
struct summary *script_run_summary(struct script_run *run, struct digest name); /* or NULL */

/* Roughly the memory of this run and those upstream, leaving out any that were marked in a set. */
uint64_t script_run_size(struct script_run *run, const struct map *marked);
void script_run_mark(struct script_run *run, struct map *marked);
