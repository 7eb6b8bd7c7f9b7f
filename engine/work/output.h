/*
 * Writes a blob: to the heap, then to shared memory up to an allowance, then to the scratch folder.
 * Bytes that reach the disk count as spilt.
 */
#pragma once

#include "base/blob.h"

struct output;

/* A blob for this process's own use, such as a spill. */
struct output *output_new(const char *scratch, uint64_t allowance);

/* One that is sent to many: unless it is small, all of it lies in files, and none in messages. */
struct output *output_new_headless(const char *scratch, uint64_t allowance);

/* Frees the output, and gives its blob, or NULL after an error. */
struct blob *output_finish(struct output *output, struct error *error);
void output_free(struct output *output);

uint64_t output_size(const struct output *output);

/* A piece that is read back whole, and compressed if it goes to the disk. Small ones are cheap. */
struct block {
    uint64_t offset;
    uint32_t size, stored_size; /* equal unless compressed */
};

bool output_write_block(struct output *output, struct slice bytes, struct block *block,
                        struct error *error);

/* Appends a block's bytes to `out`. */
bool block_read(const struct blob *blob, struct block block, struct buffer *out,
                struct error *error);

/* Writes bytes that say where blocks lie. They differ with the allowance, so the output's digest,
 * which tells whether two computations agree, leaves them out. */
bool output_write_index(struct output *output, struct slice bytes, struct error *error);

/* Large enough to hide the system call, small enough to stay in the processor's cache. */
enum {
    OUTPUT_WRITE_SIZE = 256 << 10
};

/* Writing in place: append to this buffer, and commit once it has reached OUTPUT_WRITE_SIZE. */
struct buffer *output_buffer(struct output *output);
bool output_commit(struct output *output, struct error *error);

/* Appends a blob's bytes from `offset` on. */
bool output_copy(struct output *output, const struct blob *blob, uint64_t offset,
                 struct error *error);

/* One that makes no blob: whatever is committed stays in the buffer, for its user to take. */
struct output *output_new_buffered(void);

/* A task's own output, which is hashed, and whose growth is reported with MESSAGE_OUTPUT. */
struct output *output_new_reported(const char *scratch, uint64_t allowance);

/* Reports all that has been written: at once, or unless it began or reported moments ago. */
bool output_report(struct output *output, struct error *error);
bool output_report_if_due(struct output *output, struct error *error);

/* Of all that has been reported. */
struct digest output_digest(const struct output *output);
