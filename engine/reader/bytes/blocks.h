/* Two ways to frame blocks of Snappy: its own, and Hadoop's, which also holds blocks of LZ4. */
#pragma once

#include "reader/bytes/byte_stream.h"
#include "reader/bytes/compression.h"

/* For COMPRESSION_SNAPPY and COMPRESSION_HADOOP. */
struct byte_stream *blocks_stream(struct byte_stream *input, enum compression compression);

/* Hadoop's framing has no signature, but its first sizes fit each other. */
bool blocks_are_hadoops(struct slice head);
