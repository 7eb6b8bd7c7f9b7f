/* Checking and repairing UTF-8 as CPython's decoder does. Text is followed by MEMORY_PADDING. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* The length of the longest valid start of the text. */
size_t utf8_valid_size(struct slice text);

/* A copy as errors="replace" gives it. */
struct slice utf8_repair(struct slice text, struct arena *arena);
