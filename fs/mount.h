/* What every request of one mount shares. None of these fields changes while it is served. */
#pragma once

#include "engine.h"
#include "settings.h"

struct mount {
    const struct settings *settings;
    struct engine *engine;
    struct nodes *nodes;
    struct interrupts *interrupts;
    struct notices *notices;
    struct terminals *terminals;
    uid_t owner;
    gid_t group;
    struct timespec started;
};
