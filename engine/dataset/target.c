#include "dataset/target.h"

#include <limits.h>
#include <sys/stat.h>

/* A step's ID holds its dataset's key, so keys are kept short. */
struct digest target_key(struct target target) {
    return map_key_number(digest_join_number(map_key_text(target.name), target.kind).low);
}

char *target_path(const struct engine *engine, struct target target) {
    return target.kind == TARGET_SCRIPT
               ? string_format("%s/%s.py", engine->options->ctl, target.name)
               : string_format("%s/%s", engine->options->source, target.name);
}

char *target_generation_path(const struct engine *engine, struct target target) {
    char *path = target_path(engine, target);
    char *generation = string_format("%s/generations/%s", engine->options->cache_dir,
                                     digest_hex(map_key_text(path)).text);

    free(path);
    return generation;
}

bool engine_name_is_reserved(const char *name) {
    const char *dot = strrchr(name, '.');

    return !strcmp(name, "ctl") || !strcmp(name, "in") || !strcmp(name, "sys") ||
           (dot && !strcmp(dot, ".rdd"));
}

bool engine_name_defines(const char *name) {
    return *name && *name != '.' && *name != '_' && !strchr(name, '/') &&
           strlen(name) + strlen(".rdd") <= NAME_MAX && !engine_name_is_reserved(name);
}

bool target_is_defined(const struct engine *engine, struct target target) {
    if (target.kind == TARGET_SCRIPT && !engine_name_defines(target.name))
        return false;

    struct stat status;
    char *path = target_path(engine, target);
    bool exists = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    free(path);
    return exists;
}
