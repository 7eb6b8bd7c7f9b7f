/*
 * The warm Python process from which drivers and workers are forked. It is started again if it
 * dies, and it takes its children with it when we do. Thread-safe.
 */
#pragma once

#include <sys/types.h>

#include "base/channel.h"
#include "base/protocol.h"
#include "options.h"

struct zygote;

/* `boot` is the Python program to run, with our library's folder as its argument. */
struct zygote *zygote_new(const struct engine_options *options, const char *boot,
                          struct error *error);
void zygote_free(struct zygote *zygote);

/* Stands for the interpreter and the engine, on which every result depends. */
struct digest zygote_fingerprint(const struct zygote *zygote);

bool zygote_is_ancestor(const struct zygote *zygote, pid_t pid);

/* The descriptors, which stay the caller's, are its socket, standard input, output and error. */
bool zygote_spawn(struct zygote *zygote, enum process_role role, const int fds[MESSAGE_MOST_FDS],
                  pid_t *pid, struct error *error);

/* Kills a child with all that it started. Waits for its wait status only if `status` is given. */
void zygote_reap(struct zygote *zygote, pid_t pid, int *status);
