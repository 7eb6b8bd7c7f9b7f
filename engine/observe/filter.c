#include "observe/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define ARCHITECTURE 0 /* the table below may lack some of its calls */
#endif

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

enum {
    NONE = -1,
    SMALLEST_PAGE = 4096,
    PROC_PATH_SIZE = 64,
    MOST_RULES_PER_CALL = 5
};

/* Which argument is what. */
static const struct shape {
    int number;
    enum access_kind kind;
    int folder, path, flags;
} shapes[] = {
#ifdef SYS_open
    {SYS_open, ACCESS_OPEN, NONE, 0, 1},
    {SYS_creat, ACCESS_OPEN, NONE, 0, NONE},
    {SYS_getdents, ACCESS_LIST, 0, NONE, NONE},
    {SYS_stat, ACCESS_STAT, NONE, 0, NONE},
    {SYS_lstat, ACCESS_LSTAT, NONE, 0, NONE},
    {SYS_access, ACCESS_TEST, NONE, 0, NONE},
    {SYS_readlink, ACCESS_READLINK, NONE, 0, NONE},
    {SYS_mkdir, ACCESS_MKDIR, NONE, 0, 1},
    {SYS_unlink, ACCESS_REMOVE, NONE, 0, NONE},
    {SYS_rmdir, ACCESS_REMOVE, NONE, 0, NONE},
    {SYS_rename, ACCESS_RENAME, NONE, 0, NONE},
#endif
#if ARCHITECTURE
    {SYS_newfstatat, ACCESS_STAT, 0, 1, 3},
    {SYS_renameat, ACCESS_RENAME, 0, 1, NONE},
#endif
    {SYS_openat, ACCESS_OPEN, 0, 1, 2},
    {SYS_openat2, ACCESS_OPEN, 0, 1, 2},
    {SYS_getdents64, ACCESS_LIST, 0, NONE, NONE},
    {SYS_statx, ACCESS_STAT, 0, 1, 2},
    {SYS_faccessat, ACCESS_TEST, 0, 1, NONE},
    {SYS_faccessat2, ACCESS_TEST, 0, 1, NONE},
    {SYS_chdir, ACCESS_TEST, NONE, 0, NONE},
    {SYS_readlinkat, ACCESS_READLINK, 0, 1, NONE},
    {SYS_execve, ACCESS_EXECUTE, NONE, 0, NONE},
    {SYS_execveat, ACCESS_EXECUTE, 0, 1, NONE},
    {SYS_mkdirat, ACCESS_MKDIR, 0, 1, 2},
    {SYS_unlinkat, ACCESS_REMOVE, 0, 1, NONE},
    {SYS_renameat2, ACCESS_RENAME, 0, 1, NONE},
    {SYS_socket, ACCESS_NETWORK, NONE, NONE, NONE},
    {SYS_connect, ACCESS_NETWORK, NONE, NONE, NONE},
};

/* The C library asks these for users' names, and the log takes but gives nothing. */
static const char system_sockets[] = "@(*/nscd/*|/run/systemd/*|/var/lib/sss/*|/dev/log)";

/* The zygote is given it, so a program that has it was handed the mount's whole environment. */
static const char inherited_variable[] = "PYTHONSAFEPATH=1";

#define LOAD(field)                                                                                \
    (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define JUMP(test, value, yes, no)                                                                 \
    (struct sock_filter) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, yes, no)
#define RETURN(verdict) (struct sock_filter) BPF_STMT(BPF_RET | BPF_K, verdict)

static unsigned short write_rules(struct sock_filter *rules) {
    struct sock_filter *rule = rules;

    *rule++ = LOAD(arch);
    *rule++ = JUMP(BPF_JEQ, ARCHITECTURE, 1, 0);
    *rule++ = RETURN(SECCOMP_RET_ALLOW);
    *rule++ = LOAD(nr);
    *rule++ = JUMP(BPF_JEQ, SYS_rt_sigaction, 0, 4);
    *rule++ = LOAD(args[0]);
    *rule++ = JUMP(BPF_JEQ, SIGCHLD, 1, 0);
    *rule++ = RETURN(SECCOMP_RET_ALLOW);
    *rule++ = RETURN(SECCOMP_RET_USER_NOTIF);
    for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        /* That is how the C library makes an fstat(), whose file was seen as it was opened. */
        bool may_be_fstat = shape->kind == ACCESS_STAT && shape->flags != NONE;

        *rule++ = JUMP(BPF_JEQ, shape->number, 0, may_be_fstat ? 4 : 1);
        if (may_be_fstat) {
            *rule++ = shape->number == SYS_statx ? LOAD(args[2]) : LOAD(args[3]);
            *rule++ = JUMP(BPF_JSET, AT_EMPTY_PATH, 0, 1);
            *rule++ = RETURN(SECCOMP_RET_ALLOW);
        }
        *rule++ = RETURN(SECCOMP_RET_USER_NOTIF);
    }
    *rule++ = RETURN(SECCOMP_RET_ALLOW);
    return (unsigned short)(rule - rules);
}

int filter_install(bool *restricted) {
    const unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW |
                           SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    struct sock_filter rules[(COUNT_OF(shapes) + 2) * MOST_RULES_PER_CALL];
    struct sock_fprog program = {write_rules(rules), rules};

    *restricted = false;
    if (!ARCHITECTURE) {
        errno = ENOSYS;
        return -1;
    }

    int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    if (listener >= 0 || errno != EACCES || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return listener;
    *restricted = true;
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

static struct iovec remote(uint64_t address, size_t size) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
    return (struct iovec){(void *)(uintptr_t)address, size};
}

static ssize_t read_memory(pid_t pid, uint64_t address, void *data, size_t size) {
    struct iovec theirs = remote(address, size);

    return process_vm_readv(pid, &(struct iovec){data, size}, 1, &theirs, 1, 0);
}

/*
 * A signal that comes before we have taken a call fails it with EINTR, unless the handler has
 * SA_RESTART. Programs do not expect that of stat(): dash would take a file for missing whenever a
 * child ended just then. So SIGCHLD's handler gets the flag, in the copy that libc gives the
 * kernel.
 */
bool filter_adjust_handler(const struct seccomp_notif *call) {
    uint64_t action = call->data.args[1], address = action + sizeof(void (*)(int));
    unsigned long flags;

    if (call->data.nr != SYS_rt_sigaction)
        return false;
    if (action && read_memory((pid_t)call->pid, address, &flags, sizeof flags) > 0) {
        struct iovec theirs = remote(address, sizeof flags);

        flags |= SA_RESTART;
        process_vm_writev((pid_t)call->pid, &(struct iovec){&flags, sizeof flags}, 1, &theirs, 1,
                          0);
    }
    return true;
}

bool filter_can_read(pid_t pid) {
    char byte;

    return read_memory(pid, 0, &byte, 1) >= 0 || errno == EFAULT;
}

/* A page at a time, since the one after its end may be missing. */
static bool read_string(pid_t pid, uint64_t address, char text[PATH_MAX]) {
    for (size_t size = 0; size < PATH_MAX;) {
        size_t wanted = MIN(SMALLEST_PAGE - (address + size) % SMALLEST_PAGE, PATH_MAX - size);
        ssize_t got = read_memory(pid, address + size, text + size, wanted);

        if (got <= 0)
            return false;
        if (memchr(text + size, '\0', (size_t)got))
            return true;
        size += (size_t)got;
    }
    errno = ENAMETOOLONG;
    return false;
}

static bool append_folder(pid_t pid, int folder, struct buffer *out) {
    char link[PROC_PATH_SIZE];

    if (folder == AT_FDCWD)
        snprintf(link, sizeof link, "/proc/%d/cwd", pid);
    else
        snprintf(link, sizeof link, "/proc/%d/fd/%d", pid, folder);

    char *path = buffer_reserve(out, PATH_MAX);
    ssize_t size = readlink(link, path, PATH_MAX);
    if (size <= 0 || *path != '/')
        return false;
    out->size += (size_t)size;
    return true;
}

static bool read_path(const struct seccomp_notif *call, int folder, int path, struct buffer *out) {
    pid_t pid = (pid_t)call->pid;
    char text[PATH_MAX];

    out->size = 0;
    *text = '\0';
    if (path != NONE && !read_string(pid, call->data.args[path], text))
        return false;
    if (*text != '/') {
        if (!append_folder(pid, folder == NONE ? AT_FDCWD : (int)call->data.args[folder], out))
            return false;
        if (*text)
            buffer_append_byte(out, '/');
    }
    buffer_append(out, text, strlen(text));
    return true;
}

static bool reaches_network(const struct seccomp_notif *call) {
    const __u64 *arguments = call->data.args;
    struct sockaddr_un address = {0};

    if (call->data.nr == SYS_socket)
        return (int)arguments[0] == AF_INET || (int)arguments[0] == AF_INET6;
    read_memory((pid_t)call->pid, arguments[1], &address, MIN(arguments[2], sizeof address - 1));
    return address.sun_family == AF_UNIX &&
           fnmatch(system_sockets, address.sun_path, FNM_EXTMATCH) != 0;
}

/* A listing takes several calls, and counts at the first. */
static bool is_at_start(pid_t pid, int descriptor) {
    static const char start[] = "pos:\t0\n";
    char path[PROC_PATH_SIZE], text[sizeof start] = "";

    snprintf(path, sizeof path, "/proc/%d/fdinfo/%d", pid, descriptor);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool known = fd >= 0 && file_read_at(fd, text, sizeof text - 1, 0) > 0;

    file_close(&fd);
    return !known || strcmp(text, start) == 0;
}

static bool is_inherited(pid_t pid, uint64_t variables) {
    char text[sizeof inherited_variable];

    for (uint64_t each; read_memory(pid, variables, &each, sizeof each) == sizeof each && each;
         variables += sizeof each)
        if (read_memory(pid, each, text, sizeof text) == sizeof text &&
            memcmp(text, inherited_variable, sizeof text) == 0)
            return true;
    return false;
}

static bool decode(const struct seccomp_notif *notification, const struct shape *shape,
                   struct filter_call *call) {
    const __u64 *arguments = notification->data.args;
    struct access *access = &call->access;

    if (!read_path(notification, shape->folder, shape->path, &call->text))
        return false;
    access->text = buffer_string(&call->text);
    access->flags = shape->flags == NONE ? 0 : arguments[shape->flags];

    switch (shape->kind) {
    case ACCESS_OPEN:
        if (shape->flags == NONE)
            access->flags = O_WRONLY | O_CREAT | O_TRUNC;
        return shape->number != SYS_openat2 ||
               read_memory(access->thread, access->flags, &access->flags, sizeof access->flags) > 0;
    case ACCESS_LIST:
        return is_at_start(access->thread, (int)arguments[shape->folder]);
    case ACCESS_STAT:
        access->kind = access->flags & AT_SYMLINK_NOFOLLOW ? ACCESS_LSTAT : ACCESS_STAT;
        return true;
    case ACCESS_EXECUTE:
        call->inherits_environment = is_inherited(access->thread, arguments[shape->path + 2]);
        return true;
    case ACCESS_RENAME:
        /* The second half of its arguments is like the first. */
        if (!read_path(notification, shape->folder == NONE ? NONE : 2, 2 * shape->path + 1,
                       &call->target))
            return false;
        access->target = buffer_string(&call->target);
        return true;
    default:
        return true;
    }
}

enum filter_result filter_decode(const struct seccomp_notif *notification,
                                 struct filter_call *call) {
    const struct shape *shape = shapes;

    while (shape < shapes + COUNT_OF(shapes) - 1 && shape->number != notification->data.nr)
        shape++;
    call->access =
        (struct access){.kind = shape->kind, .thread = (pid_t)notification->pid, .text = ""};
    call->inherits_environment = false;

    errno = 0;
    if (shape->kind == ACCESS_NETWORK ? reaches_network(notification)
                                      : decode(notification, shape, call))
        return FILTER_ACCESS;
    return errno == EPERM || errno == EACCES ? FILTER_UNREADABLE : FILTER_NOTHING;
}

void filter_call_release(struct filter_call *call) {
    buffer_release(&call->text);
    buffer_release(&call->target);
}
