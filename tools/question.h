/* What rddfs-cat is asked for: from its operands to a target, and one of that target's files. */
#pragma once

#include "command_line.h"
#include "engine.h"

struct question {
    char *folder; /* to work in */
    char *path;   /* of a file in a mount, from its root; or NULL */
    char *script; /* the file of a script; or NULL */

    /* From question_resolve() on. */
    struct target target;
    struct content content;
    bool follows;
    bool is_report;
    enum report report;
};

/* Finds where the first operand lies. Runs nothing. Release the question whatever follows. */
void question_locate(struct question *question, const struct command_line *line);

/* Makes a script of -e's text, whose name has this ending. */
bool question_write(struct question *question, const struct command_line *line, const char *text,
                    const char *ending, struct error *error);

/* Once the options are finished: tells them of a script outside ctl, and finds the target. */
bool question_resolve(struct question *question, char *const *arguments,
                      struct engine_options *options, struct error *error);

/* Once there is an engine. */
bool question_check(const struct question *question, struct engine *engine,
                    const struct engine_options *options, struct error *error);

void question_release(struct question *question);
