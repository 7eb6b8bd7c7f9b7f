#include "observe/filter.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/assertion.h"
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
    MOST_RULES_PER_CALL = 5,
    MOST_ARGUMENTS = 64, /* of a program, that are looked at */
    LONGEST_ARGUMENT = 128 << 10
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
    {SYS_link, ACCESS_LINK, NONE, 0, NONE},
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
    {SYS_renameat2, ACCESS_RENAME, 0, 1, 4},
    {SYS_linkat, ACCESS_LINK, 0, 1, NONE},
    {SYS_statfs, ACCESS_SPACE, NONE, 0, NONE},

    /* Setting an extended attribute moves the time of the last change. */
    {SYS_getxattr, ACCESS_STAT, NONE, 0, NONE},
    {SYS_listxattr, ACCESS_STAT, NONE, 0, NONE},
    {SYS_lgetxattr, ACCESS_LSTAT, NONE, 0, NONE},
    {SYS_llistxattr, ACCESS_LSTAT, NONE, 0, NONE},
    {SYS_fgetxattr, ACCESS_STAT, 0, NONE, NONE},
    {SYS_flistxattr, ACCESS_STAT, 0, NONE, NONE},

    {SYS_socket, ACCESS_UNTRACKED, NONE, NONE, NONE},
    {SYS_connect, ACCESS_UNTRACKED, NONE, NONE, NONE},
    {SYS_listen, ACCESS_UNTRACKED, NONE, NONE, NONE},
    {SYS_io_uring_setup, ACCESS_UNTRACKED, NONE, NONE, NONE},
};

/* The signals that a program takes in its stride. The others end it, or come from a terminal. */
static const int routine_signals[] = {SIGCHLD, SIGALRM, SIGVTALRM, SIGPROF,
                                      SIGUSR1, SIGUSR2, SIGIO};

/* The C library asks these for users' names, and the log takes but gives nothing. */
static const char system_sockets[] = "@(*/nscd/*|/run/systemd/*|/var/lib/sss/*|/dev/log)";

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
    *rule++ = JUMP(BPF_JEQ, SYS_rt_sigaction, 0, COUNT_OF(routine_signals) + 3);
    *rule++ = LOAD(args[0]);
    for (size_t i = 0; i < COUNT_OF(routine_signals); i++)
        *rule++ = JUMP(BPF_JEQ, routine_signals[i], COUNT_OF(routine_signals) - i, 0);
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

/* An older kernel gives a listener, but cannot be told to let a call go on. */
static bool can_continue_calls(void) {
    struct utsname system;

    return uname(&system) == 0 && strverscmp(system.release, "5.5") >= 0;
}

/* The last flag, which is new in Linux 5.19, only spares some calls a restart after a signal. */
static int install(const struct sock_fprog *program) {
    const unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                            flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, program);

    if (listener < 0 && errno == EINVAL)
        listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program);
    return (int)listener;
}

int filter_install(bool *restricted) {
    struct sock_filter
        rules[(COUNT_OF(shapes) + 2) * MOST_RULES_PER_CALL + COUNT_OF(routine_signals)];
    struct sock_fprog program = {write_rules(rules), rules};

    ASSERT(program.len <= COUNT_OF(rules));
    *restricted = false;
    if (!ARCHITECTURE || !can_continue_calls()) {
        errno = ENOSYS;
        return -1;
    }

    int listener = install(&program);
    if (listener >= 0 || errno != EACCES || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return listener;
    *restricted = true;
    return install(&program);
}

static const struct shape *shape_of(long number) {
    for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++)
        if (shape->number == number)
            return shape;
    return NULL;
}

bool filter_sees_program(const char *path) {
    unsigned char start[EI_NIDENT] = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    file_read_at(fd, start, sizeof start, 0);
    file_close(&fd);
    return memcmp(start, ELFMAG, SELFMAG) != 0 || start[EI_CLASS] == ELFCLASS64;
}

bool filter_holds_call(long number) {
    return number == SYS_rt_sigaction || shape_of(number);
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
 * A signal that comes while a call is held fails it with EINTR, unless the handler has SA_RESTART:
 * dash would take a file for missing whenever a child ended just then. Every shell has a handler
 * for SIGCHLD and none minds the flag, so that one gets it, in the copy that libc gives the kernel.
 * An alarm is often meant to interrupt a wait, so the other signals are left to a tracer.
 */
static enum filter_result decode_handler(const struct seccomp_notif *call) {
    uint64_t address = call->data.args[1];
    struct {
        uintptr_t handler;
        unsigned long flags;
    } action;

    if (read_memory((pid_t)call->pid, address, &action, sizeof action) != sizeof action ||
        action.handler <= (uintptr_t)SIG_IGN || action.flags & SA_RESTART)
        return FILTER_NOTHING;
    if (call->data.args[0] != SIGCHLD)
        return FILTER_HANDLER;

    struct iovec theirs = remote(address, sizeof action);
    action.flags |= SA_RESTART;
    process_vm_writev((pid_t)call->pid, &(struct iovec){&action, sizeof action}, 1, &theirs, 1, 0);
    return FILTER_NOTHING;
}

bool filter_can_read(pid_t pid) {
    char byte;

    return read_memory(pid, 0, &byte, 1) >= 0 || errno == EFAULT;
}

/* A page at a time, since the one after its end may be missing. */
static bool append_string(pid_t pid, uint64_t address, size_t limit, struct buffer *out) {
    for (size_t size = 0; size < limit;) {
        size_t wanted = SMALLEST_PAGE - (address + size) % SMALLEST_PAGE;
        char *piece = buffer_reserve(out, wanted);
        ssize_t got = read_memory(pid, address + size, piece, wanted);

        if (got <= 0)
            return false;

        size_t length = strnlen(piece, (size_t)got);
        out->size += length;
        if (length < (size_t)got)
            return true;
        size += length;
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

    out->size = 0;
    if (path != NONE && !append_string(pid, call->data.args[path], PATH_MAX, out))
        return false;
    if (*buffer_string(out) == '/')
        return true;

    char *relative = string_copy(out->data);
    out->size = 0;
    bool found = append_folder(pid, folder == NONE ? AT_FDCWD : (int)call->data.args[folder], out);
    if (*relative)
        buffer_format(out, "/%s", relative);
    free(relative);
    return found;
}

/* A stream socket counts once it is used: libraries make one just to see whether there is IPv6. */
static bool reaches_network(const struct seccomp_notif *call) {
    const __u64 *arguments = call->data.args;
    struct sockaddr_un address = {0};

    if (call->data.nr == SYS_listen)
        return true;
    if (call->data.nr == SYS_socket)
        return ((int)arguments[0] == AF_INET || (int)arguments[0] == AF_INET6) &&
               ((int)arguments[1] & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) != SOCK_STREAM;
    read_memory((pid_t)call->pid, arguments[1], &address, MIN(arguments[2], sizeof address - 1));
    return address.sun_family != AF_UNIX ||
           fnmatch(system_sockets, address.sun_path, FNM_EXTMATCH) != 0;
}

/* What the call gives access to that cannot be watched, or NULL. */
static const char *untracked_reason(const struct seccomp_notif *call) {
    if (call->data.nr == SYS_io_uring_setup)
        return "it may open files through io_uring";
    return reaches_network(call) ? "it uses the network or another socket" : NULL;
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

static bool read_pointer(pid_t pid, uint64_t array, size_t index, uint64_t *pointer) {
    return read_memory(pid, array + index * sizeof *pointer, pointer, sizeof *pointer) > 0 &&
           *pointer;
}

/* A program that is given half as many variables as we have is taken to have been given ours. */
static bool is_inherited(pid_t pid, uint64_t variables) {
    size_t ours = 0;

    while (environ[ours])
        ours++;

    size_t wanted = ours / 2, given = 0;
    uint64_t *theirs = memory_resize(NULL, wanted + 1, sizeof *theirs);
    ssize_t got = read_memory(pid, variables, theirs, wanted * sizeof *theirs);
    while (given < (size_t)MAX(got, 0) / sizeof *theirs && theirs[given])
        given++;
    free(theirs);
    return given == wanted;
}

static void read_arguments(pid_t pid, uint64_t arguments, struct buffer *out) {
    uint64_t each;

    out->size = 0;
    for (size_t i = 1; i < MOST_ARGUMENTS && read_pointer(pid, arguments, i, &each); i++) {
        append_string(pid, each, LONGEST_ARGUMENT, out);
        buffer_append_byte(out, '\n');
    }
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
        read_arguments(access->thread, arguments[shape->path + 1], &call->arguments);
        call->inherits_environment = is_inherited(access->thread, arguments[shape->path + 2]);
        return true;
    case ACCESS_RENAME:
    case ACCESS_LINK:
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
    const struct shape *shape = shape_of(notification->data.nr);

    if (!shape)
        return decode_handler(notification);
    call->access = (struct access){.kind = shape->kind, .thread = (pid_t)notification->pid};

    errno = 0;
    if (shape->kind == ACCESS_UNTRACKED)
        call->access.text = untracked_reason(notification);
    if (shape->kind == ACCESS_UNTRACKED ? call->access.text != NULL
                                        : decode(notification, shape, call))
        return FILTER_ACCESS;
    return errno == EPERM || errno == EACCES ? FILTER_UNREADABLE : FILTER_NOTHING;
}

void filter_call_release(struct filter_call *call) {
    buffer_release(&call->text);
    buffer_release(&call->target);
    buffer_release(&call->arguments);
}
