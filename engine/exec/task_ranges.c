#include "exec/task_ranges.h"

#include "exec/stage_input.h"
#include "reader/diagnostic.h"
#include "reader/mark.h"
#include "record/codec.h"
#include "record/cpython.h"
#include "shuffle/shuffle_file.h"
#include "work/daemon_socket.h"
#include "work/resumable.h"

enum {
    LARGEST_CHECKED_FUNCTION = 4 << 20
};

struct ranges {
    struct task *task;
    struct stage_writer *writer;
    uint64_t spacing;
    VECTOR(struct blob *) earlier; /* fetched at first need */

    struct buffer diagnostics; /* of the whole split */
    struct buffer marks;       /* but for the open one, which later ranges may yet join */
    struct mark open;
    struct buffer open_diagnostics;
    bool is_past_marks; /* a limit has begun to give records */
};

static struct blob *find_earlier(struct ranges *ranges, size_t number, struct error *error) {
    while (ranges->earlier.count <= number)
        vector_push(&ranges->earlier, NULL);
    if (!ranges->earlier.items[number])
        ranges->earlier.items[number] = stage_input_fetch_earlier(number, error);
    return ranges->earlier.items[number];
}

static void add_diagnostics(const struct ranges *ranges, struct buffer *all, uint64_t begin,
                            const struct mark *mark) {
    uint64_t lines = diagnostics_add_lines(buffer_slice(all), mark->diagnostics)
                         ? reader_count_lines(ranges->task->reader, begin, mark->begin)
                         : 0;

    diagnostics_append(all, mark->diagnostics, lines);
}

static void close_mark(struct ranges *ranges) {
    ranges->open.diagnostics = buffer_slice(&ranges->open_diagnostics);
    if (ranges->open.end)
        mark_put(&ranges->open, &ranges->marks);
    ranges->open_diagnostics.size = 0;
}

/* Small ranges, as each append leaves one, are joined so that marks do not pile up. */
static void add_mark(struct ranges *ranges, const struct mark *mark) {
    struct mark *open = &ranges->open;

    add_diagnostics(ranges, &ranges->diagnostics, reader_begin(ranges->task->reader), mark);
    ranges->is_past_marks |= mark->records && task_root(ranges->task)->kind == STEP_LIMIT;
    if (ranges->is_past_marks)
        return;

    if (!open->end || mark->end - open->begin > ranges->spacing) {
        close_mark(ranges);
        *open = (struct mark){.begin = mark->begin, .from = mark->from};
    }
    open->end = mark->end;
    open->to = mark->to;
    open->records += mark->records;
    add_diagnostics(ranges, &ranges->open_diagnostics, open->begin, mark);
}

static bool read_range(struct ranges *ranges, struct mark *mark, struct error *error) {
    struct task *task = ranges->task;
    struct stage_writer *writer = ranges->writer;
    uint64_t records = *writer->records;

    reader_narrow(task->reader, mark->begin, mark->end);
    mark->from = output_size(writer->output);

    bool written = writer->write(writer->context, error);
    mark->to = output_size(writer->output);
    mark->records = *writer->records - records;
    mark->diagnostics = reader_diagnostics(task->reader);
    add_mark(ranges, mark);
    return written;
}

static bool copy_range(struct ranges *ranges, const struct blob *earlier, struct mark *mark,
                       struct error *error) {
    struct output *output = ranges->writer->output;
    uint64_t start = output_size(output);

    for (size_t size; mark->from < mark->to; mark->from += size) {
        struct buffer *out = output_buffer(output);

        size = MIN(mark->to - mark->from, OUTPUT_WRITE_SIZE);
        if (!blob_read(earlier, mark->from, buffer_reserve(out, size), size, error))
            return false;
        out->size += size;
        if (out->size >= OUTPUT_WRITE_SIZE && !output_commit(output, error))
            return false;
    }

    mark->from = start;
    mark->to = output_size(output);
    *ranges->writer->records += mark->records;
    add_mark(ranges, mark);
    return true;
}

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

/* A root that merges runs once, from the earlier output as its state, over the rest if any. */
static bool resume(struct ranges *ranges, struct blob *earlier, const struct mark *mark,
                   struct wire *in, struct error *error) {
    struct task *task = ranges->task;
    struct mark rest = {.begin = mark->end, .end = mark->end};

    add_mark(ranges, mark);
    if (wire_has_more(in)) {
        wire_number(in);
        mark_take(&rest, in);
    }
    if (task_root(task)->kind != STEP_SCATTER)
        return take_up_state(task, earlier, error) && read_range(ranges, &rest, error);

    task->earlier_scatter = shuffle_file_new(&earlier, 1, error);
    bool written = task->earlier_scatter && read_range(ranges, &rest, error);
    shuffle_file_free(task->earlier_scatter);
    return written;
}

static bool write_all(struct ranges *ranges, struct wire in, struct error *error) {
    struct node *root = task_root(ranges->task);
    bool merges = step_kind_merges(root->kind);
    uint64_t wanted = root->kind == STEP_LIMIT ? root->option : UINT64_MAX;
    bool good = true;

    ranges->spacing = wire_number(&in);
    while (good && wire_has_more(&in) && *ranges->writer->records < wanted) {
        size_t number = wire_number(&in);
        struct mark mark;

        if (root->kind == STEP_LIMIT)
            root->option = wanted - *ranges->writer->records;
        if (!mark_take(&mark, &in))
            return error_set(error, EIO, "a task's ranges arrived malformed");

        struct blob *earlier = number ? find_earlier(ranges, number - 1, error) : NULL;
        if (!number)
            good = read_range(ranges, &mark, error);
        else if (merges)
            good = earlier && resume(ranges, earlier, &mark, &in, error);
        else
            good = earlier && copy_range(ranges, earlier, &mark, error);
    }
    return good;
}

/* The machine keeps nothing. Comparing a very large one would cost more than it saves. */
static bool may_remember_records(struct node *node, size_t index) {
    const struct function *function = &node->functions[index];
    struct value changed;
    struct error ignored;

    if (!function->object || (function->binding && !function->binding->touched))
        return false;

    struct value arguments[] = {{.kind = VALUE_OBJECT, .object = function->object},
                                value_bytes(function->pickle)};
    return function->pickle.size > LARGEST_CHECKED_FUNCTION ||
           !cpython_call_named("rddfs.worker.resuming", "has_changed", arguments,
                               COUNT_OF(arguments), &node->task->arena, &changed, &ignored) ||
           changed.integer;
}

/* A function that has changed its own variables would not go on from a mark as it did here. */
static void report_marks(struct ranges *ranges) {
    struct task *task = ranges->task;
    struct message message = {0};

    for (struct node *node = task->nodes; node < task->nodes + task->node_count; node++)
        for (size_t i = 0; i < node->body->function_count; i++)
            if (may_remember_records(node, i))
                return;

    close_mark(ranges);
    wire_put_bytes(message_start(&message, MESSAGE_MARKS), buffer_slice(&ranges->marks));
    daemon_socket_send(&message);
    message_release(&message);
}

bool task_ranges_write(struct task *task, struct stage_writer *writer, struct error *error) {
    struct ranges ranges = {.task = task, .writer = writer};

    task->reader = stage_input_open_split(task->nodes, error);
    if (!task->reader)
        return false;

    bool written = write_all(&ranges, wire_over(buffer_slice(&task->ranges)), error);
    if (written)
        report_marks(&ranges);
    else
        reader_locate_error(task->reader, error);
    stage_input_close_split(task->nodes, task->reader, buffer_slice(&ranges.diagnostics));
    task->reader = NULL;

    vector_each (earlier, &ranges.earlier)
        blob_release(*earlier);
    vector_release(&ranges.earlier);
    buffer_release(&ranges.diagnostics);
    buffer_release(&ranges.marks);
    buffer_release(&ranges.open_diagnostics);
    return written;
}
