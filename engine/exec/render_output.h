/*
 * Where a renderer writes: to its task's output, perhaps through a compressor. Each commit makes a
 * whole gzip member, or its like, and any row of those is a valid file, so partitions need nothing
 * of each other.
 */
#pragma once

#include "base/protocol.h"
#include "work/output.h"

struct render_output {
    struct buffer *buffer; /* append here, and commit once it has reached OUTPUT_WRITE_SIZE */
    struct output *output;

    enum render_compression compression;
    struct buffer plain;
    struct deflater *deflater; /* NULL until it is needed */
    bool begun;
};

void render_output_init(struct render_output *to, struct output *output,
                        enum render_compression compression);
void render_output_release(struct render_output *to);

bool render_output_commit(struct render_output *to, struct error *error);

/* Writes what is left. Even no text makes a valid compressed file. */
bool render_output_finish(struct render_output *to, struct error *error);
