/*
 * The grid: where a text is cut into blocks. Spark's cuts move with every append until an input is
 * large, and leave a compressed file whole. Blocks end at records, and at places that depend on
 * nothing but minPartitions, so they stay put as the text grows. With the usual 2 they are, in MiB:
 *
 *     | 1 | 1 | 2 | 4 ... up to 64 | 16 ... up to 256 | 32 ... | the rest | a line with no end |
 *
 * They start small so that `head` is quick and a small file keeps many workers busy. They grow
 * because each is a task, and a scatter combines the more, the more records it sees.
 *
 * *Pieces* are the blocks cut again where partitions begin, so a partition is a run of pieces.
 */
#pragma once

#include "source/source.h"

/* The same files, cut otherwise; or the source itself, if none is worth it. Reads a little, once.
 */
struct source *source_divide(struct source *source, enum division division);

/* The same if that has been asked for, and otherwise NULL. */
struct source *source_division_in_use(struct source *source, enum division division);

/* Consecutive splits. */
struct run {
    uint64_t first, count;
};

/* The splits of a division that hold any of a partition's records. */
struct run source_run(const struct source *division, const struct source *source,
                      uint64_t partition);

/* Whether a partition's file is cut otherwise in a division. */
bool source_run_is_cut(const struct source *division, uint64_t split);
