/*
 * The connection to the kernel: mounting, serving requests, and unmounting.
 *
 * A request is served on the thread that received it, so a cached read costs no hand-off. When
 * the last idle thread takes one, libfuse starts another; requests that wait for a script thus
 * never keep the rest from being heard.
 */
#pragma once

#include "mount.h"

struct session;

/* Fails with EINVAL for an option that FUSE does not know. The mount is not used until served. */
struct session *session_new(struct mount *mount, struct error *error);

/* Also unmounts. */
void session_free(struct session *session);

bool session_mount(struct session *session, struct error *error);

/*
 * Returns after an unmount or a stopping signal, with the engine stopped. It must run on the main
 * thread, and every thread must have been started after session_block_signals().
 */
bool session_serve(struct session *session, struct error *error);
void session_block_signals(void);
