/* The line readers. The first byte picks the format, and the second the size of a split. */
#include "splitting.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const enum source_format formats[] = {SOURCE_LINES, SOURCE_BYTE_LINES, SOURCE_JSON_LINES,
                                                 SOURCE_JSON_VALUES};
    static char ending[MEMORY_PADDING] = "aba";

    if (size < 2)
        return 0;

    struct source_options options = {.format = formats[data[0] % COUNT_OF(formats)],
                                     .encoding = "utf-8",
                                     .splittable = true,
                                     .separator = ""};
    if (options.format == SOURCE_LINES)
        options.line_separator = (struct buffer){.data = ending, .size = (data[0] >> 2) % 4};
    check_splitting(&options, (struct slice){(const char *)data + 2, size - 2}, data[1]);
    return 0;
}
