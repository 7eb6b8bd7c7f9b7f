#include "terminals.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "caller.h"

enum {
    REMEMBERED = 1024,
    MOST_LINES = 6,
    LONGEST_LINE = 300
};

struct terminals {
    pthread_mutex_t lock;
    struct digest told[REMEMBERED]; /* the latest, each of a process and a failure */
    size_t count;
};

struct terminals *terminals_new(void) {
    struct terminals *terminals = NEW(struct terminals);

    pthread_mutex_init(&terminals->lock, NULL);
    return terminals;
}

void terminals_free(struct terminals *terminals) {
    if (terminals)
        pthread_mutex_destroy(&terminals->lock);
    free(terminals);
}

/* True the first time only. */
static bool is_news(struct terminals *terminals, struct digest telling) {
    bool is_known = false;

    pthread_mutex_lock(&terminals->lock);
    for (size_t i = 0; i < MIN(terminals->count, REMEMBERED); i++)
        is_known |= digest_equal(terminals->told[i], telling);
    if (!is_known)
        terminals->told[terminals->count++ % REMEMBERED] = telling;
    pthread_mutex_unlock(&terminals->lock);
    return !is_known;
}

/*
 * The text may be a stranger's, from a log. A terminal that does not take UTF-8 obeys any byte from
 * 0x80 to 0x9f, and one that does obeys those code points, so only whole characters above them
 * pass.
 */
static size_t printable_size(struct slice text) {
    const unsigned char *bytes = (const unsigned char *)text.data;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || size > text.size ||
        (bytes[0] == 0xc2 && bytes[1] < 0xa0))
        return 0;
    for (size_t i = 1; i < size; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return size;
}

static void append_harmless(struct buffer *out, struct slice text) {
    for (size_t at = 0, size; at < text.size; at += MAX(size, 1)) {
        unsigned char first = (unsigned char)text.data[at];

        if (at >= LONGEST_LINE) {
            buffer_format(out, "...");
            return;
        }
        size = printable_size(slice_after(text, at));
        if (size)
            buffer_append(out, text.data + at, size);
        else if (first < 0x80)
            buffer_append_escaped(out, (struct slice){text.data + at, 1});
        else
            buffer_format(out, "\\x%02x", first);
    }
}

static void compose(const char *name, const char *message, const char *newline,
                    struct buffer *out) {
    buffer_format(out, "rddfs: ");
    append_harmless(out, slice_of(name));
    buffer_format(out, ": ");
    for (int lines = 0; *message; lines++) {
        size_t size = strcspn(message, "\n");

        if (lines == MOST_LINES) {
            buffer_format(out, "  ... and more, in its .rdd/error%s", newline);
            return;
        }
        append_harmless(out, (struct slice){message, size});
        buffer_format(out, "%s", newline);
        message += size + (message[size] == '\n');
    }
}

/* With SIGTTOU blocked, a daemon in the background of that very terminal is not stopped. */
static bool write_at_once(int terminal, struct slice text) {
    sigset_t stopping, before;

    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stopping, &before);
    bool written = write(terminal, text.data, text.size) > 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return written;
}

void terminals_explain(const struct request *request, const struct node *node, int code) {
    const struct mount *mount = request->mount;
    const struct error *error = &request->error;
    struct buffer text = {0};
    struct termios modes;

    if ((code != EIO && code != ESTALE && code != ENOSPC) || code != error->code ||
        !node->target.name || mount->settings->is_quiet)
        return;

    int terminal = caller_open_error_terminal(request->caller, mount->owner);
    if (terminal >= 0 && tcgetattr(terminal, &modes) == 0) {
        struct digest failure =
            digest_join_text(digest_of(slice_of(error->message)), node->target.name);
        bool adds_returns = modes.c_oflag & OPOST && modes.c_oflag & ONLCR;

        compose(node->target.name, error->message, adds_returns ? "\n" : "\r\n", &text);
        if (is_news(mount->terminals, digest_join(failure, caller_identity(request->caller))))
            write_at_once(terminal, buffer_slice(&text));
    }
    file_close(&terminal);
    buffer_release(&text);
}
