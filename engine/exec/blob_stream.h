/* Encoded records, read back from blobs a piece at a time. */
#pragma once

#include "base/blob.h"
#include "base/vector.h"
#include "record/stream.h"

struct blobs {
    VECTOR(struct blob *) list;
};

void blobs_release(struct blobs *blobs);

/* The records of each blob in turn. The stream takes the blobs over. */
struct stream *blob_stream(struct blobs blobs);
