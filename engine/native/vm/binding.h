/*
 * What ties one lowered function to the real one in a task: its externals, which are the objects
 * outside itself that it uses, and the Python code of its sites (rddfs/worker/callouts.py).
 *
 * An external list, dict, set or instance is a constant cell, which copies its object when it is
 * first opened. A copy is right only until Python changes something. So before any Python runs that
 * could, all externals are exposed: their cells become the objects themselves for the rest of the
 * task. Only those are spared that the compiler has shown no code to change: they are settled.
 */
#pragma once

#include "base/vector.h"
#include "native/types/cell.h"
#include "native/vm/primitive.h"

struct site_state {
    struct object *code; /* made at first need */
    uint64_t calls;
    int64_t time;
    size_t weight; /* of its latest result: see object_weight.h */
};

/* What a function has done in this task. */
struct binding_counts {
    uint64_t records;
    uint64_t python_records; /* for which CPython did something that the machine has code for */
    uint64_t call_outs;
    uint64_t last_python_record;
    int64_t native_time, python_time;
};

struct binding {
    struct arena arena; /* holds the externals and their copies */
    struct object *function, *callouts;
    struct value externals; /* a tuple */
    struct site_state *sites;
    size_t site_count;
    struct binding_counts counts;

    VECTOR(struct cell *) cells;
    bool touched; /* Python may have changed its objects, so another task cannot have them */
    struct binding *older;
};

/* It takes its own references. `callouts` is a callouts.Callouts. */
struct binding *binding_new(struct object *function, struct object *callouts, struct error *error);
void binding_free(struct binding *binding);

/* Opens a CELL_EXTERNAL. */
struct value binding_copy(struct cell *cell);

/* Gives accumulators what the machine has added to them. */
bool binding_flush(struct binding *binding, struct error *error);

/* Exposes the externals of every binding, and of those made later, until the next task begins. */
bool binding_expose_all(struct error *error);
void binding_begin_task(void);
bool binding_externals_are_exposed(void);

void binding_clear_counts(struct binding *binding);

/* The site that has taken the most time. There must have been some. */
size_t binding_busiest_site(const struct binding *binding);
