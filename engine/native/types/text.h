/* The methods of str that need no Unicode tables, and a way to write new text into an arena. */
#pragma once

#include "native/vm/primitive.h"

enum side {
    SIDE_LEFT = 1,
    SIDE_RIGHT = 2,
    SIDE_BOTH = 3
};

/* `characters` is a str, or None for spaces. */
struct value text_strip(struct value text, struct value characters, enum side sides);

/* The byte offset of the last occurrence, or -1. */
int64_t text_find_last(struct value text, struct value needle);

int64_t text_count(struct value text, struct value needle);

/* startswith() or endswith(), of a str or a tuple of them. */
enum answer text_has_affix(struct value text, struct value affix, enum side side);

/* The parts, which are all str, end to end. */
struct value text_concatenate(const struct value *parts, size_t count, struct arena *arena);

/* a + b for a str. A long one is not copied each time that a loop adds to it. */
struct value text_add(struct value a, struct value b, struct arena *arena);

/* Start with only `arena` set. Past RECORD_MEMORY nothing more is kept, and the result is BAIL. */
struct writer {
    struct arena *arena;
    char *text;
    size_t size, capacity;
    bool failed;
};

bool writer_grow(struct writer *writer, size_t extra);
void writer_repeat(struct writer *writer, struct slice piece, size_t times);
struct value writer_finish(struct writer *writer);

static inline void writer_put(struct writer *writer, struct slice piece) {
    if (piece.size == 0 ||
        (writer->capacity - writer->size < piece.size && !writer_grow(writer, piece.size)))
        return;
    memcpy(writer->text + writer->size, piece.data, piece.size);
    writer->size += piece.size;
}

static inline void writer_put_text(struct writer *writer, const char *text) {
    writer_put(writer, slice_of(text));
}

void writer_put_character(struct writer *writer, uint32_t code);
