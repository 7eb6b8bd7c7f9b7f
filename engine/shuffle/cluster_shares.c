#include "shuffle/cluster_shares.h"

#include "shuffle/slots.h"

static struct span span_of(const struct shuffle *shuffle, const struct directory *directory) {
    bool placed = shuffle->kind == SHUFFLE_PLACE || shuffle->kind == SHUFFLE_SPREAD;
    uint64_t slots = placed ? shuffle->partitions : hash_slot_count(shuffle);

    return directory_span(directory, shuffle->partition * slots / shuffle->partitions,
                          (shuffle->partition + 1) * slots / shuffle->partitions);
}

static bool copy_span(struct span span, struct directory_writer *writer, struct error *error) {
    struct buffer bytes = {0};
    bool ok = true;

    for (const struct piece *piece = span.pieces; ok && span.count--; piece++) {
        bytes.size = 0;
        ok =
            block_read(piece->blob, piece->block, &bytes, error) &&
            directory_write_piece(writer, piece->slot, buffer_slice(&bytes), piece->records, error);
    }
    buffer_release(&bytes);
    return ok && directory_write_end(writer, error);
}

struct blob *deal_share(const struct shuffle *shuffle, const struct directory *directory,
                        struct error *error) {
    struct directory_writer writer = {.output = output_new(shuffle->scratch, shuffle->memory)};
    bool copied = copy_span(span_of(shuffle, directory), &writer, error);

    directory_writer_release(&writer);
    if (copied)
        return output_finish(writer.output, error);
    output_free(writer.output);
    return NULL;
}
