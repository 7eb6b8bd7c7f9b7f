/* Feeds bytes to json.loads, and checks that a lazy look-up agrees with the whole parse. */
#include <stdlib.h>

#include "../without_python.h"
#include "native/library/json.h"
#include "native/types/compare.h"
#include "native/types/mapping.h"
#include "reader/text/utf8_repair.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_members(struct value text, struct value whole, struct arena *arena) {
    for (size_t i = 0; whole.kind == VALUE_DICT && i < MIN(whole.size, 4); i++) {
        struct value member = mapping_get(json_load(text, arena), whole.items[2 * i], BAIL);

        if (is_bail(member) || compare_same(member, whole.items[2 * i + 1]) == ANSWER_NO)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    char *bytes = memory_resize(NULL, size + MEMORY_PADDING, 1);

    /* What follows a record must not be taken for its end. */
    memset(bytes, size % 2 ? '"' : '1', size + MEMORY_PADDING);
    memcpy(bytes, data, size);

    struct value text = value_str(bytes, utf8_valid_size((struct slice){bytes, size}), 0);
    struct export export = {.arena = &arena};

    check_members(text, cell_export(&export, json_load(text, &arena)), &arena);
    arena_release(&arena);
    free(bytes);
    return 0;
}
