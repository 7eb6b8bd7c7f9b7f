#include "source/live/held_files.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/assertion.h"
#include "base/file.h"

struct held_file {
    int fd;
    size_t holders;
};

static struct digest key_of(const struct stat *status) {
    return (struct digest){status->st_ino, status->st_dev};
}

void held_files_init(struct held_files *files) {
    *files = (struct held_files){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void held_files_release(struct held_files *files) {
    ASSERT(!files->by_inode.count);
    map_release(&files->by_inode, NULL);
    pthread_mutex_destroy(&files->lock);
}

bool held_files_add(struct held_files *files, const struct stat *status, int fd) {
    struct stat own;

    if (fd >= 0 && (fstat(fd, &own) != 0 || !digest_equal(key_of(&own), key_of(status))))
        file_close(&fd);

    pthread_mutex_lock(&files->lock);
    struct held_file *file = map_get(&files->by_inode, key_of(status));
    if (!file && fd >= 0) {
        file = NEW(struct held_file);
        file->fd = fd;
        fd = -1;
        map_put(&files->by_inode, key_of(status), file);
    }
    if (file)
        file->holders++;
    pthread_mutex_unlock(&files->lock);

    file_close(&fd);
    return file;
}

void held_files_drop(struct held_files *files, const struct stat *status) {
    int fd = -1;

    pthread_mutex_lock(&files->lock);
    struct held_file *file = map_get(&files->by_inode, key_of(status));
    ASSERT(file && file->holders);
    if (!--file->holders) {
        fd = file->fd;
        free(map_remove(&files->by_inode, key_of(status)));
    }
    pthread_mutex_unlock(&files->lock);

    /* Closing a large file that has been removed takes a while. */
    file_close(&fd);
}

int held_files_open(struct held_files *files, const struct stat *status) {
    pthread_mutex_lock(&files->lock);
    const struct held_file *file = map_get(&files->by_inode, key_of(status));
    int fd = file ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
    pthread_mutex_unlock(&files->lock);
    return fd;
}
