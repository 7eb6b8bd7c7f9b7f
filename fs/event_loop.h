/*
 * The connection to the kernel: mounting, serving requests, and unmounting.
 *
 * A request is served on the thread that received it, so a cached read costs no hand-off. When
 * the last idle thread takes one, libfuse starts another; requests that wait for a script thus
 * never keep the rest from being heard.
 */
#pragma once

#include "mount.h"

struct event_loop;

/* Fails with EINVAL for an option that FUSE does not know. The mount is not used until served. */
struct event_loop *event_loop_new(struct mount *mount, struct error *error);

/* Also unmounts. */
void event_loop_free(struct event_loop *loop);

bool event_loop_mount(struct event_loop *loop, struct error *error);

/*
 * Returns after an unmount or a stopping signal, with the engine stopped. It must run on the main
 * thread, and every thread must have been started after event_loop_block_signals().
 */
bool event_loop_serve(struct event_loop *loop, struct error *error);
void event_loop_block_signals(void);
