#include "dataset/relations.h"

#include <dirent.h>
#include <limits.h>

#include "base/clock.h"
#include "dataset/opened_files.h"
#include "dataset/target.h"

/* children/ runs every script, and fails if one takes longer than this to show what it builds on.
 */
#define CHILD_PATIENCE (15 * SECOND)

struct listing {
    struct links *links;
    struct version *version;
    struct map step_numbers; /* in the version's lineage */
    struct map targets;      /* already listed */
    struct map names;        /* how often each has been asked for */
};

static struct listing listing_start(struct version *version, struct links *links) {
    struct listing listing = {.links = links, .version = version};
    struct steps lineage = {0};

    version_lineage(version, &lineage);
    for (size_t i = 0; i < lineage.all.count; i++)
        map_put_number(&listing.step_numbers, map_key_address(lineage.all.items[i]), i + 1);
    vector_release(&lineage.all);
    return listing;
}

static void listing_release(struct listing *listing) {
    map_release(&listing->step_numbers, NULL);
    map_release(&listing->targets, NULL);
    map_release(&listing->names, NULL);
}

/* For free(): a script target's name, with spaces before its arguments. */
static char *entry_name(const char *name) {
    char *entry = string_format("%.*s", NAME_MAX, name);

    for (char *slash = entry; (slash = strchr(slash, '/'));)
        *slash = ' ';
    return entry;
}

/* A name that is taken gets ~2, ~3 ... */
static char *unique_name(struct listing *listing, const char *wanted) {
    enum {
        ROOM_FOR_SUFFIX = 24
    };
    size_t uses = map_get_number(&listing->names, map_key_text(wanted));
    char *name = string_copy(wanted);

    while (map_get(&listing->names, map_key_text(name))) {
        free(name);
        name = string_format("%.*s~%zu", NAME_MAX - ROOM_FOR_SUFFIX, wanted, (size_t)++uses);
    }
    map_put_number(&listing->names, map_key_text(wanted), MAX(uses, 1));
    if (uses)
        map_put_number(&listing->names, map_key_text(name), 1);
    return name;
}

static void add_link(struct listing *listing, const char *name, struct target target) {
    if (map_get(&listing->targets, target_key(target)))
        return;
    map_put(&listing->targets, target_key(target), listing);

    target.name = string_copy(target.name);

    char *entry = entry_name(name);
    vector_push(&listing->links->all, (struct link){unique_name(listing, entry), target});
    free(entry);
}

/* A dataset's last step has the dataset's folder. */
static struct target target_of(const struct listing *listing, const struct step *step) {
    size_t number = map_get_number(&listing->step_numbers, map_key_address(step));

    if (!step->is_result)
        return (struct target){TARGET_STEP, version_step_id(listing->version, number)};
    if (step->script)
        return (struct target){TARGET_SCRIPT, string_copy(step->script)};
    return (struct target){TARGET_INPUT, string_copy(listing->version->target.name)};
}

int links_number_width(size_t count) {
    return snprintf(NULL, 0, "%zu", count);
}

static void list_lineage(struct listing *listing, const struct resolved_target *resolved) {
    struct steps order = {0};
    size_t count = 0, number = 0;

    resolved_target_walk(resolved, NULL, NULL, &order);
    vector_each (step, &order.all)
        count += step_is_written(*step);

    vector_each (step, &order.all) {
        if (!step_is_written(*step))
            continue;

        char *name = string_format("%0*zu-%.*s", links_number_width(count), ++number, NAME_MAX / 2,
                                   (*step)->operator_name);
        vector_push(&listing->links->all, (struct link){name, target_of(listing, *step)});
    }
    vector_release(&order.all);
}

/* A file outside SOURCE has no folder in in/, so the step that reads it stands in. */
static void list_files(struct listing *listing, const struct step *step,
                       const struct steps *order) {
    const char *folder = listing->version->engine->options->source;
    size_t length = strcmp(folder, "/") ? strlen(folder) : 0;

    for (size_t file = 0; file < source_file_count(step->source); file++) {
        const char *path = source_file_path(step->source, file);
        const char *name = strrchr(path, '/') + 1;

        if (!strncmp(path, folder, length) && path[length] == '/') {
            add_link(listing, name, (struct target){TARGET_INPUT, path + length + 1});
            continue;
        }

        const struct step *reader = step;
        vector_each (later, &order->all)
            if (!step_is_written(reader) && (*later)->parents.count &&
                (*later)->parents.items[0] == reader)
                reader = *later;

        struct target target = target_of(listing, reader);
        add_link(listing, name, target);
        free((char *)target.name);
    }
}

/* A step of no script is the render of a dataset that a shell script reads. */
static bool is_from_elsewhere(const struct step *step, const void *script) {
    return step->script && step->script != script;
}

static void list_opened_files(struct listing *listing, const struct resolved_target *resolved) {
    struct paths files = {0};

    opened_files_list(resolved, &files);
    vector_each (file, &files.all) {
        add_link(listing, basename(*file), (struct target){TARGET_INPUT, *file});
        free(*file);
    }
    vector_release(&files.all);
}

/* For an outline that has ended inside sc.rdd(), whose steps may lie further upstream. */
static bool list_imports(struct listing *listing) {
    struct version *version = listing->version;

    monitor_lock(engine_monitor(version->engine));
    const char *last = version->state == VERSION_ABANDONED ? version->outlined_by : NULL;
    if (last) {
        vector_each (step, &version->imports.all)
            add_link(listing, (*step)->script, (struct target){TARGET_SCRIPT, (*step)->script});
        add_link(listing, last, (struct target){TARGET_SCRIPT, last});
    }
    monitor_unlock(engine_monitor(version->engine));
    return last;
}

static void list_parents(struct listing *listing, const struct resolved_target *resolved) {
    const char *script = resolved->is_dataset || !resolved->step
                             ? version_script_name(resolved->version)
                             : resolved->step->script;
    struct steps order = {0};

    if (!script || (resolved->is_dataset && list_imports(listing)))
        return;
    resolved_target_walk(resolved, is_from_elsewhere, script, &order);
    vector_each (each, &order.all) {
        const struct step *step = *each;

        if (is_from_elsewhere(step, script))
            add_link(listing, step->script, (struct target){TARGET_SCRIPT, step->script});
        else if (step->source)
            list_files(listing, step, &order);
    }
    if (resolved->is_dataset &&
        (resolved->version->language == LANGUAGE_SQL ||
         (resolved->version->language == LANGUAGE_SHELL && !listing->links->all.count)))
        list_opened_files(listing, resolved);
    vector_release(&order.all);
}

static void list_resolved(const struct resolved_target *resolved, enum relation relation,
                          struct links *links) {
    struct listing listing = listing_start(resolved->version, links);

    if (relation == RELATION_LINEAGE)
        list_lineage(&listing, resolved);
    else
        list_parents(&listing, resolved);
    listing_release(&listing);
}

static bool list_upstream(struct engine *engine, struct target target, enum relation relation,
                          struct links *links, struct version_demand demand, struct error *error) {
    struct resolved_target resolved;

    if (!resolved_target_open(&resolved, engine, target, demand, error))
        return false;
    list_resolved(&resolved, relation, links);
    resolved_target_close(&resolved);
    return true;
}

static bool has_shown_its_parents(struct version *version) {
    monitor_lock(engine_monitor(version->engine));
    bool shown = version->outlined || version->state == VERSION_FAILED;
    monitor_unlock(engine_monitor(version->engine));
    return shown;
}

static void add_child(struct links *links, const char *name) {
    vector_push(&links->all, (struct link){entry_name(name), {TARGET_SCRIPT, string_copy(name)}});
}

/* Whether it is the other, or that with further arguments. */
static bool is_or_has_arguments(struct target target, struct target other) {
    size_t length = strlen(other.name);

    return target.kind == other.kind && !strncmp(target.name, other.name, length) &&
           (!target.name[length] || (target.kind == TARGET_SCRIPT && target.name[length] == '/'));
}

static bool add_if_child(struct engine *engine, struct target parent, struct target candidate,
                         struct links *links, struct waiter *waiter, struct error *error) {
    struct version_demand demand = {DEPTH_OUTLINE, waiter, .patience = CHILD_PATIENCE};
    struct resolved_target resolved;
    struct links parents = {0};
    bool is_child = false;

    if (!resolved_target_open(&resolved, engine, candidate, demand, error))
        return false;

    bool complete = has_shown_its_parents(resolved.version);
    list_resolved(&resolved, RELATION_PARENTS, &parents);
    vector_each (link, &parents.all)
        is_child |= is_or_has_arguments(link->target, parent);
    if (is_child)
        add_child(links, candidate.name);
    links_release(&parents);
    resolved_target_close(&resolved);
    return complete || is_child ||
           error_set(error, ETIMEDOUT, "%s has yet to show what it builds on", candidate.name);
}

static bool list_children(struct engine *engine, struct target target, struct links *links,
                          struct waiter *waiter, struct error *error) {
    struct dirent **entries;
    int count = scandir(engine->options->ctl, &entries, NULL, alphasort);
    bool listed = count >= 0 || error_system(error, "cannot list %s", engine->options->ctl);

    for (int i = 0; i < count; i++) {
        struct target candidate = {TARGET_SCRIPT, engine_name_of_script(entries[i]->d_name)};

        if (listed && candidate.name && target_exists(engine, candidate) &&
            (target.kind != TARGET_SCRIPT || strcmp(candidate.name, target.name) != 0))
            listed = add_if_child(engine, target, candidate, links, waiter, error);
        free((char *)candidate.name);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
    return listed;
}

/* Nothing but its own script can build on a step without a name. */
static bool list_step_child(struct engine *engine, struct target target, struct links *links,
                            struct version_demand demand, struct error *error) {
    struct resolved_target resolved;

    if (!resolved_target_open(&resolved, engine, target, demand, error))
        return false;
    if (resolved.step && resolved.step->script)
        add_child(links, resolved.step->script);
    resolved_target_close(&resolved);
    return true;
}

bool target_links(struct engine *engine, struct target target, enum relation relation,
                  struct links *links, struct waiter *waiter, struct error *error) {
    struct version_demand demand = {DEPTH_OUTLINE, .waiter = waiter};
    bool listed;

    *links = (struct links){0};
    if (relation != RELATION_CHILDREN)
        listed = list_upstream(engine, target, relation, links, demand, error);
    else if (target.kind == TARGET_STEP)
        listed = list_step_child(engine, target, links, demand, error);
    else
        listed = list_children(engine, target, links, waiter, error);

    if (!listed)
        links_release(links);
    return listed;
}

void links_release(struct links *links) {
    vector_each (link, &links->all) {
        free(link->name);
        free((char *)link->target.name);
    }
    vector_release(&links->all);
}
