#include "observe/places.h"

#include <fnmatch.h>
#include <stdlib.h>

static const struct {
    const char *path;
    enum place place;
} system_places[] = {
    {"/proc", PLACE_IGNORED},
    {"/sys", PLACE_IGNORED},
    {"/dev", PLACE_IGNORED},
    {"/dev/shm", PLACE_TEMPORARY},
    {"/tmp", PLACE_TEMPORARY},
    {"/var/tmp", PLACE_TEMPORARY},
    {"/lib", PLACE_INSTALLED},
    {"/lib64", PLACE_INSTALLED},
    {"/usr/lib", PLACE_INSTALLED},
    {"/usr/lib64", PLACE_INSTALLED},
    {"/usr/share/locale", PLACE_INSTALLED},
};

void places_init(struct places *places) {
    const char *temporary = getenv("TMPDIR");
    struct buffer tidy = {0};

    *places = (struct places){0};
    for (size_t i = 0; i < COUNT_OF(system_places); i++)
        places_set(places, system_places[i].path, system_places[i].place);
    if (temporary && *temporary == '/')
        places_set(places, places_tidy(temporary, &tidy), PLACE_TEMPORARY);
    buffer_release(&tidy);
}

void places_release(struct places *places) {
    map_release(&places->folders, NULL);
}

void places_set(struct places *places, const char *path, enum place place) {
    map_put_number(&places->folders, map_key_text(path), (size_t)place + 1);
}

struct location places_find(const struct places *places, const char *path) {
    for (const char *end = path + strlen(path); end;
         end = memrchr(path, '/', (size_t)(end - path))) {
        struct slice folder = {path, MAX((size_t)(end - path), 1)};
        size_t found = map_get_number(&places->folders, digest_of(folder));

        if (found)
            return (struct location){(enum place)(found - 1), folder.size};
    }
    return (struct location){PLACE_OTHER, 0};
}

static bool matches(const char *glob, const char *path) {
    return fnmatch(glob, path, FNM_EXTMATCH) == 0;
}

bool places_is_system_file(const char *path) {
    return matches("@(/@(bin|sbin|etc|usr/@(bin|sbin|lib*|share))|*/lib/python3*|*/node_modules)/*",
                   path);
}

bool places_is_gauge(const char *path, bool by_program) {
    return matches("/proc/@(loadavg|diskstats|vmstat|pressure/*|?(self/)net/*)", path) ||
           matches("/@(sys/class/@(net|thermal|hwmon|power_supply)/*|dev/kmsg)", path) ||
           (by_program && matches("/proc?(/uptime|/meminfo|/stat)", path));
}

const char *places_tidy(const char *path, struct buffer *out) {
    out->size = 0;
    while (*(path += strspn(path, "/"))) {
        struct slice name = {path, strcspn(path, "/")};

        if (!slice_equal(name, slice_of("."))) {
            buffer_append_byte(out, '/');
            buffer_append(out, name.data, name.size);
        }
        path += name.size;
    }
    if (!out->size)
        buffer_append_byte(out, '/');
    return buffer_string(out);
}
