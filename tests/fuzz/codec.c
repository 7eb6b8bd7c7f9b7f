/* Any bytes either decode to values that lie within them, or are refused untouched. */
#include <assert.h>

#include "record/codec.h"
#include "record/shape.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void visit(struct value value, struct slice whole);

static void visit_group(struct group *group) {
    struct stream *values = group->open(group);
    struct batch batch;
    struct error error;
    uint64_t count = 0;
    bool ok;

    while ((ok = stream_next(values, &batch, &error)) && batch.count)
        count += batch.count;
    assert(!ok || count == group->count);
    stream_free(values);
}

static void visit(struct value value, struct slice whole) {
    switch (value.kind) {
    case VALUE_STR:
    case VALUE_BYTES:
    case VALUE_PICKLED:
        assert(value.text > whole.data && value.text + value.size <= whole.data + whole.size);
        break;
    case CASE_ITEMS:
        assert(value.kind != VALUE_INSTANCE || value.size == shape_of(value)->field_count);
        for (size_t i = 0; i < (size_t)value.size * (value.kind == VALUE_DICT ? 2 : 1); i++)
            visit(value.items[i], whole);
        break;
    case VALUE_GROUP:
        visit_group(value.group);
        break;
    default:
        assert(is_inline(value));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct buffer padded = {0};
    struct arena arena = {0};
    struct value value;

    buffer_append(&padded, data, size);

    struct slice rest = buffer_slice(&padded), before = rest;
    for (; codec_decode(&rest, &arena, &value); before = rest) {
        assert(rest.size < before.size);
        visit(value, before);
    }
    assert(rest.data == before.data && rest.size == before.size);

    arena_release(&arena);
    buffer_release(&padded);
    return 0;
}
