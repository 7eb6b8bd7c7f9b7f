/*
 * Sections: a second way to cut a source's files, for tasks that merge their records. Spark's cuts
 * move with every append until an input is large, and a sum cannot be taken up again once its start
 * has moved. Sections are cut at places that depend on nothing but minPartitions. With the usual 2,
 * those are, in MiB:
 *
 *     | 1 | 1 | 2 | 4 | 8 | 16 | 32 | 32 | ... | the rest | a last line that has no end |
 *
 * They start small so that a file of any size has enough of them to keep the workers busy.
 */
#pragma once

#include "source/source.h"

/* The source itself if none of its files is worth cutting. Reads a little of each, once. */
struct source *source_sections(struct source *source);

/* The same if it has been asked for and differs, and otherwise NULL. */
struct source *source_sections_in_use(struct source *source);

/*
 * The number by which to order the work on a split. A file's small sections come after its others,
 * the smallest last, so that the workers finish together.
 */
uint64_t source_section_turn(const struct source *source, uint64_t split);
