/*
 * sched/untracked.h has the rule. This tells it the script's lifetime.
 *
 * A script may call sc.expire() after an action, which has by then been given results that are too
 * old. So an evaluation starts by expecting what the last one asked for, and starts over if that
 * turns out to be too lax.
 */
#include "dataset/expiry.h"

#include "sched/untracked.h"

#define LONGEST_LIFETIME (SECOND * 3600 * 24 * 365 * 100)

static struct observation *observation_of(const struct session *session) {
    return session->version->evaluation->observation;
}

void expiry_begin(struct session *session) {
    struct version *version = session->version;

    monitor_lock(engine_monitor(version->engine));
    observation_of(session)->lifetime = version->lifetime;
    monitor_unlock(engine_monitor(version->engine));
}

/* Either is 0 for a script that does not call it, whose random numbers last for ever. */
static bool is_laxer(int64_t lifetime, int64_t other) {
    if (!other)
        return lifetime > DEFAULT_LIFETIME;
    return lifetime ? lifetime > other : other != ENDLESS_LIFETIME;
}

/* False if the script has to start again. Once is enough, even if it asks for less each time. */
static bool apply(struct session *session) {
    struct version *version = session->version;

    session->must_restart = session->has_acted && !session->is_restart &&
                            is_laxer(observation_of(session)->lifetime, session->lifetime);
    observation_of(session)->lifetime = session->lifetime;
    if (session->must_restart)
        process_hang_up(session->driver);

    monitor_lock(engine_monitor(version->engine));
    version->lifetime = session->lifetime;
    monitor_unlock(engine_monitor(version->engine));
    return !session->must_restart;
}

bool expiry_end(struct session *session, struct error *error) {
    if (!apply(session))
        return error_set(error, EINTR, "interrupted");
    untracked_date_script(session->version->evaluation, session->driver);
    return true;
}

bool expiry_set(struct request *request, struct error *error) {
    struct session *session = request->session;
    int64_t lifetime = wire_has_more(&request->in)
                           ? (int64_t)wire_below(&request->in, LONGEST_LIFETIME) + 1
                           : ENDLESS_LIFETIME;

    if (request->in.failed)
        return request_fail_malformed(error);
    if (session->version->evaluation->on_terminal ||
        (session->lifetime && session->lifetime <= lifetime))
        return true;

    /* After a restart, it is known that a later call asks for less. */
    session->lifetime = lifetime;
    if (!session->is_restart || !is_laxer(lifetime, observation_of(session)->lifetime) ||
        !observation_of(session)->lifetime)
        apply(session);
    return true;
}
