/*
 * Preloaded, this makes one I/O call fail. $FAIL_NTH names a file that holds a counter, shared by
 * the daemon and all its processes: each call lowers it, and the one that takes it to 0 fails.
 */
#undef _FILE_OFFSET_BITS

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic int64_t *countdown;

__attribute__((constructor)) static void map_countdown(void) {
    const char *path = getenv("FAIL_NTH");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

    if (fd >= 0) {
        countdown = mmap(NULL, sizeof *countdown, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        close(fd);
    }
}

static bool is_due(void) {
    return countdown && atomic_fetch_sub(countdown, 1) == 1;
}

/* A loop that reads piece after piece would take a round for each, so only its first few count. */
static bool is_late_piece(int fd, size_t size, off64_t at) {
    static _Thread_local int last_fd, pieces;
    static _Thread_local off64_t last_end;

    pieces = fd == last_fd && at == last_end ? pieces + 1 : 0;
    last_fd = fd;
    last_end = at + size;
    return pieces > 3;
}

/* The wrappers have names of their own, so that they need not repeat each prototype exactly. */
#define FAILING_UNLESS(spared, type, name, code, parameters, ...)                                  \
    type failing_##name parameters __asm__(#name);                                                 \
    type failing_##name parameters {                                                               \
        __typeof__(failing_##name) *real = dlsym(RTLD_NEXT, #name);                                \
                                                                                                   \
        if ((spared) || !is_due())                                                                 \
            return real(__VA_ARGS__);                                                              \
        errno = (code);                                                                            \
        return -1;                                                                                 \
    }
#define FAILING(...) FAILING_UNLESS(false, __VA_ARGS__)

/* clang-format off */
FAILING(int, open64, EMFILE, (const char *path, int flags, int mode), path, flags, mode)
FAILING(int, openat64, EMFILE, (int at, const char *path, int flags, int mode), at, path, flags, mode)
FAILING(int, memfd_create, EMFILE, (const char *name, unsigned flags), name, flags)
FAILING(int, pipe2, EMFILE, (int *ends, int flags), ends, flags)
FAILING(int, socketpair, EMFILE, (int domain, int type, int way, int *ends), domain, type, way, ends)
FAILING_UNLESS(is_late_piece(fd, size, at),
        ssize_t, pread64, EIO, (int fd, void *data, size_t size, off64_t at), fd, data, size, at)
FAILING(ssize_t, pwrite64, ENOSPC, (int fd, void *data, size_t size, off64_t at), fd, data, size, at)
FAILING(ssize_t, sendmsg, ENOBUFS, (int fd, struct msghdr *packet, int flags), fd, packet, flags)
FAILING(ssize_t, recvmsg, ENOMEM, (int fd, struct msghdr *packet, int flags), fd, packet, flags)
FAILING(int, fstat64, EIO, (int fd, struct stat64 *status), fd, status)
FAILING(int, renameat, EIO, (int at, char *from, int to_at, char *to), at, from, to_at, to)
/* clang-format on */
