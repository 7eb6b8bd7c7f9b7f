#include "dataset/action.h"

#include "base/clock.h"
#include "graph/part.h"
#include "sched/readahead.h"

enum {
    PIECE_BYTES = 4 << 20,
    SMALL_PIECE_BYTES = 64 << 10
};

/* A small piece waits this long for the parts after it, to save the driver a request for each. */
#define GATHERING_TIME (5 * MILLISECOND)
#define DRIVER_CHECK_INTERVAL (100 * MILLISECOND)

struct action {
    struct step *step;
    VECTOR(uint64_t) partitions;
    struct readahead readahead;
    uint64_t index, offset; /* of the next piece */
    struct map updates_sent;
};

static struct part part_at(void *context, uint64_t index) {
    const struct action *action = context;

    return (struct part){action->step,
                         action->partitions.count ? action->partitions.items[index] : index};
}

static void action_free(struct action *action) {
    if (action->readahead.job) {
        readahead_stop(&action->readahead);
        planner_close_job(action->readahead.job);
    }
    vector_release(&action->partitions);
    map_release(&action->updates_sent, NULL);
    free(action);
}

/* An action completes the outline, and is where a script stops if no more is wanted. */
static bool may_go_on(struct version *version, struct step *root, struct error *error) {
    struct monitor *monitor = engine_monitor(version->engine);

    monitor_lock(monitor);
    if (!version->outlined || version->state == VERSION_RUNNING)
        vector_push(&version->roots.all, root);
    if (!version->outlined)
        monitor_wake(monitor);
    version->outlined = true;
    version_abandon_if_unwanted(version);
    bool running = version->state == VERSION_RUNNING;
    monitor_unlock(monitor);
    return running || error_set(error, EINTR, "interrupted");
}

/* A persisted partition is put together from its pieces, which takes a step of its own. */
static struct step *divide(struct version *version, struct step *step, enum action_parts parts) {
    if (parts == ACTION_MERGED)
        return step_merging_blocks(step);
    if (parts == ACTION_BLOCKS)
        return step_in_blocks(step);
    if (!step_is_stored(step) || step_in_pieces(step) == step)
        return step;
    return evaluation_derive(version->evaluation, step, (struct derivation){.kind = STEP_UNION});
}

static bool take_parts(struct request *request, struct action *action, uint64_t *count) {
    *count = action->step->partitions;
    if (!wire_has_more(&request->in))
        return true;

    for (size_t listed = wire_count(&request->in); listed; listed--) {
        uint64_t part = wire_number(&request->in);

        if (part < action->step->partitions)
            vector_push(&action->partitions, part);
    }
    *count = action->partitions.count;
    return !request->in.failed;
}

bool action_start(struct request *request, struct error *error) {
    struct session *session = request->session;
    struct version *version = session->version;
    struct step *step = request_step(request);
    enum action_parts parts = wire_below(&request->in, ACTION_MERGED + 1);

    if (!step || request->in.failed)
        return request_fail_malformed(error);
    if (!may_go_on(version, step, error))
        return false;

    struct action *action = NEW(struct action);
    uint64_t count;

    action->step = divide(version, step, parts);
    if (!take_parts(request, action, &count)) {
        action_free(action);
        return request_fail_malformed(error);
    }

    action->readahead =
        (struct readahead){.job = job_new(&version->engine->scheduler, version->evaluation),
                           .count = count,
                           .part_at = part_at,
                           .context = action,
                           .eager = true};
    wire_put_number(&request->reply, session->actions.count);
    wire_put_number(&request->reply, count);
    vector_push(&session->actions, action);
    return true;
}

static struct action **take_action(struct request *request) {
    size_t id = wire_below(&request->in, request->session->actions.count);

    return request->in.failed || !request->session->actions.items[id]
               ? NULL
               : &request->session->actions.items[id];
}

/* Nobody listens to the driver meanwhile, so its death has to be looked for. */
static struct blob *await_partition(struct session *session, struct action *action,
                                    struct error *error) {
    struct waiter *waiter = &session->version->runner;
    struct task *task = readahead_seek(&action->readahead, action->index, waiter);
    struct blob *output;

    readahead_fill(&action->readahead, waiter);
    do {
        waiter->deadline = clock_now() + DRIVER_CHECK_INTERVAL;
        output = planner_await(action->readahead.job, task, waiter, error);
    } while (!output && error->code == ETIMEDOUT && !process_has_ended(session->driver));
    waiter->deadline = 0;
    return output;
}

static void put_updates(struct request *request, struct action *action, const struct blob *output,
                        struct buffer *out) {
    struct output_meta meta;

    output_meta_read(output, &meta);
    for (struct wire in = wire_over(meta.updates); wire_has_more(&in);) {
        struct digest plan_digest = wire_digest(&in);
        uint64_t partition = wire_number(&in);
        struct slice bytes = wire_bytes(&in);
        struct digest name = digest_join_number(plan_digest, partition);
        size_t id_plus_one = map_get_number(&request->session->accumulating, plan_digest);

        if (id_plus_one && !map_get(&action->updates_sent, name)) {
            map_put(&action->updates_sent, name, action);
            wire_put_number(out, id_plus_one - 1);
            wire_put_number(out, partition);
            wire_put_bytes(out, bytes);
        }
    }

    for (struct wire in = wire_over(meta.summaries); wire_has_more(&in);) {
        struct digest name = wire_digest(&in);

        if (!map_get(&action->updates_sent, name)) {
            map_put(&action->updates_sent, name, action);
            put_updates(request, action,
                        evaluation_summary(action->readahead.job->evaluation, name)->blob, out);
        }
    }
}

struct answer {
    uint64_t ended; /* parts */
    struct buffer records, updates;
};

static bool add_piece(struct request *request, struct action *action, const struct blob *output,
                      struct answer *answer, struct error *error) {
    size_t size = MIN(blob_size(output) - action->offset, PIECE_BYTES);

    if (!blob_read(output, action->offset, buffer_reserve(&answer->records, size), size, error))
        return false;
    answer->records.size += size;
    action->offset += size;
    if (action->offset == blob_size(output)) {
        put_updates(request, action, output, &answer->updates);
        action->offset = 0;
        action->index++;
        answer->ended++;
    }
    return true;
}

/* A failure is left for the next request. Whoever lists the parts may not want them all. */
static void add_small_parts(struct request *request, struct action *action, struct answer *answer) {
    struct waiter *waiter = &request->session->version->runner;
    int64_t deadline = clock_now() + GATHERING_TIME;
    struct error ignored;

    while (!action->partitions.count && action->index < action->readahead.count &&
           answer->records.size < SMALL_PIECE_BYTES) {
        struct task *task = readahead_seek(&action->readahead, action->index, waiter);

        readahead_fill(&action->readahead, waiter);
        waiter->deadline = deadline;
        struct blob *output = planner_await(action->readahead.job, task, waiter, &ignored);
        waiter->deadline = 0;
        if (!output || blob_size(output) > SMALL_PIECE_BYTES ||
            !add_piece(request, action, output, answer, &ignored))
            return;
    }
}

bool action_next(struct request *request, struct error *error) {
    struct action **entry = take_action(request);
    if (!entry || (*entry)->index == (*entry)->readahead.count)
        return request_fail_malformed(error);

    struct action *action = *entry;
    struct blob *output = await_partition(request->session, action, error);
    struct answer answer = {0};
    bool read = output && add_piece(request, action, output, &answer, error);

    if (read) {
        add_small_parts(request, action, &answer);
        wire_put_number(&request->reply, answer.ended);
        wire_put_bytes(&request->reply, buffer_slice(&answer.records));
        buffer_append(&request->reply, answer.updates.data, answer.updates.size);
    }
    buffer_release(&answer.records);
    buffer_release(&answer.updates);
    return read;
}

bool action_forget(struct request *request, struct error *error) {
    struct action **entry = take_action(request);

    if (!entry)
        return request_fail_malformed(error);
    action_free(*entry);
    *entry = NULL;
    return true;
}

void actions_release(struct session *session) {
    vector_each (action, &session->actions)
        if (*action)
            action_free(*action);
    vector_release(&session->actions);
}
