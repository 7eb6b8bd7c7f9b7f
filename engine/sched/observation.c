#include "sched/observation.h"

#include <stdlib.h>

#define NOT_SEEN                                                                                   \
    ", so only the files that Python code opens or lists are tracked: not status calls, nor what " \
    "C libraries and other programs read"
#define USE_EXPIRE                                                                                 \
    ", which is not tracked: the result stands until an input changes, unless the "                \
    "script calls sc.expire(seconds)"

/* The notice's text goes between the two. */
static const struct {
    const char *before, *after;
} sentences[OBSERVER_NOTICES] = {
    [OBSERVER_UNFILTERED] = {"", NOT_SEEN},
    [OBSERVER_UNREADABLE] = {"what ", " reads is not tracked, since it does not let us look"},
    [OBSERVER_PRIVILEGED] =
        {"", " gains rights as it starts, and cannot while it is observed" NOT_SEEN},
    [OBSERVER_CLOCK] = {"", " reads the clock" USE_EXPIRE},
    [OBSERVER_NETWORK] = {"the script", " opens a socket" USE_EXPIRE},
};

struct observation *observation_new(void) {
    struct observation *observation = NEW(struct observation);

    observation->references = 1;
    observation->readings = watchlist_new();
    pthread_mutex_init(&observation->lock, NULL);
    return observation;
}

struct observation *observation_retain(struct observation *observation) {
    observation->references++;
    return observation;
}

void observation_release(struct observation *observation) {
    if (!observation || --observation->references)
        return;
    for (size_t i = 0; i < OBSERVER_NOTICES; i++)
        free(observation->notices[i]);
    watchlist_free(observation->readings);
    pthread_mutex_destroy(&observation->lock);
    free(observation);
}

static void notify(void *context, enum observer_notice notice, const char *text) {
    struct observation *observation = context;

    pthread_mutex_lock(&observation->lock);
    if (!observation->notices[notice])
        observation->notices[notice] = string_copy(text);
    pthread_mutex_unlock(&observation->lock);
}

struct observer_client observation_client(struct observation *observation,
                                          struct watchlist *watch) {
    pthread_mutex_lock(&observation->lock);
    bool may_filter = !observation->notices[OBSERVER_PRIVILEGED];
    pthread_mutex_unlock(&observation->lock);

    return (struct observer_client){
        .watch = watch, .may_filter = may_filter, .notify = notify, .context = observation};
}

void observation_describe(struct observation *observation, bool expires, struct buffer *out) {
    pthread_mutex_lock(&observation->lock);
    for (size_t i = 0; i < (expires ? OBSERVER_CLOCK : OBSERVER_NOTICES); i++) {
        if (!observation->notices[i])
            continue;
        buffer_format(out, "rddfs: %s", sentences[i].before);
        buffer_append_escaped(out, slice_of(observation->notices[i]));
        buffer_format(out, "%s\n", sentences[i].after);
    }
    pthread_mutex_unlock(&observation->lock);
}
