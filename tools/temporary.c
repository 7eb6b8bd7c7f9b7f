#include "temporary.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/assertion.h"

/* A script, standard input and the output. A signal handler reads these, so they are never freed.
 */
static _Atomic(const char *) files[3], folder;
static atomic_size_t file_count;

void temporary_remove_all(void) {
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i])
            unlink(files[i]);
    if (folder)
        rmdir(folder);
}

static void on_signal(int number) {
    temporary_remove_all();
    raise(number);
}

void temporary_prepare(void) {
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, inherited;

    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (sigaction(signals[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
}

static bool make_folder(struct error *error) {
    const char *given = getenv("TMPDIR"), *parent = given && *given ? given : "/tmp";
    char *pattern = string_format("%s/rddfs-XXXXXX", parent);

    folder = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    if (!folder)
        error_format_system(error, "cannot make a folder in %s (see $TMPDIR)", parent);
    free(pattern);
    return folder;
}

static const char *remember(const char *path) {
    size_t index = file_count++;

    ASSERT(index < COUNT_OF(files));
    files[index] = path;
    return path;
}

int temporary_create(const char *name, const char **path, struct error *error) {
    if (!folder && !make_folder(error))
        return -1;

    *path = remember(string_format("%s/%s", folder, name));
    int fd = open(*path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        error_format_system(error, "cannot write %s", *path);
    return fd;
}

const char *temporary_folder(void) {
    return folder;
}

int temporary_create_beside(const char *neighbour, const char **path, struct error *error) {
    int folder_size = (int)(basename(neighbour) - neighbour);
    char *pattern = string_format("%.*s.rddfs-XXXXXX", folder_size, neighbour);
    int fd = mkostemp(pattern, O_CLOEXEC);

    if (fd >= 0) {
        *path = remember(pattern);
    } else {
        error_format_system(error, "cannot write %s", neighbour);
        free(pattern);
    }
    return fd;
}
