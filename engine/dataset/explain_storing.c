#include "dataset/explain_storing.h"

#include <inttypes.h>

#include "graph/stand_in.h"
#include "sched/store_policy.h"

enum {
    MOST_BLOCKS = 100 * 1000 /* that are looked for */
};

struct stock {
    uint64_t blocks, stored, bytes;
};

static struct stock take_stock(struct step *step, struct cache *cache) {
    struct step *divided = step_in_blocks(step);
    struct stock stock = {.blocks = divided->partitions};

    for (uint64_t i = 0; i < MIN(stock.blocks, MOST_BLOCKS); i++) {
        struct digest key =
            store_key((struct part){divided, i}, &(struct key_effort){.notes = cache});
        struct blob entry = {0};
        struct output_meta meta;

        if (digest_known(key) && cache_peek(cache, key, &entry.meta) &&
            output_meta_read(&entry, &meta)) {
            stock.stored++;
            stock.bytes += meta.size;
        }
        buffer_release(&entry.meta);
    }
    return stock;
}

bool explain_storing(struct engine *engine, struct step *step, struct buffer *out) {
    static const char *const reasons[] = {[REASON_NONE] = "it is a result that was cheap to keep",
                                          [REASON_TWO_RESULTS] =
                                              "it was computed for two different results",
                                          [REASON_BUILT_ON] = "another dataset builds on it",
                                          [REASON_LOG] = "it is a parsed log"};
    static const char *const refusals[] = {
        [STORE_NOT_SMALL] = "it is large, and has been used only once",
        [STORE_DOES_NOT_PAY] = "it is too large for what it costs to compute",
        [STORE_NOT_EXACT] = "its records would not come back exactly as they are"};
    struct cache *cache = engine->scheduler.results.cache;
    struct store_note note = store_note_of(step, cache);
    enum store_outcome refusal = step->storing.refusal;

    if (step->level != STORAGE_NONE || (!store_note_has_reason(note) && !step->is_result))
        return false;
    if (step_refuses_storing(step)) {
        buffer_format(out, "      not stored, since its level is NONE\n");
        return false;
    }

    struct stock stock = engine->options->stores ? take_stock(step, cache) : (struct stock){0};
    if (stock.stored) {
        bool is_before_clock = note.reason == REASON_NONE && note.clock == CLOCK_READ_LATER;

        buffer_format(out, "      stored, since %s: ",
                      is_before_clock ? "the steps after it expire" : reasons[note.reason]);
        buffer_format_size(out, stock.bytes);
        buffer_format(out, " in %" PRIu64 " of %" PRIu64 " block%s\n", stock.stored, stock.blocks,
                      stock.blocks == 1 ? "" : "s");
    }
    if (refusal != STORE_MADE && stock.stored < stock.blocks)
        buffer_format(out, "      %s stored, since %s\n", stock.stored ? "the rest is not" : "not",
                      refusals[refusal]);
    return stock.stored;
}
