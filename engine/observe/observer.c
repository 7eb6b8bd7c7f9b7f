#include "observe/observer.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/file.h"
#include "observe/clock_use.h"
#include "observe/dependencies.h"
#include "observe/filter.h"
#include "observe/tracer.h"

/* From Linux 6.6, the two sides can take turns on one core, which is several times as fast. */
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

enum {
    NAME_SIZE = 64
};

struct observer {
    atomic_int references; /* the owner's and the thread's */
    pid_t pid;
    int stop;
    atomic_bool has_killed;

    pthread_mutex_t lock; /* held while the client or the pid is used */
    struct observer_client client;
    bool stopped;

    /* The rest is the thread's. */
    int socket, listener;
    bool restricted;
    pid_t last_traced; /* spares a second try for each of its handlers */
    struct map paused; /* by thread id */
    struct dependencies dependencies;
    struct message message;
    struct filter_call call;
};

static void release(struct observer *observer) {
    if (--observer->references)
        return;
    file_close(&observer->stop);
    file_close(&observer->socket);
    file_close(&observer->listener);
    map_release(&observer->paused, NULL);
    dependencies_release(&observer->dependencies);
    message_release(&observer->message);
    filter_call_release(&observer->call);
    pthread_mutex_destroy(&observer->lock);
    free(observer);
}

static void notify(struct observer *observer, enum observer_notice notice, const char *text) {
    pthread_mutex_lock(&observer->lock);
    if (!observer->stopped && observer->client.notify)
        observer->client.notify(observer->client.context, notice, text);
    pthread_mutex_unlock(&observer->lock);
}

static void kill_process(struct observer *observer) {
    pthread_mutex_lock(&observer->lock);
    if (!observer->stopped) {
        kill(observer->pid, SIGKILL);
        killpg(observer->pid, SIGKILL);
    }
    pthread_mutex_unlock(&observer->lock);
}

static void record_access(struct observer *observer, const struct access *access) {
    struct buffer *news = &observer->dependencies.news;

    dependencies_add(&observer->dependencies, access);

    pthread_mutex_lock(&observer->lock);
    if (news->size && !observer->stopped && observer->client.watch)
        watchlist_apply(observer->client.watch, buffer_slice(news));
    pthread_mutex_unlock(&observer->lock);
    news->size = 0;
}

static void record_reason(struct observer *observer, enum access_kind kind, const char *subject,
                          const char *deed) {
    char *reason = string_format("%s %s", subject, deed);

    record_access(observer, &(struct access){.kind = kind, .text = reason});
    free(reason);
}

static bool gains_rights(const char *program) {
    const mode_t set_group = S_ISGID | S_IXGRP;
    struct stat status;

    return stat(program, &status) == 0 && S_ISREG(status.st_mode) &&
           ((status.st_mode & S_ISUID && status.st_uid != geteuid()) ||
            ((status.st_mode & set_group) == set_group && status.st_gid != getegid()) ||
            getxattr(program, "security.capability", NULL, 0) > 0);
}

static void record_program(struct observer *observer, const struct filter_call *call) {
    const char *program = call->access.text, *name = basename(program);

    /* A search of the PATH tries many that are not there. */
    if (!dependencies_may_examine(&observer->dependencies, program) || access(program, X_OK) != 0)
        return;

    observer->last_traced = 0;
    if (observer->restricted && gains_rights(program)) {
        notify(observer, OBSERVER_PRIVILEGED, program);
        observer->has_killed = true;
        kill_process(observer);
    }
    if (clock_use_in_text(name, buffer_slice(&call->arguments)) ||
        (!places_is_system_file(program) && clock_use_in_script(program, true)))
        record_reason(observer, ACCESS_UNTRACKED, name, "reads the clock");
    if (!filter_sees_program(program))
        record_reason(observer, ACCESS_UNTRACKED, name,
                      "is a 32-bit program, which is not observed");
    record_reason(observer, ACCESS_VARYING, "another program", "is run");
    if (call->inherits_environment)
        record_access(observer,
                      &(struct access){.kind = ACCESS_VARIABLE, .text = WHOLE_ENVIRONMENT});
}

static void record_unreadable(struct observer *observer, pid_t thread) {
    struct buffer name = {0};
    char path[NAME_SIZE];

    snprintf(path, sizeof path, "/proc/%d/comm", thread);
    if (file_load(path, NAME_SIZE, &name) && name.size) {
        name.size--;
        record_reason(observer, ACCESS_UNTRACKED, buffer_string(&name),
                      "does not let us see what it reads");
    }
    buffer_release(&name);
}

/* Whether a signal could interrupt the call even if nobody held it. */
static bool may_wait(const struct observer *observer, const struct seccomp_notif *notification) {
    return notification->data.nr == SYS_connect || observer->dependencies.opened_stream;
}

static void serve_call(struct observer *observer) {
    struct seccomp_notif notification = {0};
    struct filter_call *call = &observer->call;

    if (ioctl(observer->listener, SECCOMP_IOCTL_NOTIF_RECV, &notification) < 0)
        return; /* a signal has taken the caller away */

    pid_t thread = (pid_t)notification.pid;
    bool counts = !map_get(&observer->paused, map_key_number(notification.pid));
    enum filter_result result = counts ? filter_decode(&notification, call) : FILTER_NOTHING;

    observer->dependencies.opened_stream = false;
    if (result == FILTER_UNREADABLE)
        record_unreadable(observer, thread);
    if (result == FILTER_HANDLER && thread != observer->last_traced)
        tracer_restart_calls(observer->last_traced = thread);
    if (result == FILTER_ACCESS) {
        record_access(observer, &call->access);
        if (call->access.kind == ACCESS_EXECUTE)
            record_program(observer, call);
    }

    tracer_set_may_wait(thread, notification.data.nr, may_wait(observer, &notification));

    struct seccomp_notif_resp response = {.id = notification.id,
                                          .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    if (!observer->has_killed)
        ioctl(observer->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

static void notify_refusal(struct observer *observer, const char *call, int code) {
    char *reason = string_format("%s() is refused here (%s)", call, strerror(code));

    notify(observer, OBSERVER_UNFILTERED, reason);
    free(reason);
}

static void on_filtered(struct observer *observer, uint64_t flags) {
    struct message *message = &observer->message;

    if (!message->fd_count || observer->listener >= 0) {
        notify_refusal(observer, "seccomp", (int)flags);
        return;
    }
    observer->listener = message->fds[--message->fd_count];
    observer->restricted = flags;
    ioctl(observer->listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
}

/* A set-uid program that is traced gets no rights, and only the filter would tell us of one. */
static void on_child(struct observer *observer, pid_t thread) {
    struct message *message = &observer->message;
    bool is_harmless =
        observer->listener >= 0 || geteuid() == 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;

    if (message->fd_count && is_harmless)
        tracer_follow_child(thread, message->fds[--message->fd_count]);
}

static void on_report(struct observer *observer, const struct access *access) {
    struct digest thread = map_key_number((uint64_t)access->thread);

    if (access->kind == ACCESS_PAUSE)
        map_put(&observer->paused, thread, observer);
    else if (access->kind == ACCESS_RESUME)
        map_remove(&observer->paused, thread);
    else if (access->kind == ACCESS_FILTERED)
        on_filtered(observer, access->flags);
    else if (access->kind == ACCESS_CHILD)
        on_child(observer, access->thread);
    else
        record_access(observer, access);
}

static bool serve_message(struct observer *observer, struct error *error) {
    struct message *message = &observer->message;

    if (!channel_receive(observer->socket, message, error))
        return false;

    struct wire in = message_fields(message);
    struct access access = {.kind = (enum access_kind)message->type};
    for (access.thread = (pid_t)wire_number(&in); wire_has_more(&in);) {
        access.flags = wire_number(&in);
        access.text = wire_text(&in);
        on_report(observer, &access);
        free((char *)access.text);
    }

    message_close_fds(message);
    message_start(message, 0);
    return access.kind >= ACCESS_PAUSE || channel_send(observer->socket, message, error);
}

static void *serve(void *argument) {
    enum {
        STOP,
        LISTENER,
        SOCKET
    };
    struct observer *observer = argument;
    struct error error;

    for (;;) {
        /* Polled in this order, whatever a thread said before a call is seen with the call. */
        struct pollfd events[] = {{observer->stop, POLLIN, 0},
                                  {observer->listener, POLLIN, 0},
                                  {observer->socket, POLLIN, 0}};

        if (TEMP_FAILURE_RETRY(poll(events, COUNT_OF(events), -1)) < 0 || events[STOP].revents)
            break;
        if (events[SOCKET].revents) {
            if (serve_message(observer, &error))
                continue;
            file_close(&observer->socket);
            if (error.code != EPIPE)
                kill_process(observer); /* what it reads from now on might go unseen */
        } else if (events[LISTENER].revents & POLLIN) {
            serve_call(observer);
        } else if (events[LISTENER].revents & POLLHUP) {
            file_close(&observer->listener);
        }
    }
    release(observer);
    return NULL;
}

static bool start_thread(struct observer *observer, struct error *error) {
    pthread_t thread;

    observer->references++;
    errno = pthread_create(&thread, NULL, serve, observer);
    if (errno) {
        observer->references--;
        return error_system(error, "cannot start a thread");
    }
    pthread_detach(thread);
    return true;
}

static bool greet(struct observer *observer, struct error *error) {
    bool filters = observer->client.may_filter;

    if (filters && !filter_can_read(observer->pid)) {
        notify_refusal(observer, "process_vm_readv", errno);
        filters = false;
    }
    wire_put_number(message_start(&observer->message, 0), filters);
    return channel_send(observer->socket, &observer->message, error);
}

struct observer *observer_new(pid_t pid, struct observer_client client, int *theirs,
                              struct error *error) {
    struct observer *observer = NEW(struct observer);
    int ends[2] = {-1, -1};

    observer->references = 1;
    observer->pid = pid;
    observer->client = client;
    observer->listener = -1;
    observer->stop = eventfd(0, EFD_CLOEXEC);
    pthread_mutex_init(&observer->lock, NULL);
    dependencies_init(&observer->dependencies, pid);
    if (client.ignored)
        places_set(&observer->dependencies.places, client.ignored, PLACE_IGNORED);

    bool started =
        (observer->stop >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) ||
        error_system(error, "cannot observe a Python process");
    observer->socket = ends[0];
    *theirs = ends[1];
    if (started && greet(observer, error) && start_thread(observer, error))
        return observer;

    file_close(theirs);
    release(observer);
    return NULL;
}

void observer_free(struct observer *observer) {
    if (!observer)
        return;
    pthread_mutex_lock(&observer->lock);
    observer->stopped = true;
    pthread_mutex_unlock(&observer->lock);
    eventfd_write(observer->stop, 1);
    release(observer);
}

bool observer_change_client(struct observer *observer, struct observer_client client) {
    pthread_mutex_lock(&observer->lock);
    bool can_change = client.may_filter == observer->client.may_filter &&
                      !watchlist_count(observer->dependencies.watch);
    if (can_change)
        observer->client = client;
    pthread_mutex_unlock(&observer->lock);
    return can_change;
}

void observer_encode(struct observer *observer, struct buffer *out) {
    watchlist_encode(observer->dependencies.watch, out);
}

void observer_list_untracked(struct observer *observer, struct untracked_list *entries) {
    watchlist_list_untracked(observer->dependencies.watch, entries);
}

bool observer_saw_written(struct observer *observer, const char *path) {
    return dependencies_is_own(&observer->dependencies, path);
}

bool observer_has_killed(const struct observer *observer) {
    return observer->has_killed;
}
