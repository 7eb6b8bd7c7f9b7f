#include "reader/bytes/unpack.h"

#include "reader/bytes/decompress.h"
#include "reader/bytes/file_kind.h"

enum {
    MOST_LAYERS = 8 /* an archive can be made to hold itself */
};

/* Bytes on their way out of the layers around them. */
struct packed {
    struct byte_stream *stream; /* NULL once an archive has taken it */
    enum compression compression;
    unsigned layers;
};

static bool identify(const struct unpacker *unpacker, struct packed *packed, struct error *error) {
    struct slice head;

    packed->stream = byte_stream_peek(packed->stream, COMPRESSION_HEAD, &head, error);
    if (!packed->stream)
        return false;

    packed->compression = compression_of(head);
    return packed->compression || file_kind_check(file_kind_of(head), packed->stream->name,
                                                  &unpacker->split->options, error);
}

/* Leaves a plain stream, or none and one more archive open. */
static bool peel(struct unpacker *unpacker, struct packed *packed, struct error *error) {
    while (packed->compression != COMPRESSION_NONE) {
        struct byte_stream *stream = packed->stream;
        int fd = packed->layers == 0 ? unpacker->fd : -1;

        if (++packed->layers > MOST_LAYERS)
            return error_set(error, EIO, "%s is packed more than %d times over, which is the limit",
                             stream->name, MOST_LAYERS);

        if (compression_is_archive(packed->compression)) {
            struct members *members =
                members_new(stream, packed->compression, fd, unpacker->split->end);

            vector_push(&unpacker->archives, (struct open_archive){members, packed->layers});
            packed->stream = NULL;
            return true;
        }

        packed->stream = decompress_stream(stream, packed->compression);
        if (!identify(unpacker, packed, error))
            return false;
    }
    return true;
}

/* Gives the next member of the innermost archive, or closes that. */
static bool next_member(struct unpacker *unpacker, struct packed *packed, struct error *error) {
    struct open_archive archive = vector_last(&unpacker->archives);

    *packed = (struct packed){.layers = archive.layers};
    if (!members_next(archive.members, &packed->stream, error))
        return false;

    unpacker->had_links |= members_had_links(archive.members);
    if (!packed->stream) {
        members_free(vector_pop(&unpacker->archives).members);
        return true;
    }

    if (members_are_document(archive.members) &&
        !file_kind_check(FILE_OFFICE, members_name(archive.members), &unpacker->split->options,
                         error))
        return false;
    return identify(unpacker, packed, error);
}

bool unpacker_next(struct unpacker *unpacker, struct byte_stream **file, struct error *error) {
    const struct split *split = unpacker->split;
    struct packed packed = {0};
    bool good = true;

    if (!unpacker->started) {
        unpacker->started = true;
        packed.compression = split->compression;
        packed.stream = split_open(split, unpacker->fd, unpacker->hasher);
        good = peel(unpacker, &packed, error);
    }
    while (good && !packed.stream && unpacker->archives.count)
        good = next_member(unpacker, &packed, error) && peel(unpacker, &packed, error);

    if (!good)
        byte_stream_free(packed.stream);
    *file = good ? packed.stream : NULL;
    return good;
}

void unpacker_release(struct unpacker *unpacker) {
    while (unpacker->archives.count)
        members_free(vector_pop(&unpacker->archives).members);
    vector_release(&unpacker->archives);
}

bool unpack_check(const struct split *split, int fd, struct error *error) {
    struct unpacker unpacker = {.split = split, .fd = fd};
    struct byte_stream *file;
    bool good;

    do {
        good = unpacker_next(&unpacker, &file, error) && (!file || byte_stream_drain(file, error));
        byte_stream_free(file);
    } while (good && file);
    unpacker_release(&unpacker);
    return good;
}
