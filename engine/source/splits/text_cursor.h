/* One decompression of a file, which gives its text block by block. One thread uses it at a time.
 */
#pragma once

#include "base/blob.h"
#include "source/splits/split_offsets.h"

struct text_cursor;

/* It keeps nothing of the snapshot. Borrows the folder, which is for scratch files. */
struct text_cursor *text_cursor_new(const struct snapshot *file, const char *folder,
                                    struct error *error);
void text_cursor_free(struct text_cursor *cursor); /* accepts NULL */

/*
 * The next block, which is split number `index` of `offsets`. Its metadata is the number of lines
 * before it. Any but the first starts with a spare byte, since readers know a file's start by the
 * offset 0.
 */
struct blob *text_cursor_next(struct text_cursor *cursor, const struct snapshot *file,
                              struct split_offsets *offsets, uint64_t index, struct error *error);
