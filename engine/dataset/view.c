/*
 * A view learns its pieces' sizes from the front, by computing them or from the version's memory,
 * and then holds every piece to the digest that it learnt. So its offsets never move, even when a
 * piece is evicted and rebuilt.
 *
 *     | known | known | growing: read while it is being written | not looked at ...
 */
#include "dataset/view.h"

#include <unistd.h>

#include "base/assertion.h"
#include "base/clock.h"
#include "base/file.h"
#include "dataset/known_files.h"
#include "dataset/part_pass.h"
#include "dataset/part_readers.h"
#include "dataset/streamed.h"
#include "sched/readahead.h"

/* A reader that is served sooner, and asks for no more, as `head`, starts no other partition. */
#define READ_AHEAD_DELAY (20 * MILLISECOND)

struct view {
    struct resolved_target resolved;
    struct content content;

    /* The monitor's. They admit one call at a time to the rest, in a wait that can be interrupted.
     */
    bool busy, contended;

    bool laid_out;
    struct layout layout;
    struct readahead readahead; /* has no job while the view rests */
    VECTOR(struct piece) known; /* sizes and records count from the start of the file */
    struct task *growing;       /* kept while unfinished, since a reader has seen its start */
    struct stream_place place;  /* in that */
    struct extent remembered;   /* how far the version's memory was last found to reach */
    uint64_t failed_piece_size; /* how much a piece gave before it failed */
    bool in_demand;

    /* Kept through a rest, for checking what is rebuilt after it. */
    struct blob *partial_output; /* of the growing piece */
    struct outcomes outcomes;
};

static struct monitor *monitor_of(const struct view *view) {
    return engine_monitor(view->resolved.version->engine);
}

static struct piece known_before(const struct view *view, uint64_t index) {
    return index ? view->known.items[index - 1] : (struct piece){0};
}

static struct part part_at(void *context, uint64_t index) {
    const struct view *view = context;
    uint64_t records = known_before(view, MIN(index, view->known.count)).records;

    return layout_part(&view->layout, index, records);
}

static bool is_complete(const struct view *view) {
    return !layout_has_piece(&view->layout, view->known.count,
                             known_before(view, view->known.count).records);
}

static bool enter(struct view *view, const struct waiter *waiter, struct error *error) {
    struct monitor *monitor = monitor_of(view);

    monitor_lock(monitor);
    while (view->busy && (view->contended = true) && monitor_wait(monitor, waiter, error))
        continue;
    bool entered = !view->busy;
    view->busy = true;
    monitor_unlock(monitor);
    return entered;
}

static void leave(struct view *view) {
    struct monitor *monitor = monitor_of(view);

    monitor_lock(monitor);
    if (view->contended)
        monitor_wake(monitor);
    view->busy = view->contended = false;
    monitor_unlock(monitor);
}

static bool resume(struct view *view, const struct waiter *waiter, struct error *error) {
    struct version *version = view->resolved.version;

    if (!resolved_target_require_step(&view->resolved, error))
        return false;
    if (!view->readahead.job) {
        view->readahead =
            (struct readahead){.job = job_new(&version->engine->scheduler, version->evaluation),
                               .part_at = part_at,
                               .context = view,
                               .streams = true};
        view->readahead.job->outcomes = view->outcomes;
        view->outcomes = (struct outcomes){0};
    }
    if (!view->laid_out)
        view->laid_out =
            layout_init(&view->layout, &view->resolved, view->content,
                        (struct header_search){true, view->readahead.job, waiter}, error);
    view->readahead.count = view->layout.count;
    return view->laid_out;
}

static void drop_growing(struct view *view) {
    streamed_leave(view->resolved.version->engine, &view->place);
    if (view->growing)
        planner_leave(view->readahead.job, view->growing);
    view->growing = NULL;
}

static void add_known(struct view *view, struct piece piece) {
    struct piece before = known_before(view, view->known.count);

    vector_push(&view->known, (struct piece){before.size + piece.size,
                                             before.records + piece.records, piece.digest});
    drop_growing(view);
    blob_release(view->partial_output);
    view->partial_output = NULL;
}

/* How many records take/N wants of a partition depends on those before it. */
static void read_ahead(struct view *view, const struct waiter *waiter) {
    view->in_demand = true;
    if (view->content.kind != CONTENT_TAKE)
        readahead_fill(&view->readahead, waiter);
}

static struct task *seek(struct view *view, uint64_t index, uint64_t within,
                         const struct waiter *waiter) {
    struct task *task = readahead_seek(&view->readahead, index, waiter);

    readahead_advance(&view->readahead, within, index == view->known.count ? view->growing : NULL);
    if (view->in_demand || view->readahead.streak)
        read_ahead(view, waiter);
    return task;
}

/* Waits for a piece to be finished, and learns it or checks it against what was learnt. */
static struct blob *await_piece(struct view *view, uint64_t index, struct task *task,
                                const struct waiter *waiter, struct error *error) {
    struct blob *output = planner_await(view->readahead.job, task, waiter, error);
    struct output_meta meta;

    if (!output)
        return NULL;
    output_meta_read(output, &meta);

    if (index == view->known.count) {
        struct piece piece = {blob_size(output), meta.records, meta.digest};

        if (view->partial_output && !output_meta_check_start(output, view->partial_output, error))
            return NULL;
        piece_remember(&view->layout, part_at(view, index), piece);
        add_known(view, piece);
    } else if (!digest_equal(view->known.items[index].digest, meta.digest)) {
        output_meta_fail_nondeterministic(error);
        return NULL;
    }
    return output;
}

/* A chunk ends where one of the blob's places does, so that it seldom needs a copy. */
static bool take_finished(struct blob *output, uint64_t within, size_t size,
                          struct held_bytes *chunk, struct error *error) {
    uint64_t end = within < output->head.size          ? output->head.size
                   : within < blob_memory_size(output) ? blob_memory_size(output)
                                                       : blob_size(output);

    size = MIN(size, end - within);
    chunk->bytes = (struct slice){blob_peek(output, within, size), size};
    if (chunk->bytes.data) {
        chunk->blob = blob_retain(output);
        return true;
    }
    chunk->bytes.data = buffer_reserve(&chunk->copy, size);
    return blob_read(output, within, chunk->copy.data, size, error);
}

/* Called under the monitor, which it leaves. The head may move, but the files only grow. */
static bool take_growing(struct view *view, struct task *task, uint64_t within, size_t size,
                         struct held_bytes *chunk, struct error *error) {
    struct blob *output = task->output;
    struct blob files = {.head = output->head,
                         .discarded = output->discarded,
                         .discarded_digest = output->discarded_digest,
                         .regions = {output->regions[BLOB_MEMORY], output->regions[BLOB_DISK]}};
    bool in_head = within < output->head.size;

    size = MIN(size, (in_head ? output->head.size : blob_size(output)) - within);
    chunk->bytes = (struct slice){buffer_reserve(&chunk->copy, size), size};
    chunk->blob = blob_retain(output);
    if (in_head)
        memcpy(chunk->copy.data, output->head.data + within, size);

    task->exposed = true;
    task->wants += !view->growing;
    view->growing = task;
    uint64_t passed = streamed_advance(view->resolved.version->engine, &view->place, task, within);
    monitor_unlock(monitor_of(view));

    if (passed)
        streamed_discard(view->resolved.version->engine, task, output, &files, passed);
    return in_head || blob_read(&files, within, chunk->copy.data, size, error);
}

static bool can_read(const struct task *task, uint64_t within) {
    return task_has_ended(task) || (task->output && blob_size(task->output) > within);
}

/* Gives bytes of the first piece that is not known yet, or gets to know it. */
static bool advance(struct view *view, uint64_t offset, size_t size, struct held_bytes *chunk,
                    struct waiter *waiter, struct error *error) {
    uint64_t index = view->known.count, within = offset - known_before(view, index).size;
    struct monitor *monitor = monitor_of(view);
    struct piece piece;

    if (!view->growing && !view->partial_output &&
        piece_recall(&view->layout, part_at(view, index), &piece) && within >= piece.size) {
        add_known(view, piece);
        return true;
    }

    /* After a seek away and back, the readahead may have another task for the same part. */
    struct task *sought = seek(view, index, within, waiter), *task = view->growing ?: sought;

    /* What was read before a rest is checked against the whole piece. */
    if (view->partial_output) {
        read_ahead(view, waiter);
        return await_piece(view, index, task, waiter, error);
    }

    monitor_lock(monitor);
    waiter->deadline = view->in_demand ? 0 : clock_now() + READ_AHEAD_DELAY;
    while (!can_read(task, within) && monitor_wait(monitor, waiter, error))
        continue;
    waiter->deadline = 0;

    bool ended = task_has_ended(task);
    if (task->state == TASK_FAILED && task->output)
        view->failed_piece_size = blob_size(task->output);
    if (!ended && can_read(task, within))
        return take_growing(view, task, within, size, chunk, error);
    monitor_unlock(monitor);

    if (ended)
        return await_piece(view, index, task, waiter, error);
    if (error->code != ETIMEDOUT)
        return false;
    read_ahead(view, waiter);
    return true;
}

static bool read_known(struct view *view, uint64_t offset, size_t size, struct held_bytes *chunk,
                       const struct waiter *waiter, struct error *error) {
    uint64_t low = 0, high = view->known.count - 1;

    while (low < high) {
        uint64_t middle = low + (high - low) / 2;

        if (view->known.items[middle].size <= offset)
            low = middle + 1;
        else
            high = middle;
    }

    uint64_t within = offset - known_before(view, low).size;
    struct blob *output = await_piece(view, low, seek(view, low, within, waiter), waiter, error);
    if (output && within < output->discarded) {
        readahead_stop(&view->readahead);
        output = await_piece(view, low, seek(view, low, within, waiter), waiter, error);
    }
    return output && take_finished(output, within, size, chunk, error);
}

static bool read_at(struct view *view, uint64_t offset, size_t size, struct held_bytes *chunk,
                    struct waiter *waiter, struct error *error) {
    if (!resume(view, waiter, error))
        return false;

    while (!chunk->bytes.size) {
        uint64_t known_size = known_before(view, view->known.count).size;

        if (offset < known_size)
            return read_known(view, offset, size, chunk, waiter, error);
        if (is_complete(view)) {
            version_record_read(view->resolved.version, view->resolved.step, view->content, NULL);
            if (view->resolved.is_dataset && view->content.kind == CONTENT_DATA &&
                !*view->content.ending)
                known_size_save(view->resolved.version, known_size);
            if (view->resolved.is_dataset)
                known_file_save(&view->layout, view->known.items, view->known.count);
            return true;
        }
        if (!advance(view, offset, size, chunk, waiter, error))
            return false;
    }
    return true;
}

static void record_failure(struct view *view, const struct error *error) {
    if (view->resolved.step && error->code != EINTR && error->code != ESHUTDOWN)
        version_record_read(view->resolved.version, view->resolved.step, view->content, error);
}

bool view_read(struct view *view, uint64_t offset, size_t size, struct held_bytes *chunk,
               struct waiter *waiter, struct error *error) {
    *chunk = (struct held_bytes){.bytes = {"", 0}};
    if (!size || !enter(view, waiter, error))
        return !size;

    bool read = read_at(view, offset, size, chunk, waiter, error);
    if (!read) {
        record_failure(view, error);
        held_bytes_release(chunk);
    }
    view->in_demand = true;
    leave(view);
    return read;
}

void held_bytes_release(struct held_bytes *chunk) {
    blob_release(chunk->blob);
    buffer_release(&chunk->copy);
    *chunk = (struct held_bytes){.bytes = {"", 0}};
}

bool view_measure(struct view *view, uint64_t *size, struct waiter *waiter, struct error *error) {
    struct held_bytes none = {0};

    if (!enter(view, waiter, error))
        return false;

    view->in_demand = true;
    bool measured = read_at(view, UINT64_MAX, 1, &none, waiter, error);
    *size = known_before(view, view->known.count).size + (measured ? 0 : view->failed_piece_size);
    if (!measured)
        record_failure(view, error);
    leave(view);
    return measured;
}

struct content_status view_peek(struct view *view) {
    struct content_status status = {SIZE_UNKNOWN, version_modified(view->resolved.version)};
    struct waiter no_wait = {.interrupted = true};
    struct error ignored;

    if (!enter(view, &no_wait, &ignored))
        return status;
    if (view->remembered.pieces <= view->known.count)
        view->remembered =
            (struct extent){view->known.count, known_before(view, view->known.count)};
    if (view->laid_out)
        status.size = known_size_of(&view->layout, &view->remembered);
    else
        status = known_size_peek(&view->resolved, view->content);
    leave(view);
    return status;
}

bool view_peek_part(struct view *view, struct content part, struct content_status *status) {
    if (!view->resolved.step || part.number >= view->resolved.step->partitions)
        return false;
    *status = known_size_peek(&view->resolved, part);
    return true;
}

static void rest(struct view *view) {
    if (!view->readahead.job)
        return;
    drop_growing(view);
    readahead_stop(&view->readahead);
    view->outcomes = view->readahead.job->outcomes;
    view->readahead.job->outcomes = (struct outcomes){0};
    if (view->content.kind == CONTENT_PART && view->laid_out && is_complete(view))
        part_pass_close_job(view->resolved.version, view->readahead.job);
    else
        planner_close_job(view->readahead.job);
    view->readahead.job = NULL;
    view->in_demand = false;
}

void view_rest(struct view *view) {
    struct waiter no_wait = {.interrupted = true};
    struct error ignored;

    if (!enter(view, &no_wait, &ignored))
        return;
    if (view->growing) {
        monitor_lock(monitor_of(view));
        view->partial_output = blob_copy(view->growing->output);
        monitor_unlock(monitor_of(view));
    }
    rest(view);
    leave(view);
}

static void release(struct view *view) {
    rest(view);
    blob_release(view->partial_output);
    outcomes_release(&view->outcomes);
    vector_release(&view->known);
}

/* Takes the resolved target. */
static struct view *view_of(struct resolved_target resolved, struct content content,
                            struct error *error) {
    bool exists = resolved.step
                      ? content.kind != CONTENT_PART || content.number < resolved.step->partitions
                      : version_state(resolved.version) == VERSION_FAILED;

    if (content_stands_alone(content) && content.stamp != part_readers_stamp(resolved.version))
        error_format(error, ESTALE, "the dataset has changed since its parts were listed");
    else if (!exists)
        error_format(error, ENOENT, "there is no such step or partition");
    else {
        struct view *view = NEW(struct view);

        view->resolved = resolved;
        view->content = content;
        return view;
    }
    resolved_target_close(&resolved);
    return NULL;
}

static struct view *open_for(struct engine *engine, struct target target, struct content content,
                             struct version_demand demand, struct error *error) {
    struct resolved_target resolved;

    return resolved_target_open(&resolved, engine, target, demand, error)
               ? view_of(resolved, content, error)
               : NULL;
}

struct view *view_open(struct engine *engine, struct target target, struct content content,
                       struct waiter *waiter, struct error *error) {
    return open_for(engine, target, content, (struct version_demand){DEPTH_WHOLE, .waiter = waiter},
                    error);
}

struct view *view_open_part(struct engine *engine, struct target target, struct content content,
                            pid_t process, bool only_examines, struct waiter *waiter,
                            struct error *error) {
    struct part_request request = {target, content, process, only_examines};
    struct version_demand demand = {DEPTH_WHOLE, .waiter = waiter};
    struct resolved_target resolved;

    ASSERT(content.kind == CONTENT_PART);
    if (part_readers_continue(engine, request, &resolved))
        return view_of(resolved, content, error);

    if (only_examines)
        demand.pass = (struct pass_step){(uint64_t)process, content.number};
    if (!resolved_target_open(&resolved, engine, target, demand, error))
        return NULL;
    if (resolved.step)
        part_readers_begin(&resolved, request);
    return view_of(resolved, content, error);
}

bool view_list_parts(struct view *view, struct target target, bool stamped, pid_t process,
                     uint64_t *count, uint32_t *stamp, struct error *error) {
    if (!resolved_target_require_step(&view->resolved, error))
        return false;

    *count = view->resolved.step->partitions;
    *stamp = part_readers_stamp(view->resolved.version);
    part_readers_list(&view->resolved, target, stamped, process);
    return true;
}

struct view *view_open_followed(struct engine *engine, struct target target, struct content content,
                                struct streaming *streaming, struct waiter *waiter,
                                struct error *error) {
    return open_for(engine, target, content,
                    (struct version_demand){DEPTH_WHOLE, .waiter = waiter, .followed = streaming},
                    error);
}

const struct resolved_target *view_target(const struct view *view) {
    return &view->resolved;
}

const struct layout *view_layout(const struct view *view) {
    return &view->layout;
}

void view_show(struct view *view, struct step *render) {
    view->layout = (struct layout){.version = view->resolved.version,
                                   .content = view->content,
                                   .count = render->partitions,
                                   .first_render = render,
                                   .render = render};
    view->laid_out = true;
}

void view_close(struct view *view) {
    release(view);
    resolved_target_close(&view->resolved);
    free(view);
}

bool view_print(struct version *version, struct step *step, struct error *error) {
    enum {
        CHUNK_BYTES = 1 << 20
    };
    struct view view = {.resolved = {version, step, true}, .in_demand = true};
    uint64_t offset = 0, before;
    struct held_bytes chunk;
    bool printed;

    do {
        before = offset;
        printed = view_read(&view, offset, CHUNK_BYTES, &chunk, &version->runner, error) &&
                  (file_write(STDOUT_FILENO, chunk.bytes) ||
                   error_system(error, "cannot write to standard output"));
        offset += chunk.bytes.size;
        held_bytes_release(&chunk);
    } while (printed && offset > before);

    release(&view);
    return printed;
}
