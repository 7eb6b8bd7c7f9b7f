/* One MESSAGE_TASK: a stage's steps, for one partition. */
#pragma once

#include <pthread.h>

#include "base/channel.h"
#include "base/read_profile.h"
#include "exec/step_body.h"
#include "shuffle/shuffle.h"

/* From MESSAGE_SETUP. */
struct worker_settings {
    const char *scratch;
    uint64_t task_memory;
    bool native;
};

struct node {
    struct task *task;
    enum step_kind kind;
    uint64_t option, flags, partition, partitions;
    struct body *body;
    struct function functions[BODY_MOST_FUNCTIONS];
    struct node **inputs; /* a step that is a mere name has been skipped */
    size_t input_count;
    struct node_order {
        const struct node
            *named; /* this one, or a mere name for it; NULL if it is not to be stored */
        enum store_terms terms;
    } order;
    struct read_profile input_profile;
    struct store *store; /* see store_stream.h */
    struct node *reader; /* whose input it is, if it is not the root */
    size_t depth;        /* steps on the longest path that ends here */
};

struct task {
    const struct worker_settings *settings;
    uint64_t attempt, allowance;
    bool may_skip;   /* records and fields that are not wanted; not under --no-store */
    bool may_refuse; /* see work/resumable.h */
    bool awaited;    /* a reader wants the output as it comes */
    struct node *nodes;
    size_t node_count;
    size_t split_count;       /* STEP_FILES nodes */
    struct blob *first_input; /* of node 0, if that came with the task */
    struct arena arena;

    /* See earlier_output.h. A root that merges goes on from one of the last two. */
    struct node *resumed; /* or NULL */
    bool resumes_store;   /* it is that node's stored records, and not the root's output */
    uint64_t earlier_records;
    struct shuffle_file *earlier_scatter;
    const struct value *earlier_state;

    /* Set while a selective stage should report what it has before reading on. */
    struct output *hurried;
    pthread_t thread; /* that writes it; a partition function may read on another */
};

/* Fetches the bodies too. Release the task on failure as well. */
bool task_take(struct task *task, const struct message *message,
               const struct worker_settings *settings, struct error *error);
void task_release(struct task *task);

static inline struct node *task_root(const struct task *task) {
    return &task->nodes[task->node_count - 1];
}

static inline size_t node_number(const struct node *node) {
    return (size_t)(node - node->task->nodes);
}

/* A step that is a mere name stands for its input. */
static inline struct node *node_behind_name(struct node *node) {
    bool is_name =
        (node->kind == STEP_UNION || node->kind == STEP_COALESCE) && node->input_count == 1;

    return is_name ? node->inputs[0] : node;
}

/* Whether a later step of the task may change what this one gives it. */
bool node_is_changed_later(const struct node *node);

/* For a scatter or a gather. */
struct shuffle node_shuffle(struct node *node);

/* Forgets its unpickled functions, unless they hold accumulator updates. */
void node_unload(struct node *node);
