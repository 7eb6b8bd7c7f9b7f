#include "work/daemon_socket.h"

#include <stdio.h>
#include <unistd.h>

static struct {
    int socket;
    struct link_lock lock;
} engine;

void link_open(int socket, struct link_lock lock) {
    engine.socket = socket;
    engine.lock = lock;
}

void link_acquire(void) {
    engine.lock.acquire();
}

void link_release(void) {
    engine.lock.release();
}

/* Half a message cannot be taken back, so the engine learns of this by our death. */
static _Noreturn void give_up(const struct error *error) {
    if (error->code != EPIPE)
        fprintf(stderr, "rddfs: a worker lost its connection: %s\n", error->message);
    _exit(error->code != EPIPE);
}

void link_send(const struct message *message) {
    struct error error;

    link_acquire();
    if (!channel_send(engine.socket, message, &error))
        give_up(&error);
    link_release();
}

bool link_receive(struct message *message, enum message_type expected, struct error *error) {
    link_acquire();
    if (!channel_receive(engine.socket, message, error))
        give_up(error);
    link_release();

    if (message->type == expected)
        return true;

    message_close_fds(message);
    if (message->type == MESSAGE_ERROR)
        return message_take_error(message, error);
    return error_set(error, EIO, "the engine sent a worker an unexpected message");
}

bool link_request(struct message *message, struct error *error) {
    link_acquire();
    link_send(message);

    bool ok = link_receive(message, MESSAGE_REPLY, error);
    link_release();
    return ok;
}
