/*
 * Messages over a stream socket, with descriptors. A frame is
 *
 *     type:4 descriptors:4 size:8 body
 *
 * little-endian, and the descriptors travel with its first byte. Both calls block.
 */
#pragma once

#include "base/error.h"
#include "base/wire.h"

enum {
    MESSAGE_MOST_FDS = 4
};

#define MESSAGE_MOST_BYTES ((uint64_t)4 << 30)

/* Zeroed, a message is empty. Its body is wire fields. */
struct message {
    uint32_t type, fd_count;
    int fds[MESSAGE_MOST_FDS];
    struct buffer body;
    struct slice lent; /* sent after the body */
};

/* Empties a message, to be sent or received into. Descriptors are forgotten, not closed. */
struct buffer *message_start(struct message *message, uint32_t type);
void message_attach(struct message *message, int fd);
void message_lend(struct message *message, struct slice bytes); /* the last field, not copied */
void message_close_fds(struct message *message);
void message_release(struct message *message); /* the body alone */

/* Makes it a MESSAGE_ERROR, or reads one. The latter is false, for `return message_take_error()`.
 */
void message_put_error(struct message *message, const struct error *error);
bool message_take_error(const struct message *message, struct error *error);

static inline struct wire message_fields(const struct message *message) {
    return wire_over(buffer_slice(&message->body));
}

/* A peer that has gone is EPIPE. The receiver owns the descriptors, which are close-on-exec. */
bool channel_send(int socket, const struct message *message, struct error *error);
bool channel_receive(int socket, struct message *message, struct error *error);

/*
 * Messages that go out in one write, so that their reader is woken once and not for each. Zeroed,
 * it is empty. Descriptors must stay open until it has been flushed.
 */
struct parcel {
    struct message first; /* its descriptors; its body is the frames of all */
};

/* May flush it, since only its first message can have descriptors, and so that it stays small. */
bool parcel_add(struct parcel *parcel, int socket, const struct message *message,
                struct error *error);
bool parcel_flush(struct parcel *parcel, int socket, struct error *error);
void parcel_release(struct parcel *parcel);
