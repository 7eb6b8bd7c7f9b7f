/* A worker's socket to the engine. There is no work without the engine: if it goes, we exit. */
#pragma once

#include "base/channel.h"
#include "base/protocol.h"

/* Keeps out the user's threads, which may fetch a broadcast over the same socket. Recursive. */
struct daemon_socket_lock {
    void (*acquire)(void), (*release)(void);
};

void daemon_socket_open(int socket, struct daemon_socket_lock lock);

/* Brackets an exchange of several messages. */
void daemon_socket_acquire(void);
void daemon_socket_release(void);

void daemon_socket_send(const struct message *message);

/* Fails for MESSAGE_ERROR, with its code and text, and for any other type than the one expected. */
bool daemon_socket_receive(struct message *message, enum message_type expected,
                           struct error *error);

/* Sends a message, and replaces it with the reply. */
bool daemon_socket_request(struct message *message, struct error *error);

void daemon_socket_receive_any(struct message *message);

/* What is sent between these two goes in one write, or as soon as anything is to be received. */
void daemon_socket_hold(void);
void daemon_socket_flush(void);
