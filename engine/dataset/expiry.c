/*
 * The age is that of a generation, which must be in the keys of all the script's steps. A script
 * may call sc.expire() after an action, though. So an evaluation starts by expecting what the last
 * one asked for, and starts over if that turns out to be too lax.
 */
#include "dataset/expiry.h"

#include "base/clock.h"

#define LONGEST_LIFETIME (SECOND * 3600 * 24 * 365 * 100)

static void choose_generation(struct session *session, int64_t lifetime) {
    session->timed =
        generation_within(session->version->engine, session->version->target, lifetime);
    session->timed_lifetime = lifetime;
}

void expiry_begin(struct session *session) {
    struct version *version = session->version;

    monitor_lock(engine_monitor(version->engine));
    int64_t expected = version->lifetime;
    monitor_unlock(engine_monitor(version->engine));

    if (expected)
        choose_generation(session, expected);
}

void expiry_end(struct session *session) {
    monitor_lock(engine_monitor(session->version->engine));
    session->version->lifetime = session->lifetime;
    monitor_unlock(engine_monitor(session->version->engine));
}

bool expiry_set(struct request *request, struct error *error) {
    struct session *session = request->session;
    struct version *version = session->version;
    int64_t lifetime = (int64_t)wire_below(&request->in, LONGEST_LIFETIME) + 1;

    if (request->in.failed)
        return request_fail_malformed(error);
    if (version->evaluation->on_terminal || (session->lifetime && session->lifetime <= lifetime))
        return true;

    bool is_too_lax = !session->timed.born || lifetime < session->timed_lifetime;
    session->lifetime = lifetime;
    session->must_restart = is_too_lax && session->has_steps;
    if (session->must_restart)
        process_hang_up(session->driver);
    else if (is_too_lax)
        choose_generation(session, lifetime);

    monitor_lock(engine_monitor(version->engine));
    version->lifetime = lifetime;
    if (!session->must_restart)
        version_expire_by(version, session->timed.born + lifetime);
    monitor_unlock(engine_monitor(version->engine));
    return true;
}
