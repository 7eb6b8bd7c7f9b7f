/* Feeds bytes to the readers of what the daemon and its workers send each other. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "../without_python.h"
#include "base/blob.h"
#include "base/file.h"
#include "exec/worker_task.h"
#include "reader/split.h"
#include "sched/output_meta.h"
#include "source/watch/watchlist.h"
#include "work/daemon_socket.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    LARGEST_INPUT = 4096 /* a socket takes this much without a reader */
};

static void require(bool condition) {
    if (!condition)
        abort();
}

/* The worker's link, to an engine that has no attachments. */
bool daemon_socket_request(struct message *message, struct error *error) {
    require(message->type == MESSAGE_FETCH);
    return error_set(error, ENOENT, "there is no such body");
}

/* Taking a task writes no output. */
void daemon_socket_send(const struct message *message) {
    (void)message;
    abort();
}

/* Whatever is accepted as messages is sent again as the same bytes. */
static void fuzz_frames(struct slice input) {
    struct message message = {0};
    struct error error;
    char echo[LARGEST_INPUT];
    int in[2], out[2];

    require(socketpair(AF_UNIX, SOCK_STREAM, 0, in) == 0 &&
            socketpair(AF_UNIX, SOCK_STREAM, 0, out) == 0);
    require(send(in[0], input.data, input.size, 0) == (ssize_t)input.size);
    file_close(&in[0]);

    for (size_t at = 0; channel_receive(in[1], &message, &error);) {
        require(channel_send(out[0], &message, &error));

        ssize_t size = recv(out[1], echo, sizeof echo, 0);
        require(size > 0 && memcmp(echo, input.data + at, (size_t)size) == 0);
        at += (size_t)size;
    }

    file_close(&in[1]);
    file_close(&out[0]);
    file_close(&out[1]);
    message_release(&message);
}

static void fuzz_error(const struct message *message) {
    struct error error;

    message_take_error(message, &error);
    require(error.code == EIO || error.code == ESTALE || error.code == ENOSPC);
}

/* Its files are empty, so only the head can be read. */
static void fuzz_blob(struct message *message) {
    struct error error;
    char bytes[LARGEST_INPUT + 1];

    for (int place = 0; place < BLOB_PLACES; place++)
        message_attach(message, memfd_create("region", MFD_CLOEXEC));

    struct blob *blob = blob_take(message, &error);
    require(message->fd_count == 0);
    if (blob)
        require(blob_read(blob, 0, bytes, blob->head.size, &error) &&
                !blob_read(blob, 0, bytes, blob->head.size + 1, &error));
    blob_release(blob);
}

static void fuzz_meta(struct slice input) {
    struct blob *blob = blob_new(), *again = blob_new();
    struct outcomes outcomes = {0};
    struct output_meta meta;
    struct error error;

    buffer_append(&blob->meta, input.data, input.size);
    if (output_meta_read(blob, &meta) && meta.size == blob_size(again)) {
        output_meta_write(&meta, again);
        size_t before_checksum = again->meta.size - sizeof(struct digest);
        require(memcmp(again->meta.data, input.data, before_checksum) == 0);
        if (outcomes_add(&outcomes, meta.shuffles, &error))
            require(outcomes_add(&outcomes, meta.shuffles, &error));
    }
    outcomes_release(&outcomes);
    blob_release(again);
    blob_release(blob);
}

/* A list that is refused adds nothing, and any list agrees with itself. No path is looked at. */
static void fuzz_watchlist(struct slice input) {
    struct watchlist *list = watchlist_new();
    struct buffer encoded = {0};
    bool merged = watchlist_merge(list, input, false);

    watchlist_encode(list, &encoded);
    require(encoded.size <= (merged ? input.size : 0));
    require(watchlist_merge(list, buffer_slice(&encoded), false));
    buffer_release(&encoded);
    watchlist_free(list);
}

/* Each node comes after its inputs. */
static void fuzz_task(const struct message *message) {
    const struct worker_settings settings = {"", 0, false};
    struct task task;
    struct error error;

    if (task_take(&task, message, &settings, &error))
        for (const struct node *node = task.nodes; node <= task_root(&task); node++)
            for (size_t i = 0; i < node->input_count; i++)
                require(node->inputs[i] >= task.nodes && node->inputs[i] < node);
    task_release(&task);
}

/* A split keeps its key on the way to a worker. */
static void fuzz_split(struct slice input) {
    struct wire in = wire_over(input);
    struct buffer encoded = {0};
    struct split split, again;

    split_take(&split, &in);
    if (!in.failed) {
        split_put(&split, &encoded);
        in = wire_over(buffer_slice(&encoded));
        split_take(&again, &in);
        require(!in.failed && digest_equal(split_key(&split, (struct digest){0}),
                                           split_key(&again, (struct digest){0})));
        split_release(&again);
    }
    buffer_release(&encoded);
    split_release(&split);
}

static void fuzz_body(struct slice body) {
    struct message message = {0};

    buffer_append(&message.body, body.data, body.size);
    fuzz_error(&message);
    fuzz_blob(&message);
    fuzz_task(&message);
    message_release(&message);
    fuzz_meta(body);
    fuzz_watchlist(body);
    fuzz_split(body);
}

/* Random bytes seldom form fields, so these stand for some: each a number, or how much to quote. */
static void spell_fields(struct slice input, struct buffer *body) {
    enum {
        FIRST_QUOTE = 0x80,
        ZERO_DIGEST = 0xfe,
        LARGEST_NUMBER = 0xff
    };

    for (size_t at = 0; at < input.size && body->size < LARGEST_INPUT / 2;) {
        size_t code = (uint8_t)input.data[at++];

        if (code < FIRST_QUOTE || code == LARGEST_NUMBER) {
            wire_put_number(body, code == LARGEST_NUMBER ? UINT64_MAX : code);
        } else if (code == ZERO_DIGEST) {
            wire_put_digest(body, (struct digest){0});
        } else {
            struct slice quoted = {input.data + at, MIN(code - FIRST_QUOTE, input.size - at)};

            wire_put_bytes(body, quoted);
            at += quoted.size;
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice input = {(const char *)data, MIN(size, LARGEST_INPUT)};
    struct buffer body = {0};

    fuzz_frames(input);
    fuzz_body(input);
    spell_fields(input, &body);
    fuzz_body(buffer_slice(&body));
    buffer_release(&body);
    return 0;
}
