/*
 * The inputs whose new lines a follower is given as they come. The versions that are made for it
 * read those as live files, and all others as any reader does. Constant once it is shared.
 */
#pragma once

#include <stdatomic.h>

#include "base/map.h"
#include "source/source.h"

struct streaming {
    atomic_size_t references;
    struct digest key; /* the same for the same inputs */
    bool is_all;
    struct map paths;
};

/* Of no input yet, or of every one that can be live. */
struct streaming *streaming_new(bool is_all);

/* These three accept NULL, which streams nothing. */
struct streaming *streaming_retain(struct streaming *streaming);
void streaming_release(struct streaming *streaming);
bool streaming_equal(const struct streaming *a, const struct streaming *b);

/* Adds every input that has this one's path. False if it cannot be read as it is written. */
bool streaming_add(struct streaming *streaming, const struct source *source);

/* Says in `place` how an input with these options is to be read. */
void streaming_apply(const struct streaming *streaming, const struct source_options *options,
                     struct source_place *place);
