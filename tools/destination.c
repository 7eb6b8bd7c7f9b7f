#include "destination.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "temporary.h"

/* How long rows wait for others to be aligned with. */
#define GATHERING_TIME (300 * MILLISECOND)

static bool fail_writing(struct destination *destination, struct error *error) {
    if (errno == EPIPE)
        destination->was_left = true;
    return error_system(error, "cannot write %s", destination->name);
}

static mode_t mode_of_new_file(void) {
    mode_t mask = umask(0);

    umask(mask);
    return DEFFILEMODE & ~mask;
}

/* A link is followed, and a device or a FIFO is just written to. */
static bool open_file(struct destination *destination, const char *path, struct error *error) {
    struct stat old;
    bool exists = stat(path, &old) == 0;

    if (exists && !S_ISREG(old.st_mode)) {
        destination->fd = open(path, O_WRONLY | O_CLOEXEC);
        return destination->fd >= 0 || fail_writing(destination, error);
    }

    destination->final = realpath(path, NULL) ?: string_copy(path);
    destination->fd = temporary_create_beside(destination->final, &destination->unfinished, error);
    if (destination->fd >= 0)
        fchmod(destination->fd, exists ? old.st_mode & ACCESSPERMS : mode_of_new_file());
    return destination->fd >= 0;
}

bool destination_open(struct destination *destination, const char *path, struct error *error) {
    struct stat status;

    *destination = (struct destination){.fd = STDOUT_FILENO, .name = path ?: "standard output"};
    if (path && !open_file(destination, path, error))
        return false;
    destination->is_terminal = isatty(destination->fd);
    if (destination->is_terminal)
        aligned_table_prepare();
    if (fstat(destination->fd, &status) == 0) {
        destination->is_file = S_ISREG(status.st_mode);
        destination->is_pipe = S_ISFIFO(status.st_mode);
    }
    return true;
}

void destination_release(struct destination *destination) {
    file_close(&destination->fd);
    free(destination->final);
    aligned_table_release(&destination->table);
}

static bool write_table(struct destination *destination) {
    bool written = file_write(destination->fd, buffer_slice(&destination->table.out));

    destination->table.out.size = 0;
    if (!destination->table.rows.count)
        destination->gathering_since = 0;
    else if (!destination->gathering_since)
        destination->gathering_since = clock_now();
    return written;
}

/* A failure shows at the next write. */
static void show_waiting_rows(void *context) {
    struct destination *destination = context;

    if (destination->gathering_since &&
        clock_now() - destination->gathering_since > GATHERING_TIME) {
        aligned_table_flush(&destination->table);
        write_table(destination);
    }
}

static void check_reader(void *context) {
    struct destination *destination = context;

    if (poll(&(struct pollfd){destination->fd, 0, 0}, 1, 0) > 0) {
        destination->was_left = true;
        engine_interrupt(destination->engine, destination->waiter);
    }
}

void destination_begin(struct destination *destination, struct engine *engine,
                       struct waiter *waiter, bool is_table) {
    destination->engine = engine;
    destination->waiter = waiter;
    destination->is_table = is_table;
    destination->bar = progress_bar_start(engine,
                                          is_table               ? show_waiting_rows
                                          : destination->is_pipe ? check_reader
                                                                 : NULL,
                                          destination);
}

/* Once a pipe has had bytes, the terminal is its reader's. */
bool destination_write(struct destination *destination, struct slice bytes, struct error *error) {
    if (!bytes.size)
        return true;
    if (destination->is_file)
        return file_write(destination->fd, bytes) || fail_writing(destination, error);

    progress_bar_hold(destination->bar);
    if (destination->is_table)
        aligned_table_add(&destination->table, bytes);
    bool written =
        (destination->is_table ? write_table(destination) : file_write(destination->fd, bytes)) ||
        fail_writing(destination, error);
    progress_bar_release(destination->bar,
                         destination->is_table ||
                             (destination->is_terminal && bytes.data[bytes.size - 1] == '\n'));
    return written;
}

bool destination_end(struct destination *destination, struct error *error) {
    progress_bar_stop(destination->bar);
    aligned_table_finish(&destination->table);
    return write_table(destination) || fail_writing(destination, error);
}

bool destination_commit(struct destination *destination, struct error *error) {
    return !destination->final ||
           (fsync(destination->fd) == 0 &&
            rename(destination->unfinished, destination->final) == 0) ||
           fail_writing(destination, error);
}
