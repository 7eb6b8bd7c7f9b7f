#include "dataset/generation.h"

#include <fcntl.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/file.h"
#include "dataset/target.h"

enum {
    MOST_FILE_BYTES = 64
};

static struct digest new_salt(void) {
    struct digest salt = {0};

    /* The time is enough to tell generations apart where there is no randomness to be had. */
    if (getrandom(&salt, sizeof salt, 0) != sizeof salt)
        salt = map_key_number((uint64_t)clock_wall());
    return salt;
}

/* Each of these files holds a generation, and is absent until the first. */
static char *path_of(const struct engine *engine, struct digest name) {
    return string_format("%s/generations/%s", engine->options->cache_dir, digest_hex(name).text);
}

static struct digest name_of_script(const struct engine *engine, struct target target) {
    char *path = target_path(engine, target);
    struct digest name = map_key_text(path);

    free(path);
    return name;
}

static struct digest load(const char *path) {
    struct buffer bytes = {0};

    file_load(path, MOST_FILE_BYTES, &bytes);

    struct digest generation = bytes.size ? digest_of(buffer_slice(&bytes)) : (struct digest){0};
    buffer_release(&bytes);
    return generation;
}

static bool start(const struct engine *engine, struct digest name, struct error *error) {
    char *path = path_of(engine, name), *slash = strrchr(path, '/');
    struct digest salt = new_salt();

    *slash = '\0';
    bool made = file_make_folders(path);
    *slash = '/';

    int fd = made ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    bool started = (fd >= 0 && file_write_at(fd, &salt, sizeof salt, 0)) ||
                   error_system(error, "cannot write %s", path);
    file_close(&fd);
    free(path);
    return started;
}

/*
 * Whether none of its script's functions comes before its own. A script that is renamed, copied or
 * edited can share a result with the one that was dropped only by having such a step too.
 */
static bool is_first_function(const struct step *step, struct map *after_function) {
    bool follows = false;

    vector_each (parent, &step->parents)
        follows |= map_get(after_function, map_key_address(*parent)) != NULL;
    if (follows || digest_known(step->body))
        map_put(after_function, map_key_address(step), after_function);
    return !follows && digest_known(step->body);
}

static bool drop_steps(struct version *version, struct error *error) {
    struct map after_function = {0};
    VECTOR(struct digest) names = {0};
    bool dropped = true;

    pthread_mutex_lock(&version->evaluation->lock);
    vector_each (step, &version->evaluation->steps.all)
        if ((*step)->script && is_first_function(*step, &after_function))
            vector_push(&names, (*step)->plan_digest);
    pthread_mutex_unlock(&version->evaluation->lock);

    vector_each (name, &names)
        dropped = dropped && start(version->engine, *name, error);
    map_release(&after_function, NULL);
    vector_release(&names);
    return dropped;
}

bool generation_drop(struct version *version, struct error *error) {
    return drop_steps(version, error) &&
           start(version->engine, name_of_script(version->engine, version->target), error);
}

struct digest generation_of_script(struct version *version) {
    char *path = path_of(version->engine, name_of_script(version->engine, version->target));

    watchlist_add_content(version->evaluation->watch, path);

    struct digest generation = load(path);
    free(path);
    return generation;
}

struct digest generation_of_step(const struct engine *engine, const struct step *step) {
    char *path = path_of(engine, step->plan_digest);
    struct digest generation = load(path);

    free(path);
    return generation;
}
