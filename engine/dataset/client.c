/*
 * A client is a user's own Python, in rddfs.context(). It has an evaluation for each call of the
 * API, and cancels one by hanging up on it.
 */
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/file.h"
#include "dataset/driver_session.h"
#include "dataset/eviction.h"
#include "dataset/warnings.h"

/* No script can have this name. */
static const char client_name[] = "_client";

struct call {
    struct version *version;
    struct evaluation *keeper;
    int socket, account;
};

/* A call's thread may be waiting for a task or a script, and so not see the client go. */
struct watched_calls {
    VECTOR(struct pollfd) events; /* the first is the client's own socket */
    VECTOR(struct version *) versions;
};

static void write_account(struct version *version, int pipe) {
    struct buffer text = {0}, account = {0};

    warnings_print(version->evaluation, &text);
    wire_put_bytes(&account, buffer_slice(&text));
    text.size = 0;
    engine_report_stats(version->engine, &text);
    wire_put_bytes(&account, buffer_slice(&text));

    file_write(pipe, buffer_slice(&account));
    buffer_release(&account);
    buffer_release(&text);
}

static void call_free(struct call *call) {
    file_close(&call->socket);
    file_close(&call->account);
    eviction_leave(call->version);
    evaluation_release(call->keeper);
    free(call);
}

static void serve_call(void *argument) {
    struct call *call = argument;

    session_serve_client(call->version, call->socket, call->keeper);
    call->socket = -1;
    write_account(call->version, call->account);
    call_free(call);
}

/* On failure the client finds both descriptors closed. */
static void begin_call(struct engine *engine, const struct message *message,
                       struct evaluation *keeper, struct watched_calls *watched) {
    struct version *version =
        version_new(engine, (struct target){TARGET_SCRIPT, client_name}, false);
    struct call *call = NEW(struct call);
    int copy = fcntl(message->fds[0], F_DUPFD_CLOEXEC, 0);
    struct error ignored;

    *call = (struct call){version, evaluation_retain(keeper), message->fds[0], message->fds[1]};
    version->asked = version->started;
    version->wanted[DEPTH_WHOLE] = 1;

    monitor_lock(engine_monitor(engine));
    bool started =
        copy >= 0 && monitor_start_thread(engine_monitor(engine), serve_call, call, &ignored);
    version->references += started;
    monitor_unlock(engine_monitor(engine));

    if (started) {
        vector_push(&watched->events, (struct pollfd){copy, POLLRDHUP, 0});
        vector_push(&watched->versions, version);
    } else {
        file_close(&copy);
        call_free(call);
    }
}

static void end_call(struct watched_calls *watched, size_t index) {
    struct version *version = watched->versions.items[index];

    monitor_lock(engine_monitor(version->engine));
    version_abandon(version);
    monitor_unlock(engine_monitor(version->engine));
    eviction_leave(version);

    close(watched->events.items[index + 1].fd);
    watched->events.items[index + 1] = vector_last(&watched->events);
    watched->versions.items[index] = vector_last(&watched->versions);
    watched->events.count--;
    watched->versions.count--;
}

void engine_serve_client(struct engine *engine, int socket) {
    struct evaluation *keeper = evaluation_new(client_name, false);
    struct watched_calls watched = {0};
    struct message message = {0};
    struct error ignored;

    vector_push(&watched.events, (struct pollfd){socket, POLLIN, 0});
    while (TEMP_FAILURE_RETRY(poll(watched.events.items, watched.events.count, -1)) > 0) {
        for (size_t i = watched.versions.count; i--;)
            if (watched.events.items[i + 1].revents)
                end_call(&watched, i);
        if (!watched.events.items[0].revents)
            continue;

        if (!channel_receive(socket, &message, &ignored) || message.type != MESSAGE_BEGIN ||
            message.fd_count != 2)
            break;
        begin_call(engine, &message, keeper, &watched);
        message.fd_count = 0;
    }

    while (watched.versions.count)
        end_call(&watched, 0);
    vector_release(&watched.events);
    vector_release(&watched.versions);
    message_close_fds(&message);
    message_release(&message);
    evaluation_release(keeper);
}
