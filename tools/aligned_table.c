#include "aligned_table.h"

#include <locale.h>
#include <wchar.h>

#include "base/protocol.h"

enum {
    MOST_GATHERED_BYTES = 1 << 20,
    MOST_COLUMNS = 100, /* past this, new names start a new table */
    WIDEST_COLUMN = 60, /* a longer cell pushes the rest of its own row aside */
    GAP = 2
};

/* The bytes of the first character, and its width, which is negative if it cannot be shown. */
static size_t first_character(struct slice text, int *width) {
    mbstate_t state = {0};
    wchar_t character;
    size_t size = mbrtowc(&character, text.data, text.size, &state);
    bool is_valid = size && size <= text.size;

    *width = is_valid ? wcwidth(character) : -1;
    return is_valid ? size : 1;
}

static size_t width_of(const char *cell) {
    size_t total = 0;
    int width;

    for (struct slice rest = slice_of(cell); rest.size; total += (size_t)MAX(width, 0))
        rest = slice_after(rest, first_character(rest, &width));
    return total;
}

/* For free(). Tabs and line ends come as escapes and stay so, but a backslash need not be two. */
static char *take_cell(struct slice *line) {
    struct buffer cell = {0};

    while (line->size && *line->data != '\t') {
        int width;
        size_t size = first_character(*line, &width);

        if (width >= 0)
            buffer_append(&cell, line->data, size);
        for (size_t i = 0; width < 0 && i < size; i++)
            buffer_format(&cell, "\\x%02x", (unsigned char)line->data[i]);
        *line = slice_after(*line, slice_starts_with(*line, slice_of("\\\\")) ? 2 : size);
    }
    *line = slice_after(*line, line->size > 0);
    buffer_string(&cell);
    return cell.data;
}

static bool is_number(const char *cell) {
    char *end;

    strtod(cell, &end);
    return !*end && !cell[strspn(cell, "0123456789+-.e")];
}

static void put_spaces(struct buffer *out, size_t count) {
    buffer_format(out, "%*s", (int)count, "");
}

static void put_row(struct aligned_table *table, char *const *cells, size_t count) {
    size_t owed = 0; /* spaces, which are left out at the end of the line */

    for (size_t i = 0; i < count; i++) {
        const struct table_column *column = &table->columns.items[i];
        const char *cell = cells[i] ?: "";
        size_t width = width_of(cell), padding = column->width - MIN(width, column->width);

        owed += column->has_text ? 0 : padding;
        if (*cell) {
            put_spaces(&table->out, owed);
            buffer_append(&table->out, cell, strlen(cell));
            owed = 0;
        }
        owed += GAP + (column->has_text ? padding : 0);
    }
    buffer_append_byte(&table->out, '\n');
}

static void put_header(struct aligned_table *table) {
    VECTOR(char *) cells = {0};

    vector_each (column, &table->columns)
        vector_push(&cells, column->name);
    put_row(table, cells.items, cells.count);
    vector_release(&cells);

    vector_each (column, &table->columns) {
        put_spaces(&table->out, column == table->columns.items ? 0 : GAP);
        for (size_t i = 0; i < column->width; i++)
            buffer_append_byte(&table->out, '-');
    }
    buffer_append_byte(&table->out, '\n');
}

void aligned_table_flush(struct aligned_table *table) {
    if (table->needs_header)
        put_header(table);
    vector_each (row, &table->rows) {
        put_row(table, row->cells.items, row->cells.count);
        vector_each (cell, &row->cells)
            free(*cell);
        vector_release(&row->cells);
    }
    table->rows.count = table->gathered_bytes = 0;
    table->needs_header = false;
}

static void end_table(struct aligned_table *table) {
    aligned_table_flush(table);
    vector_each (column, &table->columns)
        free(column->name);
    table->columns.count = 0;
    map_release(&table->columns_by_name, NULL);
    table->columns_by_name = (struct map){0};
}

/* Takes the name. A Row may have one twice. */
static size_t column_named(struct aligned_table *table, const struct table_row *row, char *name) {
    struct digest key = map_key_text(name);
    size_t number;

    while ((number = map_get_number(&table->columns_by_name, key))) {
        if (number > row->cells.count || !row->cells.items[number - 1]) {
            free(name);
            return number - 1;
        }
        key = digest_join_number(key, 1);
    }
    vector_push(&table->columns, (struct table_column){name, width_of(name), false});
    map_put_number(&table->columns_by_name, key, table->columns.count);
    table->needs_header = true;
    return table->columns.count - 1;
}

static void set_cell(struct aligned_table *table, struct table_row *row, size_t index, char *cell) {
    if (index == table->columns.count)
        vector_push(&table->columns, (struct table_column){0});
    while (row->cells.count <= index)
        vector_push(&row->cells, NULL);
    row->cells.items[index] = cell;

    struct table_column *column = &table->columns.items[index];
    size_t width = width_of(cell);
    column->width = MAX(column->width, MIN(width, WIDEST_COLUMN));
    column->has_text |= !is_number(cell);
}

static void add_row(struct aligned_table *table, struct slice line, bool has_names) {
    struct table_row row = {0};

    if (table->columns.count && has_names != (table->columns.items[0].name != NULL))
        end_table(table);
    table->gathered_bytes += line.size + 1;

    size_t fields = 0;
    for (; line.size; fields++) {
        size_t index = has_names ? column_named(table, &row, take_cell(&line)) : fields;

        set_cell(table, &row, index, take_cell(&line));
    }
    vector_push(&table->rows, row);

    if (has_names && table->columns.count > MAX(2 * fields, MOST_COLUMNS))
        end_table(table);
    else if (table->gathered_bytes > MOST_GATHERED_BYTES)
        aligned_table_flush(table);
}

static bool is_mark(char first) {
    return first == MARK_NAMED || first == MARK_UNNAMED;
}

void aligned_table_prepare(void) {
    setlocale(LC_CTYPE, "C.UTF-8");
}

void aligned_table_add(struct aligned_table *table, struct slice text) {
    while (text.size) {
        const char *end = memchr(text.data, '\n', text.size);
        size_t size = end ? (size_t)(end - text.data) + 1 : text.size;

        buffer_append(&table->line, text.data, size);
        text = slice_after(text, size);
        if (!end)
            return;

        struct slice line = buffer_slice(&table->line);
        if (is_mark(*line.data)) {
            add_row(table, (struct slice){line.data + 1, line.size - 2}, *line.data == MARK_NAMED);
        } else {
            end_table(table);
            buffer_append(&table->out, line.data, line.size);
        }
        table->line.size = 0;
    }
}

/* A row without an end is one that a failure has cut short. */
void aligned_table_finish(struct aligned_table *table) {
    end_table(table);
    if (table->line.size && !is_mark(*table->line.data))
        buffer_append(&table->out, table->line.data, table->line.size);
    table->line.size = 0;
}

void aligned_table_release(struct aligned_table *table) {
    end_table(table);
    vector_release(&table->columns);
    vector_release(&table->rows);
    buffer_release(&table->line);
    buffer_release(&table->out);
}
