/* The rarer work on text: tabs, HTML's escapes and a shell's words. */
#pragma once

#include "native/vm/primitive.h"

extern const struct primitive text_tool_primitives[];
