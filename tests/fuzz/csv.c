/* The CSV reader. The first byte picks the options, and the second the size of a split. */
#include "splitting.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static char *const separators[] = {"", ",", " ", "§"};

    if (size < 2)
        return 0;

    struct source_options options = {.format = SOURCE_CSV,
                                     .encoding = "utf-8",
                                     .splittable = true,
                                     .header = data[0] & 1,
                                     .separator = separators[(data[0] >> 1) % COUNT_OF(separators)],
                                     .skip_plus_one = (data[0] >> 3) % 4,
                                     .skip_bad_lines = data[0] >> 5 & 1,
                                     .quoting_given = data[0] >> 6 & 1,
                                     .quote = data[1] & 1 ? '"' : '\0',
                                     .escape = data[0] >> 6 & 1 ? '\\' : '\0',
                                     .comment = {.data = "#", .size = data[0] >> 7}};
    check_splitting(&options, (struct slice){(const char *)data + 2, size - 2}, data[1]);
    return 0;
}
