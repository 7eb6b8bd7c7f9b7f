#include "reader/bytes/gzip.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

enum {
    FIRST_MAGIC_BYTE = 0x1f,
    FIRST_ZLIB_BYTE = 0x78,
    LARGEST_STEP = 1 << 30
};

struct gzip {
    struct byte_stream stream;
    struct byte_stream *input;
    struct buffer packed;
    bool is_zlib, in_member;
    struct inflate_state state;
};

static bool damaged(const struct gzip *gzip, const char *how, struct error *error) {
    return error_set(error, EDAMAGED, "cannot decompress %s: the %s data is %s", gzip->stream.name,
                     gzip->is_zlib ? "zlib" : "gzip", how);
}

static bool truncated(struct gzip *gzip, struct error *error) {
    gzip->stream.truncated = true;
    return damaged(gzip, "truncated", error);
}

/* Leaves the state without input only at the end of the file. */
static bool refill(struct gzip *gzip, struct error *error) {
    if (gzip->state.avail_in)
        return true;

    gzip->packed.size = 0;
    if (!byte_stream_append(gzip->input, &gzip->packed, BYTE_STREAM_BLOCK, error))
        return false;

    gzip->state.next_in = (uint8_t *)gzip->packed.data;
    gzip->state.avail_in = (uint32_t)gzip->packed.size;
    return true;
}

/* isal_inflate() can do this too, but forgets a header that one call does not finish. */
static bool read_header(struct gzip *gzip, struct error *error) {
    struct isal_gzip_header header;
    int status;

    isal_gzip_header_init(&header);
    while ((status = isal_read_gzip_header(&gzip->state, &header)) == ISAL_END_INPUT) {
        if (!refill(gzip, error))
            return false;
        if (!gzip->state.avail_in)
            return truncated(gzip, error);
    }
    return status == ISAL_DECOMP_OK || damaged(gzip, "damaged", error);
}

/* Goes to the data of the next member, if there is one. */
static bool find_member(struct gzip *gzip, struct error *error) {
    struct inflate_state *state = &gzip->state;

    for (;; state->next_in++, state->avail_in--) {
        if (!refill(gzip, error))
            return false;
        if (!state->avail_in)
            return true;
        if (*state->next_in)
            break;
    }
    if (*state->next_in != (gzip->is_zlib ? FIRST_ZLIB_BYTE : FIRST_MAGIC_BYTE))
        return error_set(error, EDAMAGED, "cannot decompress %s: other bytes follow the %s data",
                         gzip->stream.name, gzip->is_zlib ? "zlib" : "gzip");

    isal_inflate_reset(state);
    state->crc_flag = gzip->is_zlib ? ISAL_ZLIB : ISAL_GZIP;
    gzip->in_member = true;
    if (gzip->is_zlib)
        return true;
    if (!read_header(gzip, error))
        return false;

    state->crc_flag = ISAL_GZIP_NO_HDR_VER;
    return true;
}

static bool inflate_some(struct gzip *gzip, struct error *error) {
    struct inflate_state *state = &gzip->state;
    uint32_t room = state->avail_out;

    if (!refill(gzip, error))
        return false;

    bool starved = !state->avail_in;
    if (isal_inflate(state) != ISAL_DECOMP_OK)
        return damaged(gzip, "damaged", error);

    gzip->in_member = state->block_state != ISAL_BLOCK_FINISH;
    if (gzip->in_member && starved && state->avail_out == room)
        return truncated(gzip, error);
    return true;
}

static bool read_gzip(struct byte_stream *stream, char *data, size_t size, size_t *got,
                      struct error *error) {
    struct gzip *gzip = CONTAINER_OF(stream, struct gzip, stream);
    uint32_t room = (uint32_t)MIN(size, LARGEST_STEP);

    for (*got = 0; !*got; *got = room - gzip->state.avail_out) {
        if (!gzip->in_member && !find_member(gzip, error))
            return false;
        if (!gzip->in_member)
            break;

        gzip->state.next_out = (uint8_t *)data;
        gzip->state.avail_out = room;
        if (!inflate_some(gzip, error))
            return false;
    }
    return true;
}

static void free_gzip(struct byte_stream *stream) {
    struct gzip *gzip = CONTAINER_OF(stream, struct gzip, stream);

    byte_stream_free(gzip->input);
    buffer_release(&gzip->packed);
    free(gzip);
}

struct byte_stream *gzip_stream(struct byte_stream *input, bool is_zlib) {
    struct gzip *gzip = NEW(struct gzip);

    gzip->stream = (struct byte_stream){.read = read_gzip, .free = free_gzip, .name = input->name};
    gzip->input = input;
    gzip->is_zlib = is_zlib;
    isal_inflate_init(&gzip->state);
    return &gzip->stream;
}
