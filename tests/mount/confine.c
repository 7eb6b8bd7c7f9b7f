/*
 * confine LACK COMMAND...: runs it on a system that lacks something.
 *
 *   listener    seccomp() gives none, as in some containers
 *   killable    it does not know WAIT_KILLABLE_RECV, as before Linux 5.19
 *   nameless    there is no O_TMPFILE, as on NFS
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    WAIT_KILLABLE_RECV = 32
};

/* Fails a call whenever the argument at `position` has any of these bits. */
static int refuse(unsigned call, unsigned position, unsigned bits, unsigned error) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                 offsetof(struct seccomp_data, args) + position * sizeof(__u64)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};

    if (geteuid() != 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return -1;
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static int confine(const char *lack) {
    if (strcmp(lack, "listener") == 0)
        return refuse(SYS_seccomp, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER, EPERM);
    if (strcmp(lack, "killable") == 0)
        return refuse(SYS_seccomp, 1, WAIT_KILLABLE_RECV, EINVAL);
    errno = EINVAL;
    return strcmp(lack, "nameless") == 0
               ? refuse(SYS_openat, 2, O_TMPFILE & ~O_DIRECTORY, EOPNOTSUPP)
               : -1;
}

int main(int count, char **arguments) {
    if (count > 2 && confine(arguments[1]) == 0)
        execv(arguments[2], arguments + 2);
    perror("confine");
    return 1;
}
