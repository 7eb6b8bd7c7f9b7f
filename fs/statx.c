#include "statx.h"

#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 18)

#include <errno.h>
#include <linux/fuse.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    OPCODE_STATX = 52 /* the kernel's headers have it from 6.6 */
};

static ssize_t read_request(int device, void *data, size_t size, void *mount) {
    const struct fuse_in_header *request = data;

    (void)mount;
    for (;;) {
        ssize_t got = read(device, data, size);
        if (got < (ssize_t)sizeof *request || request->opcode != OPCODE_STATX)
            return got;

        struct fuse_out_header refusal = {sizeof refusal, -ENOSYS, request->unique};
        if (write(device, &refusal, sizeof refusal) < 0 && errno != ENOENT)
            return -1;
    }
}

static ssize_t write_reply(int device, struct iovec *parts, int count, void *mount) {
    (void)mount;
    return writev(device, parts, count);
}

bool statx_refuse(struct fuse_session *session) {
    const struct fuse_custom_io io = {.read = read_request, .writev = write_reply};

    errno = -fuse_session_custom_io(session, &io, fuse_session_fd(session));
    return errno == 0;
}

#else

/* These know nothing of the request, and so refuse it. */
bool statx_refuse(struct fuse_session *session) {
    (void)session;
    return true;
}

#endif
