/*
 * Standard input as the input "-". Workers read ranges of files, and may read them twice, so it is
 * copied to a temporary one when a script first asks for it.
 */
#pragma once

#include <pthread.h>

#include "engine.h"

struct standard_input {
    struct piped_input piped;

    /* If set, the copy grows while it is followed, and its end interrupts this waiter. */
    struct engine *engine;
    struct waiter *follower;

    pthread_mutex_t lock;
    bool has_thread;
    pthread_t thread;
    int copy;
    atomic_bool has_ended;
    struct error failure; /* if it has ended, and this has a code */
};

void standard_input_init(struct standard_input *input);

/* Call it before the engine is freed. */
void standard_input_stop(struct standard_input *input);
