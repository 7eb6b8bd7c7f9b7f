/* Files that go on as their dataset's inputs grow: `follow`, and any computed file under tail -f.
 */
#pragma once

#include "node.h"

/* A read at its end waits for more. */
extern const struct node_type follow_type;

/*
 * Serves the handles that tail -f has on computed files. tail learns of more from the size, which
 * it asks for once a second, and so a read at the end gives nothing.
 */
extern const struct node_type tailed_type;

/*
 * For a caller who follows the file and now asks about its name, as the tail in Rust does at each
 * event: gives the size of what it follows. False for any other.
 */
bool tailed_describe_by_name(struct request *request, struct node *node, enum inquiry inquiry,
                             struct stat *attributes, int *code);
