#include "reader/parquet/simple_column.h"

#include <endian.h>

#include "base/assertion.h"
#include "format/calendar.h"
#include "reader/text/simd_lines.h"
#include "reader/text/utf8_repair.h"
#include "record/encoding.h"
#include "record/scalar.h"

enum {
    NULL_CODE = INT32_MAX, /* until the domain is known */
    SHORT_TEXT = 32,       /* is copied whole, with whatever follows it */
    NARROW_RANGE = 1 << 16
};
_Static_assert((int)SHORT_TEXT <= (int)MEMORY_PADDING,
               "a short text is copied from beyond its end");

static const struct {
    uint8_t kind, width; /* in a plain page; 0 for text */
} types[PARQUET_TYPES] = {
    [PARQUET_BOOL] = {VALUE_BOOL, 1},
    [PARQUET_INT32] = {VALUE_INT, 4},
    [PARQUET_UINT32] = {VALUE_INT, 4},
    [PARQUET_INT64] = {VALUE_INT, 8},
    [PARQUET_FLOAT] = {VALUE_FLOAT, 4},
    [PARQUET_DOUBLE] = {VALUE_FLOAT, 8},
    [PARQUET_DATE] = {VALUE_DATE, 4},
    [PARQUET_MILLISECONDS] = {VALUE_DATETIME, 8},
    [PARQUET_MICROSECONDS] = {VALUE_DATETIME, 8},
    [PARQUET_NANOSECONDS] = {VALUE_DATETIME, 8},
    [PARQUET_STRING] = {VALUE_STR, 0},
    [PARQUET_BYTES] = {VALUE_BYTES, 0},
};

struct entries_of_bytes only_none(void) {
    static const uint32_t offsets[] = {0, 1};
    static const char bytes[1 + MEMORY_PADDING] = {TAG_NONE};

    return (struct entries_of_bytes){offsets, bytes};
}

bool cell_fail_time(int64_t stored, struct error *error) {
    bool is_infinite =
        stored == INT32_MAX || stored == -INT32_MAX || stored == INT64_MAX || stored <= -INT64_MAX;

    return error_set(error, EIO, "a date is %s, which Python's cannot be",
                     is_infinite ? "infinite" : "outside the years 1 to 9999");
}

bool cell_fail_text(struct error *error) {
    return error_set(error, EIO, "a string is not UTF-8");
}

static bool is_text(const struct simple_column *self) {
    return !types[self->field.type].width;
}

static uint32_t word_at(const char *data) {
    uint32_t word;

    memcpy(&word, data, sizeof word);
    return le32toh(word);
}

static void widen(enum parquet_type type, const char *data, size_t count, int64_t *numbers) {
    for (size_t i = 0; types[type].width == 8 && i < count; i++) {
        memcpy(&numbers[i], data + 8 * i, 8);
        numbers[i] = (int64_t)le64toh((uint64_t)numbers[i]);
    }
    for (size_t i = 0; types[type].width == 4 && i < count; i++)
        numbers[i] = type == PARQUET_UINT32 ? (int64_t)word_at(data + 4 * i)
                                            : (int32_t)word_at(data + 4 * i);
    for (size_t i = 0; type == PARQUET_FLOAT && i < count; i++) {
        float narrow;

        memcpy(&narrow, &(int32_t){(int32_t)numbers[i]}, sizeof narrow);
        numbers[i] = value_float(narrow).integer;
    }
}

/* From Parquet's epoch and unit to those of values. */
static bool convert_times(enum parquet_type type, int64_t *times, size_t count, bool *lost_digits,
                          struct error *error) {
    const int64_t day = type == PARQUET_DATE ? 1 : DAY_MICROSECONDS, epoch = EPOCH_ORDINAL * day;

    for (size_t i = 0; i < count; i++) {
        int64_t stored = times[i], time = stored;
        bool fits = stored < INT64_MAX && stored > -INT64_MAX;

        if (type == PARQUET_MILLISECONDS) {
            fits = !__builtin_mul_overflow(stored, 1000, &time);
        } else if (type == PARQUET_NANOSECONDS) {
            time = stored / 1000;
            *lost_digits |= stored % 1000;
        }
        if (!fits || time < day - epoch || time >= (LAST_ORDINAL + 1) * day - epoch)
            return cell_fail_time(stored, error);
        times[i] = epoch + time;
    }
    return true;
}

/* Makes plain numbers the `integer` of values. */
static bool convert(enum parquet_type type, const char *data, size_t count, int64_t *numbers,
                    bool *lost_digits, struct error *error) {
    widen(type, data, count, numbers);
    return (types[type].kind != VALUE_DATE && types[type].kind != VALUE_DATETIME) ||
           convert_times(type, numbers, count, lost_digits, error);
}

static bool add_numbers(struct simple_column *self, size_t count, struct error *error) {
    size_t size = count * types[self->field.type].width;
    const char *data = self->values.data;

    if (size > self->values.size)
        return page_fail_damaged(error);

    self->table.size = self->entry_count * sizeof(int64_t);
    self->values = slice_after(self->values, size);
    return convert(self->field.type, data, count,
                   (int64_t *)buffer_reserve(&self->table, count * sizeof(int64_t)),
                   &self->has_lost_digits, error);
}

/* Valid text may still be cut inside a character. */
static bool are_utf8(struct simple_column *self, const uint32_t *offsets, size_t count) {
    struct slice all = {self->texts.data + offsets[0], offsets[count] - offsets[0]};

    if (simd_ascii_size(all.data, all.size) == all.size)
        return true;

    self->is_ascii = false;
    for (size_t i = 0; i < count; i++)
        if (offsets[i] < offsets[count] && (self->texts.data[offsets[i]] & 0xc0) == 0x80)
            return false;
    return utf8_valid_size(all) == all.size;
}

static bool add_texts(struct simple_column *self, size_t count, struct error *error) {
    const char *in = self->values.data, *end = in + self->values.size;

    if (count > self->values.size / sizeof(uint32_t))
        return page_fail_damaged(error);

    self->offsets.size = (self->entry_count + 1) * sizeof(uint32_t);
    uint32_t *offsets = (uint32_t *)buffer_reserve(&self->offsets, count * sizeof(uint32_t)) - 1;
    size_t used = self->texts.size = offsets[0];
    if (used + self->values.size > UINT32_MAX)
        return error_set(error, EIO, "neighbouring values take over 4 GiB, which is the limit");

    char *texts = buffer_reserve(&self->texts, self->values.size) - used;
    for (size_t i = 1; i <= count; i++) {
        size_t size = word_at(in);

        if (UNLIKELY(sizeof(uint32_t) + size > (size_t)(end - in)))
            return page_fail_damaged(error);
        in += sizeof(uint32_t);
        if (LIKELY(size <= SHORT_TEXT))
            memcpy(texts + used, in, SHORT_TEXT);
        else
            memcpy(texts + used, in, size);
        in += size;
        offsets[i] = (uint32_t)(used += size);
    }
    self->values = (struct slice){in, (size_t)(end - in)};
    return self->field.type != PARQUET_STRING || are_utf8(self, offsets, count) ||
           cell_fail_text(error);
}

/* Takes plain values from the page. */
static bool add_entries(struct simple_column *self, size_t count, struct error *error) {
    bool added = (is_text(self) ? add_texts : add_numbers)(self, count, error);

    self->entry_count += added ? count : 0;
    return added;
}

static bool take_dictionary(struct simple_column *self, struct page page, struct error *error) {
    if (self->row || self->entry_count ||
        (page.encoding != ENCODING_PLAIN && page.encoding != ENCODING_OLD_DICTIONARY))
        return page_fail_damaged(error);

    self->values = page.values;
    bool added = add_entries(self, page.count, error);
    self->dictionary_count = self->entry_count;
    return added;
}

static bool begin_page(struct simple_column *self, struct page page, struct error *error) {
    bool is_bool = self->field.type == PARQUET_BOOL;
    size_t size = page.values.size;

    self->page_rows = page.count;
    self->levels = runs_over(page.levels, 1);
    self->values = page.values;
    self->is_plain = page.encoding == ENCODING_PLAIN && !is_bool;

    if (is_bool && page.encoding == ENCODING_PLAIN)
        self->numbers = runs_over_bits(page.values);
    else if (is_bool && page.encoding == ENCODING_RUNS) /* after their size */
        self->numbers = runs_over(slice_after(page.values, MIN(size, sizeof(uint32_t))), 1);
    else if (page.encoding == ENCODING_DICTIONARY || page.encoding == ENCODING_OLD_DICTIONARY)
        self->numbers = runs_over(slice_after(page.values, MIN(size, 1)),
                                  size ? (unsigned char)page.values.data[0] : 0);
    else if (!self->is_plain)
        return error_set(error, EIO, "a page has an encoding that the footer does not list");
    return true;
}

/* Passes over any pages that end before this row, without loading them. */
static bool find_page(struct simple_column *self, uint64_t row, struct error *error) {
    if (self->row + self->page_rows <= row) {
        self->row += self->page_rows;
        self->page_rows = 0;
    }

    for (struct page page; !self->page_rows;) {
        if (!page_reader_next(&self->pages, &page, error))
            return false;
        if (!page.is_dictionary && self->row + page.count <= row)
            self->row += page.count;
        else if (!page_reader_load(&self->pages, &page, error) ||
                 !(page.is_dictionary ? take_dictionary : begin_page)(self, page, error))
            return false;
    }
    return true;
}

static bool take_values(struct simple_column *self, uint32_t *codes, size_t count,
                        struct error *error) {
    if (!self->is_plain)
        return runs_take(&self->numbers, codes, count, self->dictionary_count) ||
               page_fail_damaged(error);

    for (size_t i = 0, first = self->entry_count; i < count; i++)
        codes[i] = (uint32_t)(first + i);
    return add_entries(self, count, error);
}

/* Of the page in hand. */
static bool take_rows(struct simple_column *self, uint32_t *codes, size_t count, bool *has_nulls,
                      struct error *error) {
    ASSERT(count <= self->page_rows);
    self->row += count;
    self->page_rows -= count;
    if (!self->field.is_optional || runs_pass_all(&self->levels, 1, count))
        return take_values(self, codes, count, error);

    uint32_t *present = (uint32_t *)buffer_reserve(&self->present, count * sizeof *present);
    size_t values = 0;
    if (!runs_take(&self->levels, present, count, 2))
        return page_fail_damaged(error);
    for (size_t i = 0; i < count; i++)
        values += present[i];
    if (!take_values(self, codes, values, error))
        return false;

    *has_nulls |= values < count;
    for (size_t i = count; i > values; i--)
        codes[i - 1] = present[i - 1] ? codes[--values] : NULL_CODE;
    return true;
}

static bool seek(struct simple_column *self, uint64_t row, uint32_t *room, size_t room_count,
                 struct error *error) {
    ASSERT(self->row <= row);
    for (bool ignored = false;;) {
        self->entry_count = self->dictionary_count;
        if (!find_page(self, row, error))
            return false;
        if (self->row == row)
            return true;
        if (!take_rows(self, room, MIN(row - self->row, room_count), &ignored, error))
            return false;
    }
}

/* Equal numbers in plain pages get equal codes, if they lie close together. */
static void narrow(struct column *column, uint32_t *codes, size_t rows) {
    int64_t least = INT64_MAX, greatest = INT64_MIN;

    for (size_t i = 0; i < column->domain; i++) {
        least = MIN(least, column->table[i]);
        greatest = MAX(greatest, column->table[i]);
        if ((uint64_t)greatest - (uint64_t)least >= NARROW_RANGE)
            return;
    }
    for (size_t i = 0; i < rows; i++)
        if (codes[i] != NULL_CODE)
            codes[i] = (uint32_t)(column->table[codes[i]] - least);
    column->coding = CODING_INTEGERS;
    column->base = least;
    column->scale = 1;
    column->domain = (uint64_t)(greatest - least) + 1;
}

bool simple_column_load(struct simple_column *self, uint64_t first, struct column *column,
                        struct error *error) {
    size_t rows = column->chunk->rows;
    uint32_t *codes = (uint32_t *)buffer_reserve(&self->codes, rows * sizeof *codes);
    bool has_nulls = false;

    if (!seek(self, first, codes, rows, error))
        return false;
    for (size_t done = 0; done < rows; done = self->row - first)
        if (!find_page(self, self->row, error) ||
            !take_rows(self, codes + done, MIN(rows - done, self->page_rows), &has_nulls, error))
            return false;
    if (has_nulls && !column->odd_count)
        return error_set(error, EIO, "there are nulls, which the footer denies");

    column->domain = self->entry_count;
    column->width = sizeof *codes;
    column->codes = codes;
    column->table = (const int64_t *)self->table.data;
    column->texts = (struct entries_of_bytes){(uint32_t *)self->offsets.data, self->texts.data};
    column->odd = only_none();
    if (self->field.type == PARQUET_STRING && self->is_ascii)
        column->model.flags = VALUE_ASCII;
    if (column->coding == CODING_TABLE && column->model.kind != VALUE_FLOAT &&
        self->entry_count > self->dictionary_count)
        narrow(column, codes, rows);
    for (size_t i = 0; has_nulls && i < rows; i++)
        codes[i] = MIN(codes[i], (uint32_t)column->domain);
    return true;
}

/* None if it is not known. Floats have none, since their statistics leave out NaN. */
static struct value bound_of(const struct simple_column *self, struct value model,
                             struct slice stored, struct arena *arena) {
    const struct value none = {.kind = VALUE_NONE};
    struct error ignored;

    if (!stored.data || model.kind == VALUE_FLOAT || model.kind == VALUE_BOOL)
        return none;
    if (!is_text(self))
        return stored.size == types[self->field.type].width &&
                       convert(self->field.type, stored.data, 1, &model.integer, &(bool){0},
                               &ignored)
                   ? model
                   : none;

    model.text = arena_copy(arena, stored.data, stored.size);
    model.size = (uint32_t)stored.size;
    return model.kind == VALUE_BYTES || utf8_valid_size(value_slice(model)) == model.size ? model
                                                                                          : none;
}

void simple_column_describe(const struct simple_column *self, struct column *column,
                            struct arena *arena) {
    column->coding = is_text(self) ? CODING_TEXTS : CODING_TABLE;
    column->model = (struct value){.kind = types[self->field.type].kind};
    if (column->model.kind == VALUE_DATETIME)
        column->model =
            value_datetime(DAY_MICROSECONDS, 0, self->field.is_utc ? DATETIME_AWARE : 0);
    column->odd_count = self->field.is_optional && !self->chunk.has_no_nulls;

    column->least = bound_of(self, column->model, self->chunk.least, arena);
    column->greatest = bound_of(self, column->model, self->chunk.greatest, arena);
    if (column->least.kind != column->greatest.kind)
        column->least = column->greatest = (struct value){.kind = VALUE_NONE};
}

void simple_column_start(struct simple_column *self, int fd, const char *name,
                         const struct parquet_field *field, const struct chunk_pages *chunk) {
    static const int64_t bools[] = {false, true};

    ASSERT(field->type != PARQUET_OTHER);
    self->field = *field;
    self->chunk = *chunk;
    page_reader_start(&self->pages, fd, name, chunk, field->is_optional);
    self->row = self->page_rows = 0;
    self->is_ascii = true;

    self->table.size = self->offsets.size = self->texts.size = 0;
    buffer_append(&self->table, bools, sizeof bools);
    buffer_append(&self->offsets, &(uint32_t){0}, sizeof(uint32_t));
    buffer_reserve(&self->texts, 0);
    self->entry_count = self->dictionary_count = field->type == PARQUET_BOOL ? COUNT_OF(bools) : 0;
}

void simple_column_release(struct simple_column *self) {
    page_reader_release(&self->pages);
    buffer_release(&self->table);
    buffer_release(&self->texts);
    buffer_release(&self->offsets);
    buffer_release(&self->codes);
    buffer_release(&self->present);
}
