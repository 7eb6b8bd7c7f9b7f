/* One line of separated fields: tabs with backslash escapes, or CSV with commas or tabs. */
#pragma once

#include "exec/render_output.h"
#include "record/stream.h"

struct line_writer {
    enum render_format format;
    char separator;
    struct render_output *output;
    struct buffer *out; /* the output's */
    struct arena *arena;

    size_t fields;      /* on this line so far */
    bool blank;         /* whether the last one was empty */
    struct buffer json; /* a field that is yet to be escaped */
    bool json_begun;    /* whether some of it has been written */
};

/* Writes an item of a record: one field, or for a tuple those of its items. */
bool line_put_item(struct line_writer *line, struct value item, struct error *error);

/* Writes exactly one field; here a tuple is JSON. */
bool line_put_cell(struct line_writer *line, struct value value, struct error *error);

/* Writes one field of padded text. */
void line_put_text(struct line_writer *line, struct slice text);

void line_end(struct line_writer *line);
