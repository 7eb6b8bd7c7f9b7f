/* Decompressing gzip, with ISA-L. */
#pragma once

#include "reader/byte_stream.h"

/* Any number of members, which zeros alone may follow. */
struct feed *gzip_feed(struct feed *input);
