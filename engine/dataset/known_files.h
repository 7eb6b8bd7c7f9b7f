/*
 * Small files that have been computed to their end, as a note of their pieces and of all that they
 * depend on. With it a command prints an unchanged dataset before Python has even started.
 * engine.h declares content_recall().
 */
#pragma once

#include "dataset/known_sizes.h"

/* Says that a view has reached its end. The pieces are its own: sizes count from the start. */
void known_file_save(const struct layout *layout, const struct piece *pieces, size_t count);
