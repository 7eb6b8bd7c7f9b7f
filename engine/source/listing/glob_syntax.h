/* The syntax of an input's path: URLs, comma lists, braces and wildcards. Touches no file. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

struct patterns {
    VECTOR(char *) texts;
};

/* The path in a file: URL or a plain path; NULL for any other URL. */
const char *glob_local_path(const char *text);

/* The length of the first item of a comma list. A comma in braces or brackets divides nothing. */
size_t glob_item_size(const char *list);

/* Appends what the braces in `text` stand for, in order. */
bool glob_expand(const char *text, struct patterns *patterns, struct error *error);
void patterns_release(struct patterns *patterns);

bool glob_has_wildcard(const char *text);

/* Matches one name. One that starts with `.` or `_` needs a pattern that starts the same. */
bool glob_matches(const char *pattern, const char *name);
