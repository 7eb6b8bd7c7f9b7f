#include "sched/superseded.h"

#include "base/clock.h"

enum {
    MOST_KEYS = 32 /* of one role at one size: those of a loop's rounds, say, or of edits */
};

/* A note holds this, then the keys of the latest size, then those of the size before. */
struct role {
    uint64_t input_size;
    int64_t since; /* when the first job began that saw that size, by clock_now() */
    uint64_t latest, older;
};

/* Functions play no part, since they may hold what an action has made of the input. */
static struct digest role_of(struct part part, const char *kind, const char *script) {
    struct digest name = digest_join_text(map_key_text(kind), script);

    for (;; part = part_input(part, 0)) {
        const struct step *step = part.step;

        name = digest_join_number(digest_join_number(name, step->kind), step->option);
        name = digest_join_text(name, step->place ?: "");
        if (step->kind == STEP_FILES && part.partition != PART_ALL)
            return digest_join(name, source_place_in_file(step->source, part.partition));
        if (part.partition == PART_ALL || step->kind == STEP_GATHER || !part_input_count(part))
            return digest_join_number(name, part.partition);
    }
}

static uint64_t input_size_of(struct evaluation *evaluation) {
    struct sources sources = {0};
    uint64_t size = 0;

    evaluation_list_sources(evaluation, &sources);
    vector_each (source, &sources.all)
        size += source_size(*source);
    vector_release(&sources.all);
    return size;
}

static void take_role(const struct task *task, struct digest name, struct digest key) {
    struct cache *cache = task->job->scheduler->results.cache;
    uint64_t input_size = input_size_of(task->job->evaluation);
    struct digest keys[2 * MOST_KEYS];
    struct role role = {0};
    struct buffer note = {0};

    if (!input_size)
        return;
    if (cache_get_note(cache, name, false, &note)) {
        memcpy(&role, note.data, sizeof role);
        memcpy(keys, note.data + sizeof role, note.size - sizeof role);
    }

    if (input_size != role.input_size) {
        for (size_t i = 0; input_size > role.input_size && i < role.older; i++)
            if (!digest_equal(keys[role.latest + i], key))
                cache_drop_unused(cache, keys[role.latest + i], clock_now() - role.since);
        role = (struct role){input_size, task->job->started, 0, role.latest};
    }

    bool has_room = role.latest < MOST_KEYS;
    size_t count = role.latest + role.older;

    role.latest += has_room;
    note.size = 0;
    buffer_append(&note, &role, sizeof role);
    buffer_append(&note, &key, has_room ? sizeof key : 0);
    buffer_append(&note, keys, count * sizeof *keys);
    cache_put_note(cache, name, buffer_slice(&note), false);
    buffer_release(&note);
}

void superseded_by(const struct task *task, struct digest key) {
    take_role(task, role_of(task->part, "role", task->job->evaluation->name), key);
}

void superseded_by_store(const struct task *task, struct part part, struct digest key) {
    take_role(task, role_of(part, "stored", part.step->script), key);
}
