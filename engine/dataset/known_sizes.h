/*
 * What is known of a computed file's size without computing it. A version remembers its pieces
 * after the cache has let them go, and a whole dataset's size is kept for later mounts.
 */
#pragma once

#include "dataset/layout.h"

struct piece {
    uint64_t size, records;
    struct digest digest;
};

bool piece_recall(const struct layout *layout, struct part part, struct piece *piece);
void piece_remember(const struct layout *layout, struct part part, struct piece piece);
void piece_forget(const struct layout *layout, struct part part);

/* The first pieces of a file. */
struct extent {
    uint64_t pieces;
    struct piece total;
};

/* Extends `extent` over the pieces that are remembered. Short of the end, gives SIZE_UNKNOWN. */
uint64_t known_size_of(const struct layout *layout, struct extent *extent);

/* Stands for a target, and for the settings that its bytes depend on. */
struct digest known_size_note_key(struct engine *engine, struct target target);

/* Keeps a whole dataset's size, with what it depends on, for later mounts. */
void known_size_save(struct version *version, uint64_t size);

/* What is known of a resolved target's file without computing. */
struct content_status known_size_peek(const struct resolved_target *resolved,
                                      struct content content);
