#include "source/splits/text_cursor.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "reader/error_location.h"
#include "source/splits/record_boundary.h"
#include "source/splits/text_size.h"

enum {
    FIRST_LOOKAHEAD = 16 << 10,
    LARGEST_IN_MEMORY = 2 * SPLIT_MOST_BYTES
};

struct text_cursor {
    char *name;
    const char *folder;
    int fd;
    struct byte_stream *stream;
    struct buffer ahead; /* decompressed, and in no block yet */
    uint64_t offset;     /* of that in the text */
    uint64_t lines;      /* before it */
    bool ended;
    struct error *failure; /* what ended it, which is held back while whole lines are left */
};

/* A block in the making. */
struct draft {
    struct blob_region region;
    enum blob_place place;
    uint64_t lines;
    char last; /* byte */
};

struct text_cursor *text_cursor_new(const struct snapshot *file, const char *folder,
                                    struct error *error) {
    int fd = snapshot_open(file, error);
    if (fd < 0)
        return NULL;

    struct text_cursor *cursor = NEW(struct text_cursor);
    struct snapshot named = *file;

    *cursor = (struct text_cursor){.name = string_copy(file->name), .folder = folder, .fd = fd};
    named.name = cursor->name;
    cursor->stream = text_stream(&named, fd, file->size);
    return cursor;
}

void text_cursor_free(struct text_cursor *cursor) {
    if (!cursor)
        return;
    byte_stream_free(cursor->stream);
    file_close(&cursor->fd);
    buffer_release(&cursor->ahead);
    free(cursor->failure);
    free(cursor->name);
    free(cursor);
}

static bool ends_line(char byte, char previous) {
    return byte == '\r' || (byte == '\n' && previous != '\r');
}

/* Every byte of the text passes through here, on the one thread that the workers wait for. */
static uint64_t count_lines(struct slice text, char previous) {
    typedef signed char bytes __attribute__((vector_size(16)));
    enum {
        ROUND = 127 * sizeof(bytes) /* so that no count overflows its byte */
    };
    uint64_t lines = text.size && ends_line(text.data[0], previous);
    size_t i = 1;

    while (i + ROUND <= text.size) {
        bytes counts = {0}, these, before;

        for (size_t end = i + ROUND; i < end; i += sizeof these) {
            memcpy(&these, text.data + i, sizeof these);
            memcpy(&before, text.data + i - 1, sizeof before);
            counts -= (these == '\r') | ((these == '\n') & (before != '\r'));
        }
        for (size_t lane = 0; lane < sizeof counts; lane++)
            lines += (uint64_t)counts[lane];
    }
    for (; i < text.size; i++)
        lines += ends_line(text.data[i], text.data[i - 1]);
    return lines;
}

static bool cannot_keep(const struct text_cursor *cursor, enum blob_place place,
                        struct error *error) {
    if (place == BLOB_MEMORY)
        return error_system(error, "cannot decompress %s into memory", cursor->name);
    return error_system(error, "cannot decompress %s into a scratch file in %s", cursor->name,
                        cursor->folder);
}

/* Only a very long record or a poor estimate makes a block so large. */
static bool move_to_disk(const struct text_cursor *cursor, struct draft *draft) {
    int fd = file_open_nameless(cursor->folder);
    bool moved = fd >= 0 && file_copy(draft->region.fd, 0, draft->region.size, fd);

    close(draft->region.fd);
    draft->region.fd = fd;
    draft->place = BLOB_DISK;
    return moved;
}

static bool append(const struct text_cursor *cursor, struct draft *draft, struct slice bytes,
                   struct error *error) {
    bool is_full = draft->place == BLOB_MEMORY && draft->region.size > LARGEST_IN_MEMORY;

    if ((is_full && !move_to_disk(cursor, draft)) ||
        !file_write_at(draft->region.fd, bytes.data, bytes.size, draft->region.size))
        return cannot_keep(cursor, draft->place, error);

    draft->region.size += bytes.size;
    draft->lines += count_lines(bytes, draft->last);
    if (bytes.size)
        draft->last = bytes.data[bytes.size - 1];
    return true;
}

static void hold_failure(struct text_cursor *cursor, const struct error *error) {
    cursor->failure = NEW(struct error);
    *cursor->failure = *error;
    cursor->ended = true;
    if (error->code == EDAMAGED) {
        cursor->failure->code = EIO;
        error_append(cursor->failure, ADVICE_ON_DAMAGE);
    }
}

static bool check_sound(const struct text_cursor *cursor, struct error *error) {
    if (cursor->failure)
        *error = *cursor->failure;
    return !cursor->failure;
}

/* Makes the draft at least this large, if there is that much text. */
static bool fill(struct text_cursor *cursor, struct draft *draft, uint64_t size,
                 struct error *error) {
    while (append(cursor, draft, buffer_slice(&cursor->ahead), error)) {
        cursor->ahead.size = 0;
        if (cursor->ended || draft->region.size >= size)
            return true;

        size_t wanted = MIN(size - draft->region.size, BYTE_STREAM_BLOCK);
        if (!byte_stream_append(cursor->stream, &cursor->ahead, wanted, error))
            hold_failure(cursor, error);
        cursor->ended |= cursor->ahead.size < wanted;
    }
    return false;
}

/* A record that does not end, or that the search finds fault with, is left for the reader to report
 * with its line. Nothing can be cut after it. */
static bool find_end(struct text_cursor *cursor, struct draft *draft, const struct split *split,
                     uint64_t after, uint64_t *end, struct error *error) {
    for (uint64_t lookahead = FIRST_LOOKAHEAD; fill(cursor, draft, after + lookahead, error);
         lookahead *= 2) {
        struct boundary_search search = {draft->region.fd, cursor->name, draft->region.size, after};

        if (MAX(after, split->begin) < search.size &&
            boundary_of_split(&search, split, end, error) && *end < search.size)
            return true;

        *end = search.size;
        if (lookahead > RECORD_MOST_BYTES && !cursor->ended) {
            error_location_too_long(error);
            error_append(error, "\n  in %s", cursor->name);
            hold_failure(cursor, error);
            return true;
        }
        if (cursor->ended && cursor->failure && split->options.format != SOURCE_CSV)
            return boundary_of_last_record(
                &(struct boundary_search){search.fd, search.name, search.size, split->begin},
                buffer_slice(&split->options.line_separator), end, error);
        if (cursor->ended)
            return check_sound(cursor, error);
    }
    return false;
}

/* Takes what lies past the block's end back out of it. */
static bool cut_at(struct text_cursor *cursor, struct draft *draft, uint64_t end,
                   struct error *error) {
    size_t size = draft->region.size - end;
    char *rest = buffer_reserve(&cursor->ahead, size);

    if (file_read_at(draft->region.fd, rest, size, end) != (ssize_t)size ||
        ftruncate(draft->region.fd, (off_t)end) != 0)
        return cannot_keep(cursor, draft->place, error);

    cursor->ahead.size = size;
    draft->lines -= count_lines(buffer_slice(&cursor->ahead), '\n');
    draft->region.size = end;
    return true;
}

static bool make_block(struct text_cursor *cursor, struct draft *draft,
                       struct split_offsets *offsets, uint64_t index, struct error *error) {
    uint64_t spare = index > 0, after = split_offsets_after(offsets, index + 1), end;
    struct split split;

    if (!split_offsets_describe_text(offsets, cursor->fd, &split, error) ||
        !append(cursor, draft, (struct slice){"", spare}, error))
        return false;

    if (!check_sound(cursor, error))
        return false;
    if (after == SPLIT_NO_CUT)
        return fill(cursor, draft, UINT64_MAX, error) && check_sound(cursor, error);
    if (after < cursor->offset)
        return true;

    split.begin = spare ?: split_offsets_rows_begin(offsets);
    return find_end(cursor, draft, &split, after - cursor->offset + spare, &end, error) &&
           cut_at(cursor, draft, end, error);
}

static bool check_unchanged(const struct text_cursor *cursor, const struct snapshot *file,
                            struct error *error) {
    enum file_change change;

    return snapshot_compare(file, cursor->fd, &change, error) &&
           (change != FILE_CHANGE_REWRITTEN || byte_stream_stale(file->name, "overwritten", error));
}

struct blob *text_cursor_next(struct text_cursor *cursor, const struct snapshot *file,
                              struct split_offsets *offsets, uint64_t index, struct error *error) {
    struct draft draft = {.region.fd = memfd_create("rddfs-text", MFD_CLOEXEC)};
    bool made = draft.region.fd >= 0 ? make_block(cursor, &draft, offsets, index, error)
                                     : cannot_keep(cursor, BLOB_MEMORY, error);

    /* A file that is being overwritten looks damaged. */
    if (!check_unchanged(cursor, file, error) || !made) {
        file_close(&draft.region.fd);
        return NULL;
    }

    struct blob *block = blob_new();
    block->regions[draft.place] = draft.region;
    wire_put_number(&block->meta, cursor->lines);
    cursor->offset += draft.region.size - (index > 0);
    cursor->lines += draft.lines;
    return block;
}
