#include "source/splits/growth.h"

#include "base/file.h"
#include "reader/error_location.h"
#include "source/source_state.h"
#include "source/splits/record_boundary.h"

struct digest split_start(const struct source *source, uint64_t split) {
    struct file_split found = source_find_split(source, split);
    const struct input *input = found.input;
    uint64_t place = split_offsets_after(input->offsets, found.index) - input->snapshot.padding;

    if (source->division == DIVISION_UNREAD || source->on_cluster ||
        !split_offsets_are_free(input->offsets) || place % SPLIT_SMALLEST_BLOCK)
        return (struct digest){0};

    struct digest text = digest_join(source->format, input->snapshot.head);
    return digest_join_number(digest_join_number(text, input->division), place);
}

bool split_may_grow(const struct source *source, uint64_t split) {
    struct file_split found = source_find_split(source, split);

    return found.index >= found.input->settled;
}

/* A failure is left for a task to meet, which then says why. */
static int open_split(struct file_split found, struct split *split) {
    struct error ignored;

    return input_open_split(found, (struct text_use){0}, split, &ignored);
}

bool split_measure(struct source *source, uint64_t split, struct split_extent *extent) {
    struct split description;
    struct error ignored;
    int fd = open_split(source_find_split(source, split), &description);
    bool measured = fd >= 0 && source_hash(source, split, &ignored);

    if (measured)
        *extent = (struct split_extent){source_key(source, split), description.end};
    file_close(&fd);
    return measured;
}

/* What was the end of the file may have been within a line, a CRLF or a quoted field. A live file
 * never ends within quotes, which spares reading its rows. */
static bool starts_record(const struct input *input, const struct split *split, int fd,
                          uint64_t offset) {
    struct boundary_search search = {fd, split->name, input->snapshot.size, offset - 1};
    struct split from = *split;
    struct error ignored;
    uint64_t found;

    if (input->snapshot.live && from.options.format == SOURCE_CSV)
        from.options.format = SOURCE_LINES;
    from.begin = MAX(from.begin, split_offsets_rows_begin(input->offsets));
    return boundary_of_split(&search, &from, &found, &ignored) && found == offset;
}

bool split_goes_on_from(struct source *source, uint64_t split, struct split_extent earlier) {
    struct file_split found = source_find_split(source, split);
    struct split start;
    struct digest key;
    struct error ignored;
    int fd = open_split(found, &start);
    bool goes_on = fd >= 0 && start.begin < earlier.end && earlier.end < start.end;

    start.end = earlier.end;
    goes_on = goes_on && split_hash(&start, &found.input->snapshot, fd, &key, &ignored) &&
              digest_equal(key, earlier.key) && starts_record(found.input, &start, fd, earlier.end);
    file_close(&fd);
    return goes_on;
}

uint64_t split_lines_before(struct source *source, uint64_t split, uint64_t offset) {
    struct split description;
    int fd = open_split(source_find_split(source, split), &description);
    uint64_t lines = fd < 0 ? 0
                            : error_location_count_lines(byte_stream_from_file(
                                  fd, description.name, description.begin, offset, NULL));

    file_close(&fd);
    return lines;
}
