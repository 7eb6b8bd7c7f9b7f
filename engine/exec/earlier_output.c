#include "exec/earlier_output.h"

#include "exec/stage_input.h"
#include "record/codec.h"
#include "shuffle/shuffle_file.h"
#include "work/resumable.h"

/* A fold of no records has left no state. */
static bool take_up_state(struct task *task, const struct blob *earlier, struct error *error) {
    size_t size = blob_size(earlier);
    if (!size)
        return true;

    char *bytes = arena_allocate(&task->arena, size + MEMORY_PADDING);
    struct value *state = arena_allocate(&task->arena, sizeof *state);
    if (!blob_read(earlier, 0, bytes, size, error))
        return false;
    if (!codec_decode(&(struct slice){bytes, size}, &task->arena, state))
        return resumable_refuse(error);

    task->earlier_state = state;
    return resumable_check(state, &task->arena, error) &&
           (task_root(task)->kind != STEP_SUM || resumable_check_sum(state, &task->arena, error));
}

/* What the output has already is a CSV file's header, which the earlier one starts with too. */
static bool copy_records(struct task *task, const struct blob *earlier, struct output *output,
                         struct error *error) {
    struct node *root = task_root(task);
    struct node *last = root->kind == STEP_RENDER ? root->inputs[0] : root;

    if (last->kind == STEP_LIMIT)
        last->option -= MIN(last->option, task->earlier_records);
    return output_copy(output, earlier, output_size(output), error);
}

bool earlier_output_take_up(struct task *task, struct output *output, uint64_t *records,
                            struct error *error) {
    const struct node *node = task->resumed;
    if (!node || task->resumes_store)
        return true;

    struct blob *earlier = stage_input_fetch_earlier(error);
    bool taken;

    if (!earlier)
        return false;
    if (node->kind == STEP_SCATTER) {
        task->earlier_scatter = shuffle_file_new(&earlier, 1, error);
        taken = task->earlier_scatter;
    } else if (step_kind_merges(node->kind)) {
        taken = take_up_state(task, earlier, error);
    } else {
        taken = copy_records(task, earlier, output, error);
        *records += task->earlier_records;
    }
    blob_release(earlier);
    return taken;
}
