#include "daemon.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"

/* Whoever reads the command's output, or a pipe that it inherited, waits for every copy to close.
 */
static void detach(int keep) {
    int null = open("/dev/null", O_RDWR);

    setsid();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    for (int fd = STDERR_FILENO + 1; fd < keep; fd++)
        close(fd);
    closefrom(keep + 1);
}

static bool await_report(int daemon, struct error *error) {
    if (TEMP_FAILURE_RETRY(recv(daemon, error, sizeof *error, MSG_WAITALL)) != sizeof *error)
        return error_set(error, EIO, "the daemon died while starting; add -f to see why");
    return error->code == 0;
}

bool daemon_fork(int *command, struct error *error) {
    int ends[2];

    *command = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(error, "cannot start the daemon");

    pid_t daemon = fork();
    if (daemon == 0) {
        detach(ends[1]);
        *command = ends[1];
        return true;
    }

    file_close(&ends[1]);
    bool serving =
        daemon > 0 ? await_report(ends[0], error) : error_system(error, "cannot start the daemon");
    file_close(&ends[0]);
    return serving;
}

void daemon_report(int *command, const struct error *failure) {
    struct error report = {0};

    if (*command < 0)
        return;
    if (failure)
        error_format(&report, failure->code ?: EIO, "%s", failure->message);
    send(*command, &report, sizeof report, MSG_NOSIGNAL);
    file_close(command);
}
