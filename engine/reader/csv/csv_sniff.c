#include "reader/csv/csv_sniff.h"

struct shape {
    size_t start, size;
    size_t width, extent; /* fields, with and without the blank ones at the end */
    size_t filled, numbers;
    bool prose;     /* a space follows every separator, or it starts with "# " */
    bool labelled;  /* it starts as "Date:" does */
    bool numbered;  /* its first field is digits alone */
    bool quoted;    /* a quote is left in some field */
    bool crowded;   /* some separator is followed by neither a space, a quote nor the line's end */
    bool spaced;    /* a space or the end follows every one */
    bool after_gap; /* a row without content comes just before it */
};

struct table {
    struct shape rows[CSV_SNIFF_ROWS];
    size_t count;
};

/* Loosely: amounts, dates and times count too. */
static bool is_number(struct slice field) {
    bool digits = false;

    for (size_t i = 0; i < field.size; i++) {
        if (field.data[i] >= '0' && field.data[i] <= '9')
            digits = true;
        else if (!strchr(" +-.,:/%$", field.data[i]))
            return false;
    }
    return digits;
}

static bool is_label(struct slice field) {
    return field.size &&
           (field.data[field.size - 1] == ':' || memmem(field.data, field.size, ": ", 2));
}

static bool is_digits(struct slice field) {
    size_t digits = 0;

    while (digits < field.size && field.data[digits] >= '0' && field.data[digits] <= '9')
        digits++;
    return digits && digits == field.size;
}

static struct shape shape_of(const struct csv_row *row) {
    struct shape shape = {.size = row->size, .width = row->fields.count, .extent = row->extent};

    shape.prose = row->extent > 1;
    shape.labelled = is_label(row->fields.items[0]);
    shape.numbered = is_digits(row->fields.items[0]);
    for (size_t i = 0; i < row->extent; i++) {
        struct slice field = row->fields.items[i];

        shape.filled += !csv_row_field_is_blank(field);
        shape.numbers += is_number(field);
        shape.prose &= i == 0 || (field.size && field.data[0] == ' ');
        shape.quoted |= memchr(field.data, '"', field.size) != NULL;
    }
    shape.prose |= slice_starts_with(row->fields.items[0], slice_of("# "));
    return shape;
}

/* For a row that was parsed with its spaces skipped, so that quotes after them have counted. */
static void find_spacing(struct shape *shape, struct slice text, const struct csv_syntax *syntax) {
    bool quoted = false;

    shape->spaced = true;
    for (size_t i = 0; i < text.size; i++) {
        struct slice rest = slice_after(text, i);

        if (syntax->escape && text.data[i] == syntax->escape) {
            i++;
        } else if (syntax->quote && text.data[i] == syntax->quote) {
            quoted = !quoted;
        } else if (!quoted && slice_starts_with(rest, syntax->separator) &&
                   !strchr(" \r\n", rest.data[syntax->separator.size])) {
            shape->spaced = false;
            shape->crowded |= rest.data[syntax->separator.size] != syntax->quote;
        }
    }
}

static void read_table(struct table *table, struct csv_sniff *sniff, struct slice text) {
    struct csv_row row = {0};
    struct arena arena = {0};
    bool gap = false;

    for (table->count = 0; table->count < CSV_SNIFF_ROWS && sniff->start < text.size;) {
        struct slice rest = {text.data + sniff->start, text.size - sniff->start};

        sniff->outcome = csv_row_parse(&row, rest, &sniff->syntax, &arena);
        if (sniff->outcome != CSV_ROW_WHOLE)
            break;

        if (row.extent) {
            struct shape *shape = &table->rows[table->count++];

            *shape = shape_of(&row);
            shape->start = sniff->start;
            find_spacing(shape, (struct slice){rest.data, row.size}, &sniff->syntax);
            shape->prose |= sniff->syntax.is_spaced && row.extent > 1;
            shape->after_gap = gap;
        }
        gap = !row.extent && (gap || row.fields.count);
        sniff->start += row.size;
    }
    csv_row_release(&row);
    arena_release(&arena);
}

/* The commonest width of more than one field, the greater in a tie; 0 if there is none. */
static size_t usual_width(const struct table *table) {
    size_t usual = 0, most = 0;

    for (size_t i = 0; i < table->count; i++) {
        size_t width = table->rows[i].width, count = 0;

        if (width < 2 || width == usual)
            continue;
        for (size_t j = i; j < table->count; j++)
            count += table->rows[j].width == width;

        if (count > most || (count == most && width > usual)) {
            usual = width;
            most = count;
        }
    }
    return usual;
}

/* How many columns hold anything, in the rows of this width. */
static size_t usual_extent(const struct table *table, size_t width) {
    size_t extent = 0;

    for (size_t i = 0; i < table->count; i++)
        if (table->rows[i].width == width)
            extent = MAX(extent, table->rows[i].extent);
    return extent;
}

/* Whether a row has cells, as a table's do, and is no caption, sentence or labelled value. */
static bool is_tabular(const struct shape *row, const struct shape *names) {
    return row->filled > 1 && !row->labelled && (!row->prose || names->prose);
}

/* Whether the rows above `header` may be data, or the real header of rows that have too much. */
static bool has_data_above(const struct table *table, size_t header) {
    const struct shape *names = &table->rows[header];

    for (size_t i = 0; i < header; i++) {
        const struct shape *row = &table->rows[i], *next = row + 1;
        bool tabular = is_tabular(row, names);

        if (row->numbered && (tabular || (i && !names->after_gap)))
            return true;
        if (tabular && !row->numbers && !next->after_gap && is_tabular(next, names))
            return true;
    }
    return false;
}

/* Whether to believe that the rows above `header` are titles. */
static bool has_titles_above(const struct table *table, size_t header) {
    const struct shape *names = &table->rows[header];
    size_t below = table->count - header - 1, divided = 0;
    bool numbers_below = false, lone_cells = true, regular = true;

    for (size_t i = 0; i < header; i++)
        lone_cells &= table->rows[i].filled == 1;
    for (size_t i = header + 1; i < table->count; i++) {
        divided += table->rows[i].width > 1;
        regular &= table->rows[i].width == names->width;
        numbers_below |= table->rows[i].numbers > 0;
    }

    if (names->numbers == names->filled || 2 * divided < below || has_data_above(table, header))
        return false;
    if (names->after_gap && (lone_cells || !names->numbers))
        return true;
    if (lone_cells && !names->prose)
        return below > 0;
    return !names->numbers && numbers_below && regular;
}

/* The first row that spans the table, if it is a believable header; else the very first. */
static size_t find_header(const struct table *table) {
    size_t extent = usual_extent(table, usual_width(table));
    size_t wide = 0;

    while (table->rows[wide].extent < extent)
        wide++;

    /* A sentence with commas can be as wide as the table under it. */
    size_t terse = wide;
    while (terse < table->count && (table->rows[terse].prose || table->rows[terse].extent < extent))
        terse++;

    if (terse > wide && terse < table->count && has_titles_above(table, terse))
        return terse;
    return wide && has_titles_above(table, wide) ? wide : 0;
}

/* A sentence with commas may be wider than the table under it, whose rows then all seem short.
 * And a row that names groups of columns, above their own names, has gaps. */
static bool may_be_title(const struct table *table, size_t header) {
    const struct shape *title = &table->rows[header], *names = title + 1;
    bool numbers_below = false;

    if (table->count - header < 3 || names->numbers || names->filled < names->width ||
        (names->width >= title->extent && title->filled + 2 > title->width))
        return false;
    for (const struct shape *row = names + 1; row < table->rows + table->count; row++) {
        if (row->width != names->width)
            return false;
        numbers_below |= row->numbers > 0;
    }
    return numbers_below;
}

/* Whether the table is written as "a, b". */
static bool is_table_spaced(const struct table *table) {
    size_t width = usual_width(table), first = 0;

    while (first < table->count && table->rows[first].width != width)
        first++;
    for (size_t i = first; i < table->count; i++)
        if (table->rows[i].crowded)
            return false;
    return first + 1 < table->count && table->rows[first].extent > 1 && table->rows[first].spaced &&
           table->rows[0].spaced;
}

/* Some programs end every row with a separator, but not the header. One row proves nothing. */
static size_t least_width(const struct table *table, size_t first) {
    size_t least = table->count - first > 1 ? SIZE_MAX : 0;

    for (size_t i = first; i < table->count; i++)
        least = MIN(least, table->rows[i].width);
    return least;
}

static void score(struct csv_sniff *sniff, const struct table *table, size_t first, size_t width) {
    for (size_t i = first; i < table->count; i++) {
        const struct shape *row = &table->rows[i];

        if (row->extent > width)
            continue;
        sniff->columns = MAX(sniff->columns, row->extent);
        if (row->width > 1 && width > 1) {
            sniff->fitting++;
            sniff->exact += row->width == width;
            sniff->quotes += row->quoted;
        }
    }
}

void csv_sniff(struct csv_sniff *sniff, struct slice text, struct csv_syntax syntax,
               enum csv_sniff_goal goal) {
    struct table table;

    /* Between tabs, spaces are data. */
    syntax.is_spaced = syntax.separator.data[0] != '\t' && syntax.separator.data[0] != ' ';
    for (;; syntax.is_spaced = false) {
        *sniff = (struct csv_sniff){.syntax = syntax};
        read_table(&table, sniff, text);
        if (!syntax.is_spaced || is_table_spaced(&table))
            break;
    }
    sniff->rows = table.count;
    if (!table.count)
        return;

    if (goal == CSV_SNIFF_NO_HEADER) {
        sniff->width = least_width(&table, 0);
        score(sniff, &table, 0, usual_width(&table));
        if (2 * sniff->fitting <= table.count && syntax.separator.data[0] != ',')
            sniff->fitting = sniff->exact = 0;
        return;
    }

    size_t header = goal == CSV_SNIFF_FIND_HEADER ? find_header(&table) : 0;
    sniff->may_be_title = goal == CSV_SNIFF_FIND_HEADER && may_be_title(&table, header);
    sniff->width = MAX(table.rows[header].width, least_width(&table, header + 1));
    sniff->first = table.rows[0].start;
    sniff->start = table.rows[header].start;
    sniff->size = table.rows[header].size;
    score(sniff, &table, header, table.rows[header].width);
}

static int compare_sizes(size_t a, size_t b) {
    return (a > b) - (a < b);
}

int csv_sniff_compare(const struct csv_sniff *a, const struct csv_sniff *b) {
    if (!a->fitting || a->fitting != b->fitting)
        return compare_sizes(a->fitting, b->fitting);
    if (a->exact != b->exact)
        return compare_sizes(a->exact, b->exact);
    if (a->quotes != b->quotes)
        return compare_sizes(b->quotes, a->quotes);

    /* The others are common in text, and a tab is not. */
    return (a->syntax.separator.data[0] == '\t') - (b->syntax.separator.data[0] == '\t');
}
