#include "progress_bar.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "base/clock.h"

#define BAR_DELAY (300 * MILLISECOND)
#define BAR_INTERVAL (100 * MILLISECOND)
#define ERASE_LINE "\033[K"

enum {
    BAR_WIDTH = 30
};

struct progress_bar {
    struct engine *engine;
    void (*tick)(void *context);
    void *context;
    bool has_terminal, has_thread;
    pthread_t thread;
    sem_t stop;

    pthread_mutex_t lock; /* guards the terminal, and the rest */
    bool is_drawn, may_draw;
};

static void draw(const struct progress *progress) {
    char cells[BAR_WIDTH + 1] = {0};

    memset(cells, ' ', BAR_WIDTH);
    memset(cells, '=', BAR_WIDTH * progress->done / progress->total);

    /* The cursor goes back to the start, so that whatever a program prints overwrites the bar. */
    fprintf(stderr, ERASE_LINE "[%s] %" PRIu64 "/%" PRIu64 " %s\r", cells, progress->done,
            progress->total, progress->stage);
}

void progress_bar_hold(struct progress_bar *bar) {
    pthread_mutex_lock(&bar->lock);
    if (bar->is_drawn)
        fputs(ERASE_LINE, stderr);
    bar->is_drawn = false;
}

void progress_bar_release(struct progress_bar *bar, bool may_return) {
    bar->may_draw = bar->has_terminal && may_return;
    pthread_mutex_unlock(&bar->lock);
}

static void *keep_drawing(void *argument) {
    struct progress_bar *bar = argument;

    for (;;) {
        struct timespec until = clock_timespec(clock_now() + BAR_INTERVAL);
        struct progress progress;

        if (sem_clockwait(&bar->stop, CLOCK_MONOTONIC, &until) == 0)
            return NULL;

        progress_bar_hold(bar);
        if (bar->tick)
            bar->tick(bar->context);
        bar->is_drawn = bar->may_draw && engine_progress(bar->engine, &progress) &&
                        progress.elapsed > BAR_DELAY;
        if (bar->is_drawn)
            draw(&progress);
        pthread_mutex_unlock(&bar->lock);
    }
}

struct progress_bar *progress_bar_start(struct engine *engine, void (*tick)(void *context),
                                        void *context) {
    struct progress_bar *bar = NEW(struct progress_bar);

    *bar = (struct progress_bar){engine, tick, context, .has_terminal = isatty(STDERR_FILENO)};
    bar->may_draw = bar->has_terminal;
    sem_init(&bar->stop, 0, 0);
    pthread_mutex_init(&bar->lock, NULL);
    if (bar->has_terminal || tick)
        bar->has_thread = pthread_create(&bar->thread, NULL, keep_drawing, bar) == 0;
    return bar;
}

void progress_bar_stop(struct progress_bar *bar) {
    sem_post(&bar->stop);
    if (bar->has_thread)
        pthread_join(bar->thread, NULL);
    progress_bar_hold(bar);
    progress_bar_release(bar, false);

    pthread_mutex_destroy(&bar->lock);
    sem_destroy(&bar->stop);
    free(bar);
}
