#include "shuffle/sorted_run.h"

#include "shuffle/order.h"

bool run_writer_flush(struct run_writer *writer, struct error *error) {
    struct slice bytes = buffer_slice(&writer->segment);
    uint32_t records = writer->records;

    if (records == 0)
        return true;
    writer->segment.size = writer->records = 0;
    writer->segments++;
    return shuffle_file_write_segment(&writer->file, 0, bytes, records, error);
}

void run_writer_release(struct run_writer *writer) {
    shuffle_file_writer_release(&writer->file);
    buffer_release(&writer->segment);
}

bool bound_is_passed(const struct bound *bound, const struct bound *key, bool descending,
                     bool *passed, struct error *error) {
    bool below = false;

    if ((key->key.kind == VALUE_NONE || !is_scalar(key->key)) &&
        slice_equal(key->encoded, bound->encoded)) {
        *passed = !descending;
        return true;
    }
    if (!order_less(&key->key, &bound->key, &below, error))
        return false;
    *passed = below == descending;
    return true;
}
