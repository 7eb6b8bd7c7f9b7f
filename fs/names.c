#include "names.h"

#include <stdlib.h>

char *name_without(const char *name, const char *suffix) {
    size_t length = strlen(name);
    size_t suffix_length = strlen(suffix);

    if (length <= suffix_length || strcmp(name + length - suffix_length, suffix) != 0)
        return NULL;
    return slice_copy((struct slice){name, length - suffix_length});
}

bool name_to_number(const char *name, uint64_t *number) {
    if (!*name || name[strspn(name, "0123456789")])
        return false;

    *number = strtoull(name, NULL, 10);
    return true;
}

bool path_is_within(const char *path, const char *folder) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

    return strncmp(path, folder, length) == 0 && (path[length] == '\0' || path[length] == '/');
}
