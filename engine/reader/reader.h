/* A worker's side of input: the records of one split. */
#pragma once

#include "base/channel.h"
#include "record/stream.h"

struct reader;

/* From the message that source_open() filled, whose descriptor it takes. */
struct reader *reader_new(struct message *message, struct error *error);
void reader_free(struct reader *reader);

/* The records, once. Freeing the stream leaves the reader. */
struct stream *reader_stream(struct reader *reader);

/* What was wrong with the records given so far, for diagnostic_take(). Free the stream first. */
struct slice reader_diagnostics(const struct reader *reader);

/* For source_confirm(): zero unless the stream has reached its end. */
struct digest reader_digest(const struct reader *reader);

/* Appends the file, line number and text of error->origin to the message. It reads the file again.
 */
void reader_locate_error(struct reader *reader, struct error *error);
