#include "sched/resume.h"

/* The latest output of the same steps, from the same place in what seems to be the same text. */
struct resume_note {
    struct digest key;
    struct split_extent split;
};

static struct result_cache *results_of(const struct task *task) {
    return &task->job->scheduler->results;
}

static struct part split_of(const struct task *task) {
    return task->stage.nodes.items[0].part;
}

/* Whether it can be the last step, but for a rendering, of a stage that is resumed. */
static bool can_go_on(const struct step *step) {
    return step->traits.merges || step->traits.renders_lines || step->kind == STEP_LIMIT;
}

/* Zero unless the nodes up to this one take one split's records one at a time. */
static struct digest note_name(const struct task *task, struct task_output output) {
    size_t last = output.node;
    const struct stage_node *nodes = task->stage.nodes.items;
    const struct step *top = nodes[last].part.step;
    bool is_placed = top->kind == STEP_SCATTER && top->option == SHUFFLE_PLACE;

    if (nodes->kind != STEP_FILES)
        return (struct digest){0};

    struct digest name = split_start(nodes->part.step->source, nodes->part.partition);
    for (size_t i = 0; digest_known(name) && i <= last; i++) {
        const struct step *step = nodes[i].part.step;
        bool is_end = i == last
                          ? can_go_on(step)
                          : i + 1 == last && step->kind == STEP_LIMIT && top->traits.renders_lines;

        if (!stage_node_runs(&nodes[i]) || step_needs_its_partitions(step) ||
            (i && !is_end && !step->traits.per_record))
            return (struct digest){0};
        name = digest_join(name, step->operation);
    }
    return digest_known(name)
               ? digest_join(name, (struct digest){is_placed ? top->gathers : 0, output.is_store})
               : name;
}

static bool find(struct resumption *resumption, const struct task *task,
                 struct task_output output) {
    struct digest name = note_name(task, output);
    struct part split = split_of(task);
    struct resume_note note;
    struct error ignored;

    if (!digest_known(name) ||
        !live_store_get(&task->job->scheduler->live, name, &note, sizeof note))
        return false;

    /* A worker that skips bytes cannot hash them. */
    struct blob *earlier =
        result_cache_borrow(results_of(task), note.key, task_level(task), task->job->evaluation);
    if (earlier && split_goes_on_from(split.step->source, split.partition, note.split) &&
        source_hash(split.step->source, split.partition, &ignored)) {
        *resumption = (struct resumption){earlier, output, note.split};
        return true;
    }
    blob_release(earlier);
    return false;
}

/* Otherwise a node may be opened twice. */
static bool is_one_chain(const struct stage *stage) {
    vector_each (node, &stage->nodes)
        if (node->edge_count > 1)
            return false;
    return true;
}

void resume_find(struct resumption *resumption, const struct task *task) {
    struct task_output own = task_own_output(task);

    /* While its block could grow, the scatter beneath a local gather was a task of its own. */
    own.node -= own.node && task->stage.nodes.items[own.node - 1].kind == STEP_SCATTER;

    bool found = find(resumption, task, own);

    for (size_t i = task->stores.orders.count; !found && i-- && is_one_chain(&task->stage);)
        found =
            find(resumption, task, (struct task_output){task->stores.orders.items[i].node, true});
}

void resume_release(struct resumption *resumption) {
    blob_release(resumption->earlier);
    *resumption = (struct resumption){0};
}

static struct digest name_if_growing(const struct task *task, struct task_output output) {
    struct digest name = note_name(task, output);
    struct part split = split_of(task);

    return digest_known(name) && split_may_grow(split.step->source, split.partition)
               ? name
               : (struct digest){0};
}

void resume_prepare(const struct task *task) {
    size_t root = task->stage.nodes.count - 1;
    const struct stage_node *nodes = task->stage.nodes.items;
    struct error ignored;

    if (root && (nodes[root].kind == STEP_LIMIT || nodes[root - 1].kind == STEP_LIMIT) &&
        digest_known(name_if_growing(task, task_own_output(task))))
        source_hash(nodes->part.step->source, nodes->part.partition, &ignored);
}

void resume_remember(const struct task *task, struct task_output output, struct digest key) {
    struct digest name = name_if_growing(task, output);
    struct part split = split_of(task);
    struct resume_note note = {.key = key};

    if (digest_known(name) && split_measure(split.step->source, split.partition, &note.split))
        live_store_put(&task->job->scheduler->live, name, &note, sizeof note);
}
