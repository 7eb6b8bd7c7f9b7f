#include "exec/stage_input.h"

#include "base/vector.h"
#include "columns/chunk.h"
#include "exec/blob_stream.h"
#include "exec/input_faults.h"
#include "exec/stage_stream.h"
#include "reader/reader.h"
#include "work/daemon_socket.h"
#include "work/failed_value.h"

enum {
    /* In a task of several splits, an origin's bits above these hold the number of its node. */
    ORIGIN_BITS = 40,
    /* The tasks of a gather alternate with others, at most this many between two. */
    SHUFFLE_PATIENCE = 2
};

#define ORIGIN_MASK (((uint64_t)1 << ORIGIN_BITS) - 1)

/* Marks the origin of a record that comes from no file: its place among its node's, from 1. */
#define ORIGIN_COUNTED ((uint64_t)1 << 63)

struct stage_input {
    struct stream stream;
    struct node *node;
    struct stream *records;

    struct reader *reader;
    VECTOR(uint64_t) origins;
    uint64_t given;            /* records, unless there is a reader */
    const struct chunk *chunk; /* that was given last */

    struct shuffle shuffle;
    VECTOR(struct scattered *) sides;
};

struct kept_shuffle {
    uint64_t id;
    struct scattered *scattered;
    unsigned idle_tasks;
};

static VECTOR(struct kept_shuffle) kept_shuffles;

static bool request(enum message_type type, size_t number, struct message *message,
                    struct error *error) {
    wire_put_number(message_start(message, type), number);
    return daemon_socket_request(message, error);
}

static void close_split(const struct node *node, struct reader *reader) {
    struct message message = {0};
    struct buffer *fields = message_start(&message, MESSAGE_CLOSE);
    struct slice own = reader ? reader_diagnostics(reader) : slice_of("");
    struct buffer diagnostics = {0};

    buffer_append(&diagnostics, own.data, own.size);
    input_faults_take(&diagnostics);
    wire_put_number(fields, node_number(node));
    wire_put_digest(fields, reader ? reader_digest(reader) : (struct digest){0});
    wire_put_bytes(fields, buffer_slice(&diagnostics));
    buffer_release(&diagnostics);
    daemon_socket_send(&message);
    message_release(&message);
    if (reader)
        reader_free(reader);
}

static struct reader *open_split(const struct node *node, struct error *error) {
    struct message message = {0};
    struct reader *reader = NULL;

    if (request(MESSAGE_OPEN, node_number(node), &message, error)) {
        reader = reader_new(&message, error);
        if (!reader)
            close_split(node, NULL);
    }
    message_release(&message);
    return reader;
}

static bool receive_blobs(enum message_type type, size_t number, struct blobs *blobs,
                          struct error *error) {
    struct message message = {0};

    daemon_socket_acquire();

    bool ok = request(type, number, &message, error);
    struct wire in = message_fields(&message);
    for (uint64_t count = ok ? wire_number(&in) : 0; ok && count; count--) {
        struct blob *blob = daemon_socket_receive(&message, MESSAGE_BLOB, error)
                                ? blob_take(&message, error)
                                : NULL;

        ok = blob != NULL;
        if (ok)
            vector_push(&blobs->list, blob);
    }

    daemon_socket_release();
    message_release(&message);
    if (!ok)
        blobs_release(blobs);
    return ok;
}

static bool open_blobs(const struct node *node, struct blobs *blobs, struct error *error) {
    struct blob *first = node->task->first_input;

    if (!first || node_number(node) > 0)
        return receive_blobs(MESSAGE_OPEN, node_number(node), blobs, error);
    vector_push(&blobs->list, blob_retain(first));
    return true;
}

struct blob *stage_input_fetch_earlier(struct error *error) {
    struct blobs blobs = {0};
    struct blob *blob = NULL;

    if (receive_blobs(MESSAGE_EARLIER, 0, &blobs, error))
        blob = vector_pop(&blobs.list);
    blobs_release(&blobs);
    return blob;
}

static struct scattered *find_scattered(const struct node *stored, struct error *error) {
    vector_each (kept, &kept_shuffles) {
        if (kept->id == stored->option) {
            kept->idle_tasks = 0;
            return kept->scattered;
        }
    }

    struct blobs blobs = {0};
    if (!open_blobs(stored, &blobs, error))
        return NULL;

    struct scattered *scattered = scattered_new(blobs.list.items, blobs.list.count, error);
    if (scattered)
        vector_push(&kept_shuffles, (struct kept_shuffle){stored->option, scattered, 0});
    blobs_release(&blobs);
    return scattered;
}

void stage_input_forget_shuffles(void) {
    size_t count = 0;

    vector_each (kept, &kept_shuffles) {
        if (kept->idle_tasks++ < SHUFFLE_PATIENCE)
            kept_shuffles.items[count++] = *kept;
        else
            scattered_free(kept->scattered);
    }
    kept_shuffles.count = count;
}

static void free_scattered(void *scattered) {
    scattered_free(scattered);
}

/* For a local gather whose scatter is no task of its own. What it gives lasts as long as the task.
 */
static struct scattered *scatter_here(struct node *node, struct error *error) {
    struct task *task = node->task;
    struct shuffle shuffle = node_shuffle(node);
    struct output *output = output_new(shuffle.scratch, MIN(task->allowance, shuffle.memory));
    struct stream *records = stage_open(node->inputs[0], error);
    bool written = records && shuffle_scatter(&shuffle, records, output, error);

    stream_free(records);
    if (!written) {
        output_free(output);
        return NULL;
    }

    struct blob *blob = output_finish(output, error);
    struct scattered *scattered = blob ? scattered_new(&blob, 1, error) : NULL;
    blob_release(blob);
    arena_defer(&task->arena, free_scattered, scattered);
    return scattered;
}

static struct stream *open_gather(struct stage_input *input, struct error *error) {
    for (size_t i = 0; i < input->node->input_count; i++) {
        struct node *node = input->node->inputs[i];
        struct scattered *side =
            node->kind == STEP_SCATTER ? scatter_here(node, error) : find_scattered(node, error);

        if (!side)
            return NULL;
        vector_push(&input->sides, side);
    }
    input->shuffle = node_shuffle(input->node);
    return shuffle_gather(&input->shuffle, input->sides.items, input->sides.count, error);
}

static struct stream *open_records(struct stage_input *input, struct error *error) {
    struct blobs blobs = {0};

    if (input->node->kind == STEP_GATHER)
        return open_gather(input, error);
    if (input->node->kind != STEP_FILES)
        return open_blobs(input->node, &blobs, error) ? blob_stream(blobs) : NULL;

    input->reader = open_split(input->node, error);
    return input->reader ? reader_stream(input->reader) : NULL;
}

static uint64_t qualify(const struct node *node, uint64_t origin) {
    if (!origin || origin > ORIGIN_MASK || node_number(node) >= ORIGIN_COUNTED >> ORIGIN_BITS)
        return 0;
    return (uint64_t)node_number(node) << ORIGIN_BITS | origin;
}

static void count_origins(struct stage_input *input, struct batch *batch) {
    uint64_t first = qualify(input->node, input->given + 1);

    input->given += batch->count;
    while (first && input->origins.count < batch->count)
        vector_push(&input->origins, 0);

    uint64_t *origins = first ? input->origins.items : NULL;
    for (size_t i = 0, count = first ? batch->count : 0; i < count; i++)
        origins[i] = ORIGIN_COUNTED | (first + i);
    batch->origins = origins;
}

/* A step that is read may serve many questions, so the profile is that of the step after it. */
static struct read_profile *profile_of(const struct stage_input *input) {
    return &(input->node->reader ?: input->node)->input_profile;
}

static void finish_chunk(struct stage_input *input) {
    struct read_profile *profile = profile_of(input);
    struct buffer fields = {0};

    if (!input->chunk)
        return;
    profile->chunks++;
    profile->skipped_chunks += input->chunk->is_skipped;
    chunk_list_loaded(input->chunk, &fields);
    read_profile_add_fields(profile, buffer_slice(&fields));
    buffer_release(&fields);
    input->chunk = NULL;
}

static bool stage_input_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct stage_input *input = CONTAINER_OF(stream, struct stage_input, stream);
    struct task *task = input->node->task;

    if (task->hurried && pthread_equal(task->thread, pthread_self()) &&
        !output_report_if_due(task->hurried, error))
        return false;

    finish_chunk(input);
    if (!stream_next(input->records, batch, error)) {
        if (task->split_count > 1)
            error->origin = qualify(input->node, error->origin);
        return false;
    }

    input->chunk = batch->chunk;
    profile_of(input)->searched_bytes += task_metrics.searched_bytes;
    task_metrics.searched_bytes = 0;
    task_metrics.records += batch->count;
    if (batch->chunk && !input->reader) {
        batch->first_origin = qualify(input->node, input->given + 1);
        batch->first_origin |= batch->first_origin ? ORIGIN_COUNTED : 0;
        input->given += batch->count;
    } else if (batch->chunk && task->split_count > 1) {
        batch->first_origin = qualify(input->node, batch->first_origin);
    } else if (!input->reader) {
        count_origins(input, batch);
    } else if (task->split_count > 1 && batch->origins) {
        input->origins.count = 0;
        for (size_t i = 0; i < batch->count; i++)
            vector_push(&input->origins, qualify(input->node, batch->origins[i]));
        batch->origins = input->origins.items;
    }
    return true;
}

static void stage_input_demand(struct stream *stream, struct demand demand) {
    struct stage_input *input = CONTAINER_OF(stream, struct stage_input, stream);

    if (input->node->task->may_skip)
        stream_demand(input->records, demand);
}

static void stage_input_free(struct stream *stream) {
    struct stage_input *input = CONTAINER_OF(stream, struct stage_input, stream);

    finish_chunk(input);
    stream_free(input->records);
    if (input->reader)
        close_split(input->node, input->reader);
    vector_release(&input->origins);
    vector_release(&input->sides);
    free(input);
}

struct stream *stage_input_open(struct node *node, struct error *error) {
    struct stage_input *input = NEW(struct stage_input);

    input->stream = (struct stream){stage_input_next, stage_input_free, stage_input_demand};
    input->node = node;
    input->records = open_records(input, error);
    if (input->records)
        return &input->stream;

    stage_input_free(&input->stream);
    return NULL;
}

/* Takes the node's number out of the origin. */
static struct node *split_at_fault(struct task *task, struct error *error) {
    size_t number = 0;

    if (task->split_count > 1) {
        number = error->origin >> ORIGIN_BITS;
        error->origin &= ORIGIN_MASK;
    }
    for (; number < task->node_count; number++)
        if (task->nodes[number].kind == STEP_FILES)
            return &task->nodes[number];
    return NULL;
}

static void show_counted(struct task *task, struct error *error) {
    uint64_t origin = error->origin & ~ORIGIN_COUNTED, before = (origin & ORIGIN_MASK) - 1;
    struct error lesser;
    struct stream *records = stage_input_open(&task->nodes[origin >> ORIGIN_BITS], &lesser);

    for (struct batch batch; records && stream_next(records, &batch, &lesser) && batch.count;
         before -= batch.count) {
        if (before < batch.count) {
            failed_value_append("in the record", batch.records[before], error);
            break;
        }
    }
    stream_free(records);
    error->origin = 0;
}

/* The input is opened anew, because the stage may have moved on by now. */
void stage_input_locate_error(struct task *task, struct error *error) {
    if (error->origin & ORIGIN_COUNTED) {
        show_counted(task, error);
        return;
    }

    struct node *node = error->origin ? split_at_fault(task, error) : NULL;
    struct error lesser;
    struct reader *reader = node ? open_split(node, &lesser) : NULL;

    if (reader) {
        reader_locate_error(reader, error);
        close_split(node, reader);
    }
}
