#include "standard_input.h"

#include <unistd.h>

#include "base/file.h"
#include "temporary.h"

enum {
    PIECE_BYTES = 64 << 10
};

/* A thread that is cancelled is so while it waits for input. */
static ssize_t read_piece(char *piece) {
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, piece, PIECE_BYTES));
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    return size;
}

static void copy_all(struct standard_input *input) {
    static char piece[PIECE_BYTES];
    bool written = true;
    char last = '\n';
    ssize_t size;

    while (written && (size = read_piece(piece)) > 0) {
        written = file_write(input->copy, (struct slice){piece, (size_t)size});
        last = piece[size - 1];
    }

    /* A follower holds back a line that has no end. */
    if (written && size == 0 && input->follower && last != '\n')
        written = file_write(input->copy, slice_of("\n"));
    if (size < 0)
        error_format_system(&input->failure, "cannot read standard input");
    else if (!written)
        error_format_system(&input->failure, "cannot keep standard input in %s (see $TMPDIR)",
                            temporary_folder());
    input->has_ended = true;
}

static void *copy_for_follower(void *argument) {
    struct standard_input *input = argument;

    copy_all(input);
    engine_interrupt(input->engine, input->follower);
    return NULL;
}

static void begin(struct standard_input *input) {
    const char *path;

    input->copy = temporary_create("-", &path, &input->failure);
    if (input->copy >= 0 && !input->follower) {
        copy_all(input);
    } else if (input->copy >= 0) {
        errno = pthread_create(&input->thread, NULL, copy_for_follower, input);
        input->has_thread = !errno;
        if (errno)
            error_format_system(&input->failure, "cannot read standard input");
    }
    if (!input->has_thread)
        input->has_ended = true;
}

static const char *save(struct piped_input *piped, struct error *error) {
    struct standard_input *input = CONTAINER_OF(piped, struct standard_input, piped);

    pthread_mutex_lock(&input->lock);
    if (!atomic_exchange(&piped->was_read, true))
        begin(input);
    pthread_mutex_unlock(&input->lock);

    if (!input->has_ended || !input->failure.code)
        return temporary_folder();
    *error = input->failure;
    return NULL;
}

void standard_input_init(struct standard_input *input) {
    *input = (struct standard_input){{save}, .lock = PTHREAD_MUTEX_INITIALIZER, .copy = -1};
}

void standard_input_stop(struct standard_input *input) {
    pthread_mutex_lock(&input->lock);
    if (input->has_thread) {
        pthread_cancel(input->thread);
        pthread_join(input->thread, NULL);
    }
    input->piped.was_read = true; /* so that nothing begins now */
    file_close(&input->copy);
    pthread_mutex_unlock(&input->lock);
}
