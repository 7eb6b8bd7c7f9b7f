#include "dataset/part_readers.h"

#include <signal.h>

#include "base/assertion.h"
#include "base/clock.h"

#define LISTING_LIFETIME (60 * SECOND)
#define CHECK_INTERVAL SECOND

enum {
    MOST_READERS = 1024
};

/* The monitor guards these, and the engine's list of them. */
struct part_reader {
    struct list member;
    struct digest name;
    struct resolved_target kept;
    pid_t process;     /* 0 for a stamp */
    struct map opened; /* the parts' numbers */
    int64_t used;
};

uint32_t part_readers_stamp(const struct version *version) {
    return (uint32_t)digest_join_number(map_key_number(version->evaluation->id),
                                        (uint64_t)version->started)
        .low;
}

static struct digest name_of(struct target target, bool stamped, uint64_t stamp_or_process) {
    return digest_join_number(digest_join_number(target_key(target), stamped), stamp_or_process);
}

static struct digest name_for(struct part_request request) {
    bool stamped = content_stands_alone(request.part);

    return name_of(request.target, stamped,
                   stamped ? request.part.stamp : (uint64_t)request.process);
}

static struct part_reader *find(struct engine *engine, struct digest name) {
    list_each (link, &engine->part_readers) {
        struct part_reader *reader = CONTAINER_OF(link, struct part_reader, member);

        if (digest_equal(reader->name, name))
            return reader;
    }
    return NULL;
}

/* Accepts NULL. */
static void forget(struct engine *engine, struct part_reader *reader) {
    if (!reader)
        return;

    ASSERT(engine->part_reader_count > 0);
    engine->part_reader_count--;
    list_remove(&reader->member);
    map_release(&reader->opened, NULL);
    version_release(reader->kept.version);
    free(reader);
}

static bool has_gone(const struct part_reader *reader) {
    return reader->opened.count ? kill(reader->process, 0) != 0 && errno == ESRCH
                                : clock_now() - reader->used > LISTING_LIFETIME;
}

static void forget_gone(struct engine *engine) {
    for (struct list *link = engine->part_readers.next; link != &engine->part_readers;) {
        struct part_reader *reader = CONTAINER_OF(link, struct part_reader, member);

        link = link->next;
        if (engine_monitor(engine)->stopping || has_gone(reader))
            forget(engine, reader);
    }
}

static void watch(void *argument) {
    struct engine *engine = argument;
    struct monitor *monitor = engine_monitor(engine);
    struct error ignored;

    monitor_lock(monitor);
    while (engine->part_reader_count) {
        struct waiter waiter = {.deadline = clock_now() + CHECK_INTERVAL};

        while (monitor_wait(monitor, &waiter, &ignored))
            continue;
        forget_gone(engine);
    }
    engine->watches_part_readers = false;
    monitor_unlock(monitor);
}

static void touch(struct engine *engine, struct part_reader *reader) {
    reader->used = clock_now();
    list_remove(&reader->member);
    list_prepend(&engine->part_readers, &reader->member);
}

/* Replaces any of the same name. NULL if nothing could end it again. */
static struct part_reader *add(const struct resolved_target *resolved, struct digest name,
                               pid_t process) {
    struct engine *engine = resolved->version->engine;
    struct error ignored;

    ASSERT(resolved->step);
    if (!engine->watches_part_readers &&
        !monitor_start_thread(engine_monitor(engine), watch, engine, &ignored))
        return NULL;

    struct part_reader *reader = NEW(struct part_reader), *replaced = find(engine, name);
    if (!replaced && engine->part_reader_count == MOST_READERS)
        replaced = CONTAINER_OF(engine->part_readers.previous, struct part_reader, member);

    *reader = (struct part_reader){.name = name, .kept = *resolved, .process = process};
    resolved->version->references++;
    engine->watches_part_readers = true;
    engine->part_reader_count++;
    list_init(&reader->member);
    touch(engine, reader);
    forget(engine, replaced);
    return reader;
}

static void note_open(struct engine *engine, struct part_reader *reader, uint64_t part) {
    if (part < reader->kept.step->partitions)
        map_put(&reader->opened, map_key_number(part), reader);
    if (reader->opened.count == reader->kept.step->partitions)
        forget(engine, reader);
}

static void go_on(struct engine *engine, struct part_reader *reader, struct part_request request,
                  struct resolved_target *resolved) {
    *resolved = reader->kept;
    resolved->version->references++;
    touch(engine, reader);
    if (reader->process && !request.only_examines)
        note_open(engine, reader, request.part.number);
}

static bool has_only_listed(const struct part_reader *reader) {
    return reader->process && !reader->opened.count;
}

bool part_readers_continue(struct engine *engine, struct part_request request,
                           struct resolved_target *resolved) {
    monitor_lock(engine_monitor(engine));
    struct part_reader *reader = find(engine, name_for(request));
    bool continues = reader && !has_only_listed(reader) &&
                     !map_get(&reader->opened, map_key_number(request.part.number));

    if (continues)
        go_on(engine, reader, request, resolved);
    monitor_unlock(engine_monitor(engine));
    return continues;
}

void part_readers_begin(struct resolved_target *current, struct part_request request) {
    struct engine *engine = current->version->engine;
    struct version *version = current->version;
    bool stamped = content_stands_alone(request.part);

    if (stamped ? request.part.stamp != part_readers_stamp(version) : !request.process)
        return;

    monitor_lock(engine_monitor(engine));
    struct part_reader *reader = find(engine, name_for(request));

    /* Having listed some parts, it would take them for all. */
    if (!reader || !has_only_listed(reader) ||
        reader->kept.step->partitions == current->step->partitions)
        reader = request.only_examines && !stamped
                     ? NULL
                     : add(current, name_for(request), stamped ? 0 : request.process);
    if (reader) {
        go_on(engine, reader, request, current);
        version_release(version);
    }
    monitor_unlock(engine_monitor(engine));
}

void part_readers_list(const struct resolved_target *resolved, struct target target, bool stamped,
                       pid_t process) {
    struct engine *engine = resolved->version->engine;
    uint64_t who = stamped ? part_readers_stamp(resolved->version) : (uint64_t)process;

    monitor_lock(engine_monitor(engine));
    if (stamped || process)
        add(resolved, name_of(target, stamped, who), stamped ? 0 : process);
    monitor_unlock(engine_monitor(engine));
}
