#include "reader/csv/csv_directives.h"

#include <strings.h>

#include "base/wire.h"

static bool holds(struct slice text, char byte) {
    return memchr(text.data, byte, text.size) != NULL;
}

bool csv_directive_names(struct slice line, struct buffer *names) {
    const size_t prefix = strlen("#Fields");

    if (line.size <= prefix || strncasecmp(line.data, "#Fields", prefix) != 0 ||
        (line.data[prefix] != ':' && line.data[prefix] != '\t'))
        return false;

    for (size_t start = prefix + 1, end = start; end <= line.size; end++) {
        if (end < line.size && !strchr(" \t,", line.data[end]))
            continue;
        if (end > start)
            wire_put_bytes(names, (struct slice){line.data + start, end - start});
        start = end + 1;
    }
    return true;
}

const char *csv_directive_separator(struct slice directive, struct slice row) {
    if (holds(directive, ','))
        return ",";
    return holds(row, '\t') ? "\t" : " ";
}
