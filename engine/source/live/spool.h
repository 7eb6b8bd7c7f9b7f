/*
 * Decompressed copies of live files, in scratch files that have no names. With one, a compressed
 * log is cut and hashed as it was before rotation compressed it, and so finds the same results.
 * A copy is made when it is first needed, and the latest few are kept. Thread-safe.
 */
#pragma once

#include "reader/bytes/byte_stream.h"

struct spools;

/* Borrows the folder. Beyond `limit` bytes, only the copies that are being worked on are kept. */
struct spools *spools_new(const char *folder, uint64_t limit);
void spools_free(struct spools *spools);

/* A descriptor for the caller to close, or -1 if there is no such copy. */
int spools_find(struct spools *spools, struct digest name);

/*
 * Copies a byte stream, which it takes, and gives a descriptor. If `truncated` is given, a stream
 * that ends too soon is copied as far as it goes.
 */
int spools_add(struct spools *spools, struct digest name, struct byte_stream *stream,
               bool *truncated, struct error *error);

/* Says that nothing is being worked on. */
void spools_trim(struct spools *spools);
