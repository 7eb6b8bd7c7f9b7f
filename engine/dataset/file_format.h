/* What the ending of a file's name promises. */
#pragma once

#include "dataset/resolved_target.h"

/* Zeroed, it is plain text. */
struct file_format {
    enum render_format format;
    enum render_compression compression;
    const char *refused; /* a well-known ending that we cannot write, or NULL */
    bool has_own_text;   /* it shows the version's `lines`, and not its records */
};

/* Of one of a target's files, by the dataset's name or by the content's ending. */
struct file_format file_format_of(const struct resolved_target *resolved, struct content content);

/* Whether two such files do not make one when joined, and one has to be written whole. */
static inline bool file_format_is_table(struct file_format file) {
    return render_is_table(file.format);
}

/* Fails, listing the endings that can be written, for one that cannot. */
bool file_format_check(struct file_format file, struct error *error);
