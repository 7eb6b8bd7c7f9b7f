#include "exec/contenders.h"

#include "base/vector.h"
#include "native/types/cell.h"
#include "native/types/compare.h"
#include "work/owned_value.h"

enum {
    MOST_WANTED = 1 << 16
};

struct contenders {
    struct stream stream;
    struct stream *input;
    size_t wanted;
    bool has_given_up; /* at a rank whose order is Python's to say */
    struct cutoff cutoff;

    VECTOR(struct value) heap; /* the best ranks so far, with the worst of them first */
    struct owned_size owned;

    VECTOR(struct value) records;
    VECTOR(uint64_t) origins;
};

static bool never_changes(struct value rank) {
    for (size_t i = 0; rank.kind == VALUE_TUPLE && i < rank.size; i++)
        if (!never_changes(rank.items[i]))
            return false;
    return is_scalar(rank) || rank.kind == VALUE_TUPLE;
}

static bool is_better(struct contenders *self, struct value a, struct value b) {
    enum order order = compare_order(a, b);

    self->has_given_up |= order == ORDER_NAN || order == ORDER_BAIL;
    return order == (self->cutoff.descending ? ORDER_GREATER : ORDER_LESS);
}

static void swap(struct value *a, struct value *b) {
    struct value first = *a;

    *a = *b;
    *b = first;
}

static void add_rank(struct contenders *self, struct value rank) {
    owned_value_copy(&self->owned, &rank);
    vector_push(&self->heap, rank);

    struct value *heap = self->heap.items;
    for (size_t at = self->heap.count - 1; at && is_better(self, heap[(at - 1) / 2], heap[at]);
         at = (at - 1) / 2)
        swap(&heap[at], &heap[(at - 1) / 2]);
}

static void replace_worst(struct contenders *self, struct value rank) {
    struct value *heap = self->heap.items;

    owned_value_copy(&self->owned, &rank);
    owned_value_free(&self->owned, heap);
    *heap = rank;
    for (size_t at = 0, worse; (worse = 2 * at + 1) < self->heap.count; at = worse) {
        worse += worse + 1 < self->heap.count && is_better(self, heap[worse], heap[worse + 1]);
        if (!is_better(self, heap[at], heap[worse]))
            break;
        swap(&heap[at], &heap[worse]);
    }
}

static bool contends(struct contenders *self, struct value pair) {
    self->has_given_up |= !is_pair(pair) || !never_changes(pair.items[0]);
    if (self->has_given_up)
        return true;

    if (self->heap.count < self->wanted)
        add_rank(self, pair.items[0]);
    else if (is_better(self, pair.items[0], self->heap.items[0]))
        replace_worst(self, pair.items[0]);
    else
        return self->has_given_up;
    return true;
}

static bool next(struct stream *stream, struct batch *batch, struct error *error) {
    struct contenders *self = CONTAINER_OF(stream, struct contenders, stream);

    self->records.count = self->origins.count = 0;
    do {
        bool is_full = self->heap.count == self->wanted && !self->has_given_up;

        self->cutoff.rank = is_full ? self->heap.items : NULL;
        if (!stream_next(self->input, batch, error))
            return false;
        if (self->has_given_up)
            return true;

        for (size_t i = 0; i < batch->count; i++) {
            if (contends(self, batch->records[i])) {
                vector_push(&self->records, batch->records[i]);
                vector_push(&self->origins, batch_origin(batch, i));
            }
        }
    } while (batch->count && !self->records.count);

    *batch = (struct batch){self->records.items, self->records.count, self->origins.items};
    return true;
}

static void release(struct stream *stream) {
    struct contenders *self = CONTAINER_OF(stream, struct contenders, stream);

    vector_each (rank, &self->heap)
        owned_value_free(&self->owned, rank);
    vector_release(&self->heap);
    vector_release(&self->records);
    vector_release(&self->origins);
    stream_free(self->input);
    free(self);
}

struct stream *contenders_stream(struct stream *input, uint64_t wanted, bool descending) {
    if (!input || !wanted || wanted > MOST_WANTED)
        return input;

    struct contenders *self = NEW(struct contenders);
    *self = (struct contenders){{next, release}, input, wanted, .cutoff.descending = descending};
    stream_demand(input, (struct demand){.cutoff = &self->cutoff});
    return &self->stream;
}
