#include "reader/bytes/decoder.h"

#include <stdlib.h>

#include "record/cpython.h"

struct decoder {
    struct byte_stream stream;
    struct byte_stream *input;
    const char *encoding;
    struct object *convert; /* NULL until the first use */
    struct buffer encoded;
    struct arena arena;
    struct slice pending; /* converted and not yet given, in the arena */
    bool ended;
};

static bool load(struct decoder *decoder, struct error *error) {
    struct value encoding = value_str(decoder->encoding, strlen(decoder->encoding), 0);
    struct value made;

    if (!cpython_call_named("rddfs.worker.decoding", "converter", &encoding, 1, &decoder->arena,
                            &made, error))
        return false;

    decoder->convert = made.object;
    cpython_retain(decoder->convert);
    return true;
}

static bool convert(struct decoder *decoder, struct slice bytes, struct error *error) {
    struct value arguments[] = {value_bytes(bytes), value_bool(decoder->ended)};
    struct value converted;

    arena_reset(&decoder->arena);
    if ((!decoder->convert && !load(decoder, error)) ||
        !cpython_call(decoder->convert, arguments, COUNT_OF(arguments), &decoder->arena, &converted,
                      error))
        return false;

    decoder->pending = value_slice(converted);
    return true;
}

static bool read_decoded(struct byte_stream *stream, char *data, size_t size, size_t *got,
                         struct error *error) {
    struct decoder *decoder = CONTAINER_OF(stream, struct decoder, stream);

    while (!decoder->pending.size && !decoder->ended) {
        decoder->encoded.size = 0;
        if (!byte_stream_append(decoder->input, &decoder->encoded, BYTE_STREAM_BLOCK, error))
            return false;

        decoder->ended = decoder->encoded.size < BYTE_STREAM_BLOCK;
        if (!convert(decoder, buffer_slice(&decoder->encoded), error))
            return error_set(error, EIO, "cannot read %s with encoding=\"%s\": %s", stream->name,
                             decoder->encoding, error->message);
    }

    *got = MIN(size, decoder->pending.size);
    memcpy(data, decoder->pending.data, *got);
    decoder->pending = (struct slice){decoder->pending.data + *got, decoder->pending.size - *got};
    return true;
}

static void release(struct decoder *decoder) {
    if (decoder->convert)
        cpython_release(decoder->convert);
    arena_release(&decoder->arena);
    buffer_release(&decoder->encoded);
    byte_stream_free(decoder->input);
}

static void free_decoder(struct byte_stream *stream) {
    struct decoder *decoder = CONTAINER_OF(stream, struct decoder, stream);

    release(decoder);
    free(decoder);
}

struct byte_stream *decoder_stream_for(struct byte_stream *input,
                                       const struct source_options *options) {
    if (!format_needs_decoder(options))
        return input;

    struct decoder *decoder = NEW(struct decoder);
    decoder->stream =
        (struct byte_stream){.read = read_decoded, .free = free_decoder, .name = input->name};
    decoder->input = input;
    decoder->encoding = options->encoding;
    return &decoder->stream;
}

bool decoder_convert(struct buffer *text, const char *encoding, struct error *error) {
    struct decoder decoder = {.encoding = encoding, .ended = true};
    bool converted = convert(&decoder, buffer_slice(text), error);

    text->size = 0;
    buffer_append(text, decoder.pending.data, decoder.pending.size);
    release(&decoder);
    return converted;
}
