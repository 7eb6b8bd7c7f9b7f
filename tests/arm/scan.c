/*
 * Prints what the vector loops make of seeded texts. It needs no library, so that it can be built
 * for another processor.
 */
#include <stdio.h>
#include <stdlib.h>

#include "native/types/str_split.h"
#include "reader/text/simd_lines.h"

enum {
    TEXTS = 3000,
    LONGEST = 300,
    ALIGNMENTS = 16
};

static size_t draw(size_t limit) {
    static uint64_t state = 1;

    state = state * 6364136223846793005 + 1442695040888963407;
    return (size_t)(state >> 33) % limit;
}

/* Mostly letters, so that a text has long runs too. What follows it is noise of the same kind. */
static void fill(char *text, size_t size) {
    static const char special[] = "\n\r\",; \t\v\f\b\x0e\x1b\x1c\x1f!\x7f\x80\xff";
    size_t rarity = 1 + draw(80);

    for (size_t at = 0; at < size; at++)
        text[at] = (char)(draw(rarity) ? 'a' + (int)draw(2) : special[draw(sizeof special)]);
}

static void print_marks(const struct marks *marks) {
    for (size_t i = 0; i < marks->count; i++)
        printf(" %u", marks->offsets[i]);
    putchar(';');
}

static void print_parts(struct value text, const struct value *parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        printf(" %td+%zu", parts[i].text - text.text, (size_t)parts[i].size);
    putchar(';');
}

static void scan_lines(const char *text, size_t size, char separator) {
    static struct marks marks;

    printf("%zu %zu", simd_ascii_size(text, size), simd_line_size(text, size));
    simd_line_ends(text, size, &marks);
    print_marks(&marks);
    simd_delimiters(text, size, separator, &marks);
    print_marks(&marks);
}

static void scan_text(struct value text, char separator) {
    struct value parts[LONGEST + 1];
    size_t start = draw(text.size + 1), end = start + draw(MIN(text.size - start, 12) + 1);
    size_t fields = simd_text.count_fields(text, separator), words = simd_text.count_words(text);

    printf(" %zu %zu %ld", fields, words, (long)simd_text.find(text, value_part(text, start, end)));
    print_parts(text, parts, simd_text.fields(text, separator, parts));
    print_parts(text, parts, simd_text.words(text, parts));
    parts[0] = simd_text.field(text, separator, draw(fields));
    if (words)
        parts[1] = simd_text.word(text, draw(words));
    print_parts(text, parts, words ? 2 : 1);

    struct cell cell = {.content = text, .state = CELL_FIELDS, .separator = separator};
    struct value split = value_private(VALUE_CELL, &cell);
    print_parts(text, parts, !simd_text.items(&split, 1, draw(fields + 1), parts));
}

int main(void) {
    static char room[ALIGNMENTS + LONGEST + 2 * MEMORY_PADDING];

    for (int i = 0; i < TEXTS; i++) {
        const char *text = room + draw(ALIGNMENTS);
        size_t size = draw(LONGEST);
        char separator = ",;\t\xff"[draw(4)];

        fill(room, sizeof room);
        scan_lines(text, size, separator);
        scan_text(value_str(text, size, 0), separator);
        putchar('\n');
    }
    return 0;
}
