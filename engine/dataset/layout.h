/* How a computed file is made of pieces, each the output of one rendering task. */
#pragma once

#include "dataset/file_format.h"
#include "dataset/heading.h"

struct layout {
    struct version *version;
    struct content content;
    struct step *records;      /* what is rendered: by blocks, where the bytes are the same */
    uint64_t first, count;     /* the parts of that which are its pieces */
    struct step *first_render; /* of the first piece; in a CSV file it writes the header */
    struct step *render;       /* of the others; for CONTENT_TAKE, the step to take from */
    struct step *columns;      /* what a table is rendered from, or NULL */
    bool is_one_piece;         /* which stands for all of the partitions */
};

/* The resolved target must have a step. Without a job, fails with EAGAIN if the layout is not
 * known. */
bool layout_init(struct layout *layout, const struct resolved_target *resolved,
                 struct content content, struct header_search search, struct error *error);

/* The same for one whose pieces must be whole partitions. */
bool layout_init_by_partitions(struct layout *layout, const struct resolved_target *resolved,
                               struct content content, struct header_search search,
                               struct error *error);

/* Whether the file goes on past `index` pieces, which hold `records` records. */
bool layout_has_piece(const struct layout *layout, uint64_t index, uint64_t records);
struct part layout_part(const struct layout *layout, uint64_t index, uint64_t records);
