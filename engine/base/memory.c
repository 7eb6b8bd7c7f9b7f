#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *granted(void *memory) {
    if (!memory) {
        fputs("rddfs: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *memory_new(size_t count, size_t size) {
    return granted(calloc(MAX(count, 1), size));
}

void *memory_new_aligned(size_t size, size_t alignment) {
    void *memory;

    return granted(posix_memalign(&memory, alignment, MAX(size, 1)) == 0 ? memory : NULL);
}

void *memory_resize(void *memory, size_t count, size_t size) {
    return granted(reallocarray(memory, MAX(count, 1), size));
}

void memory_keep_freed(int largest_block, int bytes) {
    mallopt(M_MMAP_THRESHOLD, largest_block);
    mallopt(M_TRIM_THRESHOLD, bytes);
}

char *string_copy(const char *text) {
    return granted(strdup(text));
}

char *string_format(const char *format, ...) {
    char *text;
    va_list arguments;

    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return granted(size < 0 ? NULL : text);
}
