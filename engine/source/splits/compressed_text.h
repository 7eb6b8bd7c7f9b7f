/*
 * The blocks of a compressed file's text. Whichever thread first needs a block decompresses it into
 * a file of its own, so the text is decompressed once, in order, while workers parse the blocks
 * before. A block may also be kept in the cache, and is then not decompressed again.
 *
 * The number of blocks must be known at the start, so it rests on an estimate of the text's size.
 * Blocks past the real end are empty, and the last takes all that is left. Thread-safe.
 */
#pragma once

#include "cache/cache.h"
#include "reader/split.h"

struct file_split;

/* Whether a block is to be kept in the cache, and for which job, if any, it is wanted. */
struct text_use {
    bool keeps;
    uint64_t job;
};

/* The decompressions that are under way, and the blocks that nobody has come for yet. */
struct unpacking;

/* Borrows the cache, and the folder for scratch files. */
struct unpacking *unpacking_new(struct cache *cache, const char *folder);
void unpacking_free(struct unpacking *unpacking);

/* Says that nothing is being worked on. */
void unpacking_trim(struct unpacking *unpacking);

/* Of text, so far. */
uint64_t unpacking_bytes(struct unpacking *unpacking);

/* Describes a block as a split of plain text, and gives a descriptor of that; -1 on failure. */
int compressed_text_open(struct unpacking *unpacking, struct file_split found, struct text_use use,
                         struct split *split, struct error *error);
