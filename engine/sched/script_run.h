/*
 * One run of a script, as tasks see it: its steps, what they need, and what they were made from.
 * A worker serves a single scope, so no state passes from one script to another. Thread-safe.
 */
#pragma once

#include "graph/step.h"
#include "sched/log.h"

struct scope {
    atomic_size_t references;
    uint64_t id;
    char *name;
    struct watchlist *watch;    /* what its results were made from */
    struct watchlist *readings; /* the side files of its tasks, unfinished and failed ones too */
    struct log log;
    bool on_terminal; /* a submitted program: it prints to our streams, and may change its files */

    pthread_mutex_t lock; /* guards the rest */
    struct steps steps;
    struct map derived; /* steps made for views, by what they do and to which parent */
    VECTOR(struct source *) sources;
    VECTOR(struct scope *) upstream; /* whose steps ours build on */
    struct map attachments;          /* blobs */
    struct buffer attachment_names;  /* as wire fields */
};

struct scope *scope_new(const char *name, bool on_terminal);
struct scope *scope_retain(struct scope *scope);
void scope_release(struct scope *scope);

/* Adds an encoded watchlist to `readings`. Of two states of a path, the first stays. */
void scope_note_readings(struct scope *scope, struct slice encoded);

/* Each hands over what it is given. */
void scope_add_step(struct scope *scope, struct step *step);
void scope_add_source(struct scope *scope, struct source *source);

void scope_add_upstream(struct scope *scope, struct scope *upstream);

/* A step of the engine's own making, made once. Only STEP_COALESCE changes the partitions: to one.
 */
struct derivation {
    enum step_kind kind;
    uint64_t option, flags;
    enum storage_level level;
    struct slice body;
};

struct step *scope_derive(struct scope *scope, struct step *parent, struct derivation derivation);

void scope_attach(struct scope *scope, struct digest name, struct slice bytes);

/* Looks upstream too. The bytes last as long as the scope. */
bool scope_fetch(struct scope *scope, struct digest name, struct slice *bytes);

/* Appends the name of each attachment, here or upstream. */
void scope_list_attachments(struct scope *scope, struct buffer *out);

/* Answers MESSAGE_FETCH. */
bool scope_answer_fetch(struct scope *scope, struct wire *in, struct buffer *reply,
                        struct error *error);
