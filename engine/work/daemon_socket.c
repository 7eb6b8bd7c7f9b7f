#include "work/daemon_socket.h"

#include <stdio.h>
#include <unistd.h>

static struct {
    int socket;
    struct daemon_socket_lock lock;
    bool is_holding;
    struct parcel held;
} engine;

void daemon_socket_open(int socket, struct daemon_socket_lock lock) {
    engine.socket = socket;
    engine.lock = lock;
}

void daemon_socket_acquire(void) {
    engine.lock.acquire();
}

void daemon_socket_release(void) {
    engine.lock.release();
}

/* Half a message cannot be taken back, so the engine learns of this by our death. */
static _Noreturn void give_up(const struct error *error) {
    if (error->code != EPIPE)
        fprintf(stderr, "rddfs: a worker lost its connection: %s\n", error->message);
    _exit(error->code != EPIPE);
}

void daemon_socket_send(const struct message *message) {
    struct error error;

    daemon_socket_acquire();
    if (!(engine.is_holding ? parcel_add(&engine.held, engine.socket, message, &error)
                            : channel_send(engine.socket, message, &error)))
        give_up(&error);
    if (message->fd_count && !parcel_flush(&engine.held, engine.socket, &error))
        give_up(&error);
    daemon_socket_release();
}

void daemon_socket_hold(void) {
    daemon_socket_acquire();
    engine.is_holding = true;
    daemon_socket_release();
}

void daemon_socket_flush(void) {
    struct error error;

    daemon_socket_acquire();
    engine.is_holding = false;
    if (!parcel_flush(&engine.held, engine.socket, &error))
        give_up(&error);
    daemon_socket_release();
}

void daemon_socket_receive_any(struct message *message) {
    struct error error;

    daemon_socket_acquire();
    daemon_socket_flush();
    if (!channel_receive(engine.socket, message, &error))
        give_up(&error);
    daemon_socket_release();
}

bool daemon_socket_receive(struct message *message, enum message_type expected,
                           struct error *error) {
    daemon_socket_receive_any(message);
    if (message->type == expected)
        return true;

    message_close_fds(message);
    if (message->type == MESSAGE_ERROR)
        return message_take_error(message, error);
    return error_set(error, EIO, "the engine sent a worker an unexpected message");
}

bool daemon_socket_request(struct message *message, struct error *error) {
    daemon_socket_acquire();
    daemon_socket_send(message);

    bool ok = daemon_socket_receive(message, MESSAGE_REPLY, error);
    daemon_socket_release();
    return ok;
}
