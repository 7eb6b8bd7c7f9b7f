/* Shows what a function failed on, where no line of a file stands for it. */
#pragma once

#include "base/error.h"
#include "record/value.h"

/* Adds a line to the message: the label, and the value as Python shows it, abridged. */
void failed_value_append(const char *label, struct value value, struct error *error);
