#include "dataset/change_wait.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/file.h"

/* Only the monitor's sleepers can be interrupted, so another thread listens to the notifier. */
struct listener {
    struct notifier *notifier;
    struct monitor *monitor;
    int stop;
    int64_t patience;
    bool has_hint; /* under the monitor */
};

static void *listen_for_hint(void *argument) {
    struct listener *listener = argument;

    notifier_wait(listener->notifier, listener->stop, listener->patience);
    monitor_lock(listener->monitor);
    listener->has_hint = true;
    monitor_wake(listener->monitor);
    monitor_unlock(listener->monitor);
    return NULL;
}

static int64_t time_left(struct version *version) {
    int64_t expires = version_expiry(version);

    return expires ? MAX(expires - clock_wall(), 0) + MILLISECOND : INT64_MAX;
}

static bool await_hint(struct version *version, struct notifier *notifier, struct waiter *waiter,
                       struct error *error) {
    struct monitor *monitor = engine_monitor(version->engine);
    struct listener listener = {notifier, monitor, eventfd(0, EFD_CLOEXEC), time_left(version),
                                false};
    pthread_t thread;

    if (listener.stop < 0 || (errno = pthread_create(&thread, NULL, listen_for_hint, &listener))) {
        error_format_system(error, "cannot wait for changes");
        file_close(&listener.stop);
        return false;
    }

    monitor_lock(monitor);
    while (!listener.has_hint && monitor_wait(monitor, waiter, error))
        continue;
    bool has_hint = listener.has_hint;
    monitor_unlock(monitor);

    eventfd_write(listener.stop, 1);
    pthread_join(thread, NULL);
    file_close(&listener.stop);
    return has_hint;
}

bool change_wait(struct version *version, struct notifier *notifier, struct waiter *waiter,
                 struct error *error) {
    bool current = true, going = true;

    while (current && going) {
        notifier_watch(notifier, version->evaluation->watch);
        notifier_watch(notifier, version->evaluation->readings);
        current = catalog_is_current(version);
        if (current)
            going = await_hint(version, notifier, waiter, error);
        notifier_clear(notifier);
    }
    return going;
}
