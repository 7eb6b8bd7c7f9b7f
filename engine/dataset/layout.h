/*
 * How a computed file is made of pieces, each the output of one rendering task, and what a version
 * remembers of them after the cache has let them go.
 */
#pragma once

#include "dataset/catalog.h"
#include "sched/job.h"

struct layout {
    struct version *version;
    struct content content;
    uint64_t first, count;     /* the partitions that are its pieces */
    struct step *first_render; /* of the first piece; in a CSV file it writes the header */
    struct step *render;       /* of the others; for CONTENT_TAKE, the step to take from */
};

struct piece {
    uint64_t size, records;
    struct digest digest;
};

/* A CSV file's layout depends on its first record. This is how hard to look for it. */
struct layout_search {
    bool in_cache;
    struct job *job; /* if given, compute it */
    const struct waiter *waiter;
};

/* The resolved target must have a step. Without a job, fails with EAGAIN if the layout is not
 * known. */
bool layout_init(struct layout *layout, const struct resolved_target *resolved,
                 struct content content, struct layout_search search, struct error *error);

/* Whether the file goes on past `index` pieces, which hold `records` records. */
bool layout_has_piece(const struct layout *layout, uint64_t index, uint64_t records);
struct part layout_part(const struct layout *layout, uint64_t index, uint64_t records);

bool layout_recall(const struct layout *layout, struct part part, struct piece *piece);
void layout_remember(const struct layout *layout, struct part part, struct piece piece);
void layout_forget(const struct layout *layout, struct part part);

/* The first pieces of a file. */
struct extent {
    uint64_t pieces;
    struct piece total;
};

/* Extends `extent` over the pieces that are remembered. Short of the end, gives SIZE_UNKNOWN. */
uint64_t layout_size(const struct layout *layout, struct extent *extent);

/* Keeps a whole dataset's size, with what it depends on, for later mounts. */
void layout_note_size(struct version *version, uint64_t size);

/* What is known of a resolved target's file without computing. */
struct content_status layout_peek(const struct resolved_target *resolved, struct content content);
