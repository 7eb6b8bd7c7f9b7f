/*
 * For record_start, whose pattern only Python can apply: the driver reads around each cut, and
 * moves it to where a record starts. All of this happens before the source's splits are used.
 */
#pragma once

#include "source/source.h"

/* MESSAGE_SPLIT_OFFSETS, MESSAGE_READ and MESSAGE_MOVE_SPLITS, after the source id. */
bool source_put_offsets(struct source *source, struct buffer *out, struct error *error);
bool source_put_bytes(struct source *source, struct wire *in, struct buffer *out,
                      struct error *error);
bool source_move_splits(struct source *source, struct wire *in, struct error *error);
