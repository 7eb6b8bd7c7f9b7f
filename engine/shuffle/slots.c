#include "shuffle/slots.h"

#include <stdlib.h>

enum {
    MOST_HELD = 8 << 20, /* more would make larger segments, but fall out of the cache */
    SHARE_OF_MEMORY = 4
};

void slot_writer_init(struct slot_writer *writer, struct output *output, size_t slot_count,
                      uint64_t memory) {
    *writer = (struct slot_writer){
        .file.output = output,
        .slots = memory_new(slot_count, sizeof *writer->slots),
        .slot_count = slot_count,
        .limit = MIN(memory / SHARE_OF_MEMORY, MOST_HELD),
    };
}

static bool write_slot(struct slot_writer *writer, struct slot *slot, struct error *error) {
    struct slice bytes = buffer_slice(&slot->bytes);
    uint32_t records = slot->records;

    slot->bytes.size = slot->records = slot->counted = 0;
    return shuffle_file_write_segment(&writer->file, (uint32_t)(slot - writer->slots), bytes,
                                      records, error);
}

static bool write_all(struct slot_writer *writer, struct error *error) {
    size_t fair_capacity = 2 * writer->limit / writer->slot_count;

    for (struct slot *slot = writer->slots; slot < writer->slots + writer->slot_count; slot++) {
        if (slot->records && !write_slot(writer, slot, error))
            return false;
        if (slot->bytes.capacity > fair_capacity)
            buffer_release(&slot->bytes);
    }
    writer->held = 0;
    return true;
}

bool slot_writer_make_room(struct slot_writer *writer, struct slot *slot, struct error *error) {
    return writer->held < writer->limit ? write_slot(writer, slot, error)
                                        : write_all(writer, error);
}

bool slot_writer_resume(struct slot_writer *writer, const struct shuffle_file *earlier,
                        struct error *error) {
    struct span span =
        earlier ? shuffle_file_span(earlier, 0, writer->slot_count) : (struct span){0};

    for (const struct segment *segment = span.segments; span.count--; segment++) {
        struct slot *slot = &writer->slots[segment->slot];

        slot->records += segment->records - 1;
        if (!block_read(segment->blob, segment->block, &slot->bytes, error) ||
            !slot_writer_commit(writer, slot, error))
            return false;
    }
    return true;
}

bool slot_writer_finish(struct slot_writer *writer, struct error *error) {
    return write_all(writer, error) && shuffle_file_write_end(&writer->file, error);
}

void slot_writer_release(struct slot_writer *writer) {
    for (size_t i = 0; i < writer->slot_count; i++)
        if (writer->slots[i].bytes.data)
            buffer_release(&writer->slots[i].bytes);
    free(writer->slots);
    shuffle_file_writer_release(&writer->file);
}
