#include "reader/bytes/byte_stream.h"

#include <stdlib.h>

#include "base/file.h"

bool byte_stream_append(struct byte_stream *stream, struct buffer *out, size_t size,
                        struct error *error) {
    char *data = buffer_reserve(out, size);

    /* A byte stream gives as much as suits it, and nothing only at its end. */
    for (size_t done = 0, got = 1; done < size && got; done += got) {
        if (!stream->read(stream, data + done, size - done, &got, error))
            return false;
        stream->given += got;
        out->size += got;
    }
    return true;
}

bool byte_stream_drain(struct byte_stream *stream, struct error *error) {
    struct buffer block = {0};
    bool good;

    do {
        block.size = 0;
        good = byte_stream_append(stream, &block, BYTE_STREAM_BLOCK, error);
    } while (good && block.size);
    buffer_release(&block);
    return good;
}

void byte_stream_free(struct byte_stream *stream) {
    if (stream)
        stream->free(stream);
}

bool byte_stream_stale(const char *name, const char *happened, struct error *error) {
    return error_set(error, ESTALE,
                     "%s was %s while an earlier version was being read; read it again", name,
                     happened);
}

bool byte_stream_read_exactly(int fd, const char *name, char *data, size_t size, uint64_t offset,
                              struct error *error) {
    ssize_t got = file_read_at(fd, data, size, offset);

    if (got < 0)
        return error_system(error, "cannot read %s", name);
    return (size_t)got == size || byte_stream_stale(name, "truncated", error);
}

struct range {
    struct byte_stream stream;
    int fd;
    uint64_t next, end;
    struct hasher *hasher;
};

static bool read_range(struct byte_stream *stream, char *data, size_t size, size_t *got,
                       struct error *error) {
    struct range *range = CONTAINER_OF(stream, struct range, stream);

    *got = MIN(size, range->end - range->next);
    if (!byte_stream_read_exactly(range->fd, stream->name, data, *got, range->next, error))
        return false;

    if (range->hasher)
        hasher_add(range->hasher, data, *got);
    range->next += *got;
    return true;
}

static void free_range(struct byte_stream *stream) {
    free(CONTAINER_OF(stream, struct range, stream));
}

struct byte_stream *byte_stream_from_file(int fd, const char *name, uint64_t begin, uint64_t end,
                                          struct hasher *hasher) {
    struct range *range = NEW(struct range);

    *range = (struct range){
        {.read = read_range, .free = free_range, .name = name}, fd, begin, end, hasher};
    return &range->stream;
}

struct peeked {
    struct byte_stream stream;
    struct byte_stream *input;
    struct buffer head;
};

static bool read_peeked(struct byte_stream *stream, char *data, size_t size, size_t *got,
                        struct error *error) {
    struct peeked *peeked = CONTAINER_OF(stream, struct peeked, stream);

    if (stream->given < peeked->head.size) {
        *got = MIN(size, peeked->head.size - stream->given);
        memcpy(data, peeked->head.data + stream->given, *got);
        return true;
    }
    if (!peeked->input->read(peeked->input, data, size, got, error))
        return false;
    peeked->input->given += *got;
    return true;
}

static void free_peeked(struct byte_stream *stream) {
    struct peeked *peeked = CONTAINER_OF(stream, struct peeked, stream);

    byte_stream_free(peeked->input);
    buffer_release(&peeked->head);
    free(peeked);
}

struct byte_stream *byte_stream_peek(struct byte_stream *input, size_t size, struct slice *head,
                                     struct error *error) {
    struct peeked *peeked = NEW(struct peeked);

    *peeked = (struct peeked){
        {.read = read_peeked, .free = free_peeked, .name = input->name}, input, {0}};
    if (!byte_stream_append(input, &peeked->head, size, error)) {
        free_peeked(&peeked->stream);
        return NULL;
    }
    *head = buffer_slice(&peeked->head);
    return &peeked->stream;
}

struct guard {
    struct byte_stream stream;
    struct byte_stream *input;
    int fd;
    struct slice head;
    uint64_t offset;
};

static bool read_guarded(struct byte_stream *stream, char *data, size_t size, size_t *got,
                         struct error *error) {
    struct guard *guard = CONTAINER_OF(stream, struct guard, stream);

    return guard->input->read(guard->input, data, size, got, error) &&
           (!*got || file_has_bytes(guard->fd, guard->head, guard->offset) ||
            byte_stream_stale(stream->name, "truncated", error));
}

static void free_guard(struct byte_stream *stream) {
    struct guard *guard = CONTAINER_OF(stream, struct guard, stream);

    byte_stream_free(guard->input);
    free(guard);
}

struct byte_stream *byte_stream_guard(struct byte_stream *input, int fd, struct slice head,
                                      uint64_t offset) {
    struct guard *guard = NEW(struct guard);

    *guard = (struct guard){
        {.read = read_guarded, .free = free_guard, .name = input->name}, input, fd, head, offset};
    return &guard->stream;
}
