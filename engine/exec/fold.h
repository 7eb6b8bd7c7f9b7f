/* STEP_FOLD and STEP_SUM: a stream reduced to at most one record. */
#pragma once

#include "work/function.h"

/* `zero` may be NULL. The functions must outlive the stream. */
struct stream *fold_stream(struct stream *input, struct function *merge, struct function *zero,
                           bool adds_moments);
struct stream *sum_stream(struct stream *input);
