/*
 * The lineage graph. A step is an operator, its parents and a number of partitions, all fixed when
 * it is made: when an input changes, the script runs again and makes new steps.
 */
#pragma once

#include <pthread.h>

#include "base/blob.h"
#include "base/map.h"
#include "base/protocol.h"
#include "base/vector.h"
#include "graph/step_profile.h"
#include "source/source.h"

/* The most partitions that one task or one shuffle may draw on. */
#define STEP_MOST_INPUTS ((uint64_t)1 << 24)

struct literal {
    struct blob *records;
    struct digest digest;
};

/* What follows from a step's kind and flags, for all who ask how it may be run. */
struct step_traits {
    bool per_record;     /* it takes records one at a time, and gives some for each */
    bool renders_lines;  /* each record adds bytes of its own, and nothing comes after them */
    bool merges;         /* its output is one state that all of its records have gone into */
    bool keeps_state;    /* what it makes of a record may depend on the records before */
    bool sees_partition; /* or on the number of its partition */
    bool has_effects;    /* it updates accumulators, or is run only for what it does */
};

/* Why a step is stored without being asked, from the weakest reason up. */
enum store_reason {
    REASON_NONE,
    REASON_TWO_RESULTS,
    REASON_BUILT_ON,
    REASON_LOG
};

/* What tasks have shown of a step and the clock, or anything else that makes results expire. */
enum store_clock {
    CLOCK_UNSEEN,
    CLOCK_READ_LATER, /* by a step after it, it seems, so it is stored by a task of its own */
    CLOCK_READ_WITHIN /* or else that task stored nothing */
};

/* What sched/store_policy.c knows of a step. */
struct step_storing {
    bool is_recalled; /* from the cache's note, which is the next */
    struct store_note {
        struct digest reader; /* the first step that it was computed for */
        enum store_reason reason;
        enum store_clock clock;
    } note;
    _Atomic(enum store_outcome) refusal; /* the gravest that any task has reported */
};

struct step {
    enum step_kind kind;
    uint64_t option, flags, partitions;
    VECTOR(struct step *) parents; /* borrowed */
    struct digest body;            /* names an attachment; zero for none */

    struct source *source;           /* STEP_FILES; borrowed */
    VECTOR(struct literal) literals; /* STEP_LITERAL */
    VECTOR(uint64_t) starts; /* STEP_UNION, once sealed: where each parent's partitions begin */
    uint64_t gathers;        /* STEP_SCATTER: the partitions on the other side */

    struct step_traits traits;
    struct digest operation; /* what it does to its inputs */
    struct digest
        plan_digest; /* with its ancestors': the same when inputs change, or after a drop */
    _Atomic(enum storage_level) level;
    atomic_bool is_unpersisted; /* that level is NONE by request */

    /* For people. The operator is empty if the user did not write this step. */
    char *operator_name, *place, *code, *execution;
    const char *script;    /* the dataset whose script made it, or NULL */
    struct step *original; /* of a stand-in */
    bool is_on_grid;       /* a stand-in that differs from that only in reading blocks or pieces */
    atomic_bool is_result; /* of that script */

    pthread_mutex_t lock;       /* guards the rest */
    struct map keys, files_met; /* what partition_key.c remembers */
    struct step_profile profile;
    struct step_storing storing;
    _Atomic(struct step *) in_blocks, in_pieces, merging_blocks; /* see stand_in.h */
    VECTOR(struct step *) stand_ins;                             /* made for those, and owned */
};

struct steps {
    VECTOR(struct step *) all;
};

/* The caller fills it in, and then seals it. */
struct step *step_new(enum step_kind kind, uint64_t option, uint64_t partitions);
void step_free(struct step *step);

/* Whether its parents and partitions suit its kind. */
bool step_is_sound(const struct step *step);

/* Sets the traits and the digests. The fingerprint stands for its functions. The salt stands for
 * who runs them and when, so it keeps outputs apart but is no part of the plan digest. */
void step_seal(struct step *step, struct digest fingerprint, struct digest salt);

/* The step that has its level and its profile. */
static inline struct step *step_owner(struct step *step) {
    while (step->is_on_grid)
        step = step->original;
    return step;
}

static inline enum storage_level step_level(const struct step *step) {
    return step_owner((struct step *)step)->level;
}

/* A level is `chosen` unless it is merely the default. */
static inline void step_set_level(struct step *step, enum storage_level level, bool chosen) {
    step->level = level;
    step->is_unpersisted = chosen && level == STORAGE_NONE;
}

/* Whether the user has asked that it never be stored. */
static inline bool step_refuses_storing(const struct step *step) {
    return step->is_unpersisted || step->flags & STEP_UNSTORED;
}

/* Whether any of its functions runs in CPython, if only in part. */
static inline bool step_calls_python(const struct step *step) {
    return step->execution && *step->execution && strcmp(step->execution, "native") != 0;
}

/* Whether its output is kept, so that a stage ends with it. */
bool step_is_stored(const struct step *step);

/* Whether it must be run on its own partitions, each in one go. */
static inline bool step_needs_its_partitions(const struct step *step) {
    return step->traits.keeps_state || step->traits.sees_partition || step->traits.has_effects;
}

/* Whether it gives the same records however its input is cut. */
static inline bool step_is_per_record(const struct step *step) {
    return step->traits.per_record && !step_needs_its_partitions(step);
}

/* Whether it is a rendering to which each record adds bytes of its own, with nothing after them. */
static inline bool step_renders_lines(const struct step *step) {
    return step->traits.renders_lines;
}

static inline bool step_is_written(const struct step *step) {
    return step->operator_name && *step->operator_name;
}

/* The nearest operator that the user wrote, here or upstream. */
const char *step_title(const struct step *step);

/* Appends the roots and their ancestors, each once and after its parents. The walk does not go
 * beyond a step that `stop`, if given, accepts. */
void step_walk(struct step *const *roots, size_t count,
               bool (*stop)(const struct step *, const void *), const void *context,
               struct steps *order);

/* One partition of a step, or with PART_ALL every one: what a shuffle waits for. */
struct part {
    struct step *step;
    uint64_t partition;
};

#define PART_ALL UINT64_MAX

static inline struct digest part_address(struct part part) {
    return (struct digest){(uintptr_t)part.step * 0x9e3779b1, part.partition};
}
