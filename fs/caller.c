#include "caller.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"

#define SIGNAL_BIT(signal) ((uint64_t)1 << ((signal)-1))

enum {
    PATH_SIZE = 64,
    PROC_FILE_LIMIT = 1 << 20,
    PSEUDO_TERMINAL_MAJOR = 136
};

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    FIELD_NAME = 2,
    FIELD_GROUP = 5,
    FIELD_TERMINAL = 7,
    FIELD_STARTED = 22,
    FIELD_IGNORED = 33
};

static bool load(pid_t pid, const char *file, struct buffer *text) {
    char path[PATH_SIZE];

    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    return file_load(path, PROC_FILE_LIMIT, text);
}

static uint64_t stat_field(const char *name_end, int field) {
    const char *space = name_end;

    for (int at = FIELD_NAME; space && at < field; at++)
        space = strchr(space + 1, ' ');
    return space ? strtoull(space, NULL, 10) : 0;
}

/* The name is in parentheses, and may hold any character. */
static bool parse_stat(const char *text, struct caller *process) {
    const char *opening = strchr(text, '(');
    const char *closing = strrchr(text, ')');
    if (!opening || !closing)
        return false;

    snprintf(process->name, sizeof process->name, "%.*s", (int)(closing - opening - 1),
             opening + 1);
    process->group = (pid_t)stat_field(closing, FIELD_GROUP);
    process->terminal = stat_field(closing, FIELD_TERMINAL);
    process->started = stat_field(closing, FIELD_STARTED);
    process->ignored = stat_field(closing, FIELD_IGNORED);
    return true;
}

bool caller_read(pid_t pid, struct caller *process) {
    struct buffer text = {0};
    bool known = load(pid, "stat", &text) && parse_stat(buffer_string(&text), process);

    buffer_release(&text);
    return known;
}

bool caller_is_named(const struct caller *process, const char *name) {
    return strncmp(process->name, name, sizeof process->name - 1) == 0;
}

bool caller_ignores(const struct caller *process, int signal) {
    return process->ignored & SIGNAL_BIT(signal);
}

bool caller_terminal_is_raw(const struct caller *process) {
    dev_t device = process->terminal;
    char path[PATH_SIZE];
    struct termios modes;

    if (!device)
        return false;
    if (major(device) == PSEUDO_TERMINAL_MAJOR)
        snprintf(path, sizeof path, "/dev/pts/%u", minor(device));
    else
        snprintf(path, sizeof path, "/dev/char/%u:%u", major(device), minor(device));

    int terminal = open(path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    bool raw = terminal >= 0 && tcgetattr(terminal, &modes) == 0 && !(modes.c_lflag & ICANON);
    file_close(&terminal);
    return raw;
}

/* Its name is checked first, since even to stat another file might mean waiting for ourselves. */
int caller_open_error_terminal(pid_t pid, uid_t user) {
    char link[PATH_SIZE], name[PATH_SIZE] = "";
    struct stat status;

    snprintf(link, sizeof link, "/proc/%d/fd/%d", pid, STDERR_FILENO);
    if (readlink(link, name, sizeof name - 1) < 0 ||
        fnmatch("/dev/@(pts/+([0-9])|tty*([A-Z])+([0-9])|console)", name, FNM_EXTMATCH) != 0)
        return -1;

    int terminal = open(link, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0 && (fstat(terminal, &status) < 0 || status.st_uid != user))
        file_close(&terminal);
    return terminal;
}

struct digest caller_identity(pid_t pid) {
    static const char label[] = "\nTgid:";
    struct buffer text = {0};
    struct caller process = {0};

    const char *line = load(pid, "status", &text) ? strstr(buffer_string(&text), label) : NULL;
    if (line)
        pid = (pid_t)strtol(line + strlen(label), NULL, 10);
    buffer_release(&text);
    caller_read(pid, &process);
    return (struct digest){(uint64_t)pid, process.started};
}

static uint64_t status_signals(const char *status, const char *label) {
    const char *line = strstr(status, label);

    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

bool caller_is_told_to_stop(pid_t pid) {
    const uint64_t stopping = SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM) |
                              SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGABRT);
    struct buffer text = {0};
    bool told = true;

    if (load(pid, "status", &text)) {
        const char *status = buffer_string(&text);
        uint64_t pending =
            status_signals(status, "\nSigPnd:") | status_signals(status, "\nShdPnd:");

        told = pending & stopping & ~status_signals(status, "\nSigBlk:");
    }
    buffer_release(&text);
    return told;
}

/* Short options may be run together, up to one that takes a value. "-5f" and "+1f" are old forms.
 */
static bool asks_to_follow(const char *argument) {
    if (argument[0] == '-' && argument[1] == '-')
        return argument[2] == 'f' && !strncmp(argument, "--follow", strcspn(argument, "="));
    if (argument[0] != '-' && argument[0] != '+')
        return false;

    const char *letter = argument + 1 + strspn(argument + 1, "0123456789");
    letter += strspn(letter, letter > argument + 1 ? "bcl" : "qvz");
    return *letter == 'f' || *letter == 'F';
}

bool caller_is_following(pid_t pid) {
    struct caller process;
    struct buffer line = {0};
    bool follows = false;

    if (!caller_read(pid, &process) ||
        (!caller_is_named(&process, "tail") && !caller_is_named(&process, "gtail")))
        return false;

    load(pid, "cmdline", &line);
    for (const char *argument = buffer_string(&line);
         argument < line.data + line.size && strcmp(argument, "--") != 0;
         argument += strlen(argument) + 1)
        follows |= asks_to_follow(argument);
    buffer_release(&line);
    return follows;
}

pid_t caller_process(pid_t thread) {
    struct buffer text = {0};
    const char *line =
        load(thread, "status", &text) ? strstr(buffer_string(&text), "\nTgid:") : NULL;
    pid_t process = line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;

    buffer_release(&text);
    return process;
}

bool caller_is_our_thread(pid_t pid) {
    return tgkill(getpid(), pid, 0) == 0;
}
