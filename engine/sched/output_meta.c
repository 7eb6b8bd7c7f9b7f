#include "sched/output_meta.h"

#include <stdlib.h>

void output_meta_write(const struct output_meta *meta, struct blob *blob) {
    wire_put_number(&blob->meta, meta->records);
    wire_put_number(&blob->meta, blob_size(blob));
    wire_put_digest(&blob->meta, meta->digest);
    wire_put_bytes(&blob->meta, meta->watch);
    wire_put_digest(&blob->meta, meta->place);
    wire_put_bytes(&blob->meta, meta->shuffles);
    wire_put_bytes(&blob->meta, meta->updates);
    wire_put_bytes(&blob->meta, meta->diagnostics);
    wire_put_bytes(&blob->meta, meta->summaries);
    wire_put_digest(&blob->meta, digest_of(buffer_slice(&blob->meta)));
}

bool output_meta_read(const struct blob *blob, struct output_meta *meta) {
    struct wire in = wire_over(buffer_slice(&blob->meta));

    meta->records = wire_number(&in);
    meta->size = wire_number(&in);
    meta->digest = wire_digest(&in);
    meta->watch = wire_bytes(&in);
    meta->place = wire_digest(&in);
    meta->shuffles = wire_bytes(&in);
    meta->updates = wire_bytes(&in);
    meta->diagnostics = wire_bytes(&in);
    meta->summaries = wire_bytes(&in);

    struct slice covered = {blob->meta.data, blob->meta.size - in.rest.size};
    struct digest checksum = wire_digest(&in);
    return !in.failed && (!blob->is_unchecked || (digest_equal(checksum, digest_of(covered)) &&
                                                  meta->size == blob_size(blob)));
}

bool output_meta_fail_nondeterministic(struct error *error) {
    return error_set(
        error, ESTALE,
        "a partition came out differently when it was rebuilt, so the script is not "
        "deterministic; read it again, and seed its random numbers or enlarge the cache");
}

bool output_meta_check_start(const struct blob *whole, const struct blob *start,
                             struct error *error) {
    enum {
        PIECE = 32 << 10
    };
    char ours[PIECE], theirs[PIECE];

    if (blob_size(whole) < blob_size(start))
        return output_meta_fail_nondeterministic(error);

    /* Of what has been let go, only a digest is left to compare. */
    uint64_t gone = whole->discarded <= start->discarded ? start->discarded : 0;
    struct digest digest;
    if (gone && !blob_digest_start(whole, gone, &digest, error))
        return false;
    if (gone && !digest_equal(digest, start->discarded_digest))
        return output_meta_fail_nondeterministic(error);

    for (uint64_t offset = gone; offset < blob_size(start); offset += PIECE) {
        size_t size = MIN(blob_size(start) - offset, PIECE);

        if (!blob_read(whole, offset, ours, size, error) ||
            !blob_read(start, offset, theirs, size, error))
            return false;
        if (memcmp(ours, theirs, size) != 0)
            return output_meta_fail_nondeterministic(error);
    }
    return true;
}

struct outcome {
    struct digest key, digest;
};

bool outcomes_add(struct outcomes *outcomes, struct slice shuffles, struct error *error) {
    for (struct wire in = wire_over(shuffles); wire_has_more(&in);) {
        struct digest key = wire_digest(&in);
        struct digest digest = wire_digest(&in);
        struct outcome *known = map_get(&outcomes->by_key, key);

        if (known && !digest_equal(known->digest, digest))
            return output_meta_fail_nondeterministic(error);
        if (!known) {
            known = NEW(struct outcome);
            *known = (struct outcome){key, digest};
            map_put(&outcomes->by_key, key, known);
        }
    }
    return true;
}

void outcomes_encode(const struct outcomes *outcomes, struct buffer *out) {
    size_t position = 0;

    for (const struct outcome *outcome; (outcome = map_next(&outcomes->by_key, &position));) {
        wire_put_digest(out, outcome->key);
        wire_put_digest(out, outcome->digest);
    }
}

void outcomes_release(struct outcomes *outcomes) {
    map_release(&outcomes->by_key, free);
}
