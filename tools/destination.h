/* Where rddfs-cat writes: standard output, perhaps as a table, or a file that it replaces whole. */
#pragma once

#include "aligned_table.h"
#include "progress_bar.h"

struct destination {
    int fd;
    const char *name;       /* for messages */
    char *final;            /* NULL, or the file to replace ... */
    const char *unfinished; /* ... and the one that is written meanwhile */
    bool is_terminal, is_file, is_pipe;
    struct engine *engine;
    struct waiter *waiter;
    atomic_bool was_left; /* by its reader */
    struct progress_bar *bar;

    /* The bar's lock guards these. */
    bool is_table;
    struct aligned_table table;
    int64_t gathering_since;
};

/* `path` is NULL for standard output. Release it on failure too. */
bool destination_open(struct destination *destination, const char *path, struct error *error);
void destination_release(struct destination *destination);

/* Bytes come between these two, while a bar shows the engine's progress. The waiter is
 * interrupted if the reader leaves, since the next bytes may be long in coming. */
void destination_begin(struct destination *destination, struct engine *engine,
                       struct waiter *waiter, bool is_table);
bool destination_end(struct destination *destination, struct error *error);

bool destination_write(struct destination *destination, struct slice bytes, struct error *error);

/* Puts a file in its place. */
bool destination_commit(struct destination *destination, struct error *error);
