#include "native/vm/memo.h"

#include "base/map.h"

struct memo {
    struct digest key;
    struct arena *arena; /* NULL once it is forgotten */
    struct memo *older;  /* of its scope */
    char contents[];
};

struct memo_scope *memo_scope;

static struct map memos;
static struct memo *latest; /* a loop mostly asks for the same one again */

static void forget(void *item) {
    struct memo *memo = item;

    if (memo->arena)
        map_remove(&memos, memo->key);
    memo->arena = NULL;
    latest = NULL;
}

void memo_forget(struct memo *newest) {
    for (; newest; newest = newest->older)
        forget(newest);
}

static struct memo *memo_new(struct digest key, size_t bytes) {
    struct memo *memo = arena_allocate(memo_scope->arena, sizeof *memo + bytes);

    *memo = (struct memo){key, memo_scope->arena, memo_scope->newest};
    memset(memo->contents, 0, bytes);
    memo_scope->newest = memo;
    map_put(&memos, key, memo);
    arena_defer(memo->arena, forget, memo);
    return memo;
}

void *memo_get(enum memo_kind kind, const void *address, uint32_t size, size_t bytes) {
    struct digest key = {(uintptr_t)address, (uint64_t)kind << 32 | size};

    if (!memo_scope)
        return NULL;
    if (!latest || !digest_equal(latest->key, key)) {
        struct memo *found = map_get(&memos, key);

        latest = found ? found : memo_new(key, bytes);
    }
    ASSERT(latest->arena);
    return latest->contents;
}

struct arena *memo_arena(void *contents) {
    return CONTAINER_OF(contents, struct memo, contents)->arena;
}
