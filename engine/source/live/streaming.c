#include "source/live/streaming.h"

#include "base/assertion.h"
#include "source/source_state.h"

struct streaming *streaming_new(bool is_all) {
    struct streaming *streaming = NEW(struct streaming);

    streaming->references = 1;
    streaming->key = map_key_number(is_all);
    streaming->is_all = is_all;
    return streaming;
}

struct streaming *streaming_retain(struct streaming *streaming) {
    if (streaming)
        streaming->references++;
    return streaming;
}

void streaming_release(struct streaming *streaming) {
    if (!streaming || --streaming->references)
        return;
    map_release(&streaming->paths, NULL);
    free(streaming);
}

bool streaming_equal(const struct streaming *a, const struct streaming *b) {
    return a && b ? digest_equal(a->key, b->key) : a == b;
}

bool streaming_add(struct streaming *streaming, const struct source *source) {
    struct digest path = map_key_text(source->options.path);

    ASSERT(streaming->references == 1 && !streaming->is_all);
    streaming->key = digest_join(streaming->key, path);
    map_put(&streaming->paths, path, streaming);
    return format_can_be_live(&source->options);
}

void streaming_apply(const struct streaming *streaming, const struct source_options *options,
                     struct source_place *place) {
    if (!streaming || !format_can_be_live(options))
        return;

    /* One that is named here has been there before, so its name is not just mistyped. */
    place->is_streamed = map_get(&streaming->paths, map_key_text(options->path));
    place->all_are_live = place->is_streamed || streaming->is_all;
    place->checks_old_bytes = place->all_are_live && !options->live;
}
