/* A cmocka fixture: each test runs in an empty folder of its own. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

static inline int scratch_remove_one(const char *path, const struct stat *status, int type,
                                     struct FTW *place) {
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static inline int scratch_remove(const char *path) {
    return nftw(path, scratch_remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

static inline int scratch_enter(void **state) {
    char *folder = string_format("%s/rddfs-unit.XXXXXX", getenv("TMPDIR") ?: "/tmp");

    *state = folder;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static inline int scratch_leave(void **state) {
    int failed = chdir("/") || scratch_remove(*state);

    free(*state);
    return -failed;
}

/* Makes or overwrites a file, and the folders above it. */
static inline void scratch_write(const char *path, const char *text) {
    const char *slash = strrchr(path, '/');

    if (slash) {
        char *folder = slice_copy((struct slice){path, (size_t)(slash - path)});

        assert_true(file_make_folders(folder));
        free(folder);
    }

    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
    assert_true(file_write_at(fd, text, strlen(text), 0));
    file_close(&fd);
}

/* Starts the definition of a test that has no use for cmocka's state. */
#define TEST(name) static void name(void **state __attribute__((unused)))
