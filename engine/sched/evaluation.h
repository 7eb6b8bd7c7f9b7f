/*
 * One evaluation of a script, as tasks see it: its steps, what they need, and what they were made
 * from. A worker serves a single evaluation, so no state passes from one script to another.
 * Thread-safe.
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
    struct untracked_list untracked; /* found once among its many side files */
    _Atomic uint64_t job;            /* the last for which it was found to hold */
};

struct evaluation {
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
    VECTOR(struct evaluation *) upstream; /* whose steps ours build on */
    struct map attachments;               /* blobs */
    struct buffer attachment_names;       /* as wire fields */
    struct map summaries;
    struct split_diagnostics diagnostics;
};

struct evaluation *evaluation_new(const char *name, bool on_terminal);
struct evaluation *evaluation_retain(struct evaluation *evaluation);
void evaluation_release(struct evaluation *evaluation);

/* Adds an encoded watchlist to `readings`.  */
void evaluation_add_readings(struct evaluation *evaluation, struct slice encoded);

/* Adds encoded split diagnostics, and gives all that were added. */
void evaluation_add_diagnostics(struct evaluation *evaluation, struct slice encoded);
void evaluation_copy_diagnostics(struct evaluation *evaluation, struct split_diagnostics *copy);

/* Appends its sources and those upstream, which last as long as the evaluation. */
void evaluation_list_sources(struct evaluation *evaluation, struct sources *sources);

/* Each hands over what it is given. */
void evaluation_add_step(struct evaluation *evaluation, struct step *step);
void evaluation_add_source(struct evaluation *evaluation, struct source *source);

void evaluation_add_upstream(struct evaluation *evaluation, struct evaluation *upstream);

/* A step of the engine's own making, made once. Only STEP_COALESCE changes the partitions: to one.
 */
struct derivation {
    enum step_kind kind;
    uint64_t option, flags;
    enum storage_level level;
    struct slice body;
};

struct step *evaluation_derive(struct evaluation *evaluation, struct step *parent,
                               struct derivation derivation);

/* Takes the body of a MESSAGE_ATTACH, unless that is malformed. */
bool evaluation_attach(struct evaluation *evaluation, struct message *message);

/* Appends the name of each attachment, here or upstream. */
void evaluation_list_attachments(struct evaluation *evaluation, struct buffer *out);

/* For MESSAGE_FETCH. Looks upstream too. The bytes last as long as the evaluation. */
bool evaluation_fetch(struct evaluation *evaluation, struct digest name, struct slice *bytes,
                      struct error *error);

/* Keeps a summary (see output_meta.h) and its diagnostics, unless it has one of that name. */
void evaluation_add_summary(struct evaluation *evaluation, struct digest name, struct blob *blob);
struct summary *evaluation_summary(struct evaluation *evaluation, struct digest name); /* or NULL */

/* Roughly the memory of this evaluation and those upstream, leaving out any that were marked in a
 * set. */
uint64_t evaluation_size(struct evaluation *evaluation, const struct map *marked);
void evaluation_mark(struct evaluation *evaluation, struct map *marked);
