#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

ssize_t file_read_at(int fd, void *data, size_t size, uint64_t offset) {
    size_t done = 0;

    while (done < size) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(fd, (char *)data + done, size - done, (off_t)(offset + done)));
        if (got < 0)
            return -1;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

bool file_write_at(int fd, const void *data, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t put = TEMP_FAILURE_RETRY(
            pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done)));
        if (put < 0)
            return false;
        done += (size_t)put;
    }
    return true;
}

bool file_write(int fd, struct slice bytes) {
    while (bytes.size) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.size));

        if (written < 0)
            return false;
        bytes = slice_after(bytes, (size_t)written);
    }
    return true;
}

bool file_copy(int from, uint64_t offset, uint64_t size, int to) {
    for (off_t next = (off_t)offset, end = next + (off_t)size; next < end;) {
        ssize_t sent = TEMP_FAILURE_RETRY(sendfile(to, from, &next, (size_t)(end - next)));

        if (sent == 0)
            errno = EIO;
        if (sent <= 0)
            return false;
    }
    return true;
}

bool file_drain(int fd, size_t limit, struct buffer *contents) {
    enum {
        PIECE = 16 << 10
    };
    size_t loaded = 0;
    ssize_t got;

    if (fd < 0)
        return false;
    do {
        got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(contents, PIECE), PIECE));
        contents->size += (size_t)MAX(got, 0);
        loaded += (size_t)MAX(got, 0);
    } while (got > 0 && loaded <= limit);

    if (loaded > limit)
        errno = EFBIG;
    file_close(&fd);
    return got == 0;
}

bool file_load(const char *path, size_t limit, struct buffer *contents) {
    return file_drain(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), limit, contents);
}

bool file_has_bytes(int fd, struct slice bytes, uint64_t offset) {
    char *found = memory_resize(NULL, bytes.size + 1, 1);
    bool same = file_read_at(fd, found, bytes.size, offset) == (ssize_t)bytes.size &&
                slice_equal(bytes, (struct slice){found, bytes.size});

    free(found);
    return same;
}

int file_open_nameless(const char *folder) {
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0 || errno != EOPNOTSUPP)
        return fd;

    /* NFS, for one, has no O_TMPFILE. */
    char *path = string_format("%s/spill-XXXXXX", folder);
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

bool file_make_folders(const char *path) {
    char *prefix = string_format("%s/", path);
    bool made = true;

    for (char *slash = prefix; made && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        made = mkdir(prefix, 0700) == 0 || errno == EEXIST;
        *slash = '/';
    }
    free(prefix);
    return made;
}

void file_close(int *fd) {
    int cause = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}

void file_raise_limit(void) {
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

void file_fill_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}
