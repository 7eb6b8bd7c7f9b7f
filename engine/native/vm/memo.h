/*
 * What has been worked out about a large value that never changes, such as where a text's
 * characters start. A Python object keeps such things in itself, but a value is only a view, so
 * they are kept here under the address of its contents.
 *
 * A memo must go before that address is used again. It is made only while the machine runs, and
 * goes with the machine's arena, which a pipeline resets before it lets go of its input. A function
 * that is called has no such hold on its arguments, so its memos go when it returns.
 */
#pragma once

#include "native/vm/runtime.h"

enum memo_kind {
    MEMO_POSITIONS, /* text_index.c */
    MEMO_HASH,      /* compare.c */
    MEMO_TRAITS,    /* regex.c */
    MEMO_LATIN,     /* bytes.c */
    MEMO_KEYS,      /* mapping.c */
    MEMO_OBJECT     /* box_argument.c */
};

struct memo_scope {
    struct memo_scope *outer;
    struct arena *arena;
    bool lasts;
    struct memo *newest;
};

extern struct memo_scope *memo_scope;

void memo_forget(struct memo *newest);

static inline void memo_leave(struct memo_scope *scope) {
    if (UNLIKELY(scope->newest) && !scope->lasts)
        memo_forget(scope->newest);
    memo_scope = scope->outer;
}

/* Until the block ends, memos are made in this arena. Unless they last, they then go. */
#define MEMO_SCOPE(arena, lasts)                                                                   \
    __attribute__((cleanup(memo_leave))) struct memo_scope scope = {memo_scope, arena, lasts,      \
                                                                    NULL};                         \
    memo_scope = &scope

/*
 * The memo of `bytes` bytes for these contents, zeroed at first. NULL outside any scope. With a
 * `size` of 0 it serves all that start at the address.
 */
void *memo_get(enum memo_kind kind, const void *address, uint32_t size, size_t bytes);

/* Where to put what a memo points to. */
struct arena *memo_arena(void *contents);
