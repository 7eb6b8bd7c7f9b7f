#include "source/live/line_sample.h"

#include "base/file.h"

enum {
    SAMPLED_BYTES = 4 << 10,
    SEARCHED_BYTES = 256 << 10
};

/* Takes the last whole line off the text. Its first line counts only if that `starts` there. */
static bool take_last_line(struct slice *text, bool starts, struct slice *line) {
    const char *end = text->size ? memrchr(text->data, '\n', text->size) : NULL;
    if (!end)
        return false;

    const char *before = memrchr(text->data, '\n', (size_t)(end - text->data));
    const char *start = before ? before + 1 : text->data;
    *line = (struct slice){start, (size_t)(end - start)};
    text->size = (size_t)(start - text->data);
    return before || starts;
}

static bool is_blank(struct slice line) {
    return !line.size || (line.size == 1 && line.data[0] == '\r');
}

/* At most `size` bytes of the text that end at `end`. Says whether they are its first. */
static bool read_before(const struct live_file *file, uint64_t end, size_t size,
                        struct buffer *bytes) {
    struct error ignored;
    int fd = live_file_open(file, &ignored);

    size = MIN(size, end - MIN(end, file->text.padding));
    ssize_t got = fd >= 0 ? file_read_at(fd, buffer_reserve(bytes, size), size, end - size) : 0;
    bytes->size = (size_t)MAX(got, 0);
    file_close(&fd);
    return end - size <= file->text.padding;
}

static void add_lines(struct line_sample *sample, struct slice text, bool starts) {
    size_t limit = sample->count + LINES_SAMPLED / 2;

    for (struct slice line; sample->count < limit && take_last_line(&text, starts, &line);)
        if (!is_blank(line))
            sample->hashes[sample->count++] = digest_of(line).low;
}

struct line_sample line_sample_take(const struct live_file *file, uint64_t end) {
    struct line_sample sample = {0};

    add_lines(&sample, live_text_head(&file->text), true);
    if (!file->compression && file->text.head_size == LIVE_SAMPLE) {
        struct buffer bytes = {0};
        bool starts = read_before(file, end, SAMPLED_BYTES, &bytes);

        add_lines(&sample, buffer_slice(&bytes), starts);
        buffer_release(&bytes);
    }
    return sample;
}

static bool recurs_before(const struct line_sample *sample, const struct live_file *file,
                          uint64_t end) {
    struct buffer bytes = {0};
    bool starts = read_before(file, end, SEARCHED_BYTES, &bytes), recurs = false;
    struct slice text = buffer_slice(&bytes);

    for (struct slice line; !recurs && take_last_line(&text, starts, &line);) {
        uint64_t hash = digest_of(line).low;

        for (size_t i = 0; i < sample->count; i++)
            recurs |= sample->hashes[i] == hash;
    }
    buffer_release(&bytes);
    return recurs;
}

bool line_sample_recurs(const struct line_sample *sample, const struct live_file *file) {
    const struct live_text *text = &file->text;

    return recurs_before(sample, file, MIN(text->size, text->padding + SEARCHED_BYTES)) ||
           recurs_before(sample, file, text->size);
}
