/* Deals records into slots, and writes them out as segments before they fill a share of memory. */
#pragma once

#include "shuffle/shuffle.h"
#include "shuffle/shuffle_file.h"

enum {
    /* Keys go by their hash's top bits, however many partitions will share the slots out. */
    HASH_SLOT_BITS = 10,
    HASH_SLOTS = 1 << HASH_SLOT_BITS,
    FULL_SEGMENT = 64 << 10
};

/* One slot keeps keys in the order first seen, and is enough where one gather reads everything. */
static inline size_t hash_slot_count(const struct shuffle *shuffle) {
    return shuffle->local ? 1 : HASH_SLOTS;
}

struct slot {
    struct buffer bytes;
    uint32_t records;
    uint32_t counted; /* of its bytes, in the writer's `held` */
};

struct slot_writer {
    struct shuffle_file_writer file;
    struct slot *slots;
    size_t slot_count;
    size_t held, limit; /* bytes since all slots were last written */
};

void slot_writer_init(struct slot_writer *writer, struct output *output, size_t slot_count,
                      uint64_t memory);

/* Starts each slot with its records in an earlier output, unless that is NULL. */
bool slot_writer_resume(struct slot_writer *writer, const struct shuffle_file *earlier,
                        struct error *error);
bool slot_writer_finish(struct slot_writer *writer, struct error *error);
void slot_writer_release(struct slot_writer *writer);

/* For a writer with hash_slot_count() slots. */
static inline struct slot *slot_of_hash(const struct slot_writer *writer, uint64_t hash) {
    return &writer->slots[(hash >> (64 - HASH_SLOT_BITS)) & (writer->slot_count - 1)];
}

bool slot_writer_make_room(struct slot_writer *writer, struct slot *slot, struct error *error);

/* Call this after appending one record to a slot's bytes. */
static inline bool slot_writer_commit(struct slot_writer *writer, struct slot *slot,
                                      struct error *error) {
    /* A thousand slots are more streams than the processor follows by itself. */
    __builtin_prefetch(slot->bytes.data + slot->bytes.size + MEMORY_PADDING, 1);

    writer->held += slot->bytes.size - slot->counted;
    slot->counted = (uint32_t)slot->bytes.size;
    slot->records++;
    return LIKELY(slot->bytes.size < FULL_SEGMENT && writer->held < writer->limit) ||
           slot_writer_make_room(writer, slot, error);
}
