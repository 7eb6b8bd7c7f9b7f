/*
 * A read can fail only with an errno. So the reason is also written to the reader's standard error,
 * if that is a terminal of the mount's owner, as the kernel does for a full quota.
 */
#pragma once

#include "node.h"

struct terminals;

struct terminals *terminals_new(void);
void terminals_free(struct terminals *terminals);

/*
 * Call it before answering with `code`, so that the reason comes before the reader's own message.
 * It never waits, and tells each process of each failure once.
 */
void terminals_explain(const struct request *request, const struct node *node, int code);
