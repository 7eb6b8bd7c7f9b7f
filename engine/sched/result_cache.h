/*
 * Finished outputs by key: the cache, and the rule for when an entry still holds. A key covers the
 * script and its inputs. What functions turn out to read is in the entry's label, checked here.
 */
#pragma once

#include "cache/cache.h"
#include "options.h"
#include "sched/output_meta.h"
#include "sched/script_run.h"

struct shelf {
    struct cache *cache;
    struct digest place; /* the folders that decide what a relative path or an import means */

    /* A submitted program has no disk tier, so what belongs on the disk stays in scratch files. */
    bool keeps_scratch;
    pthread_mutex_t lock;
    struct map scratch;
};

bool shelf_init(struct shelf *shelf, const struct engine_options *options, struct error *error);
void shelf_release(struct shelf *shelf);

/* A reference to an output that holds for this scope, which from then on watches its side files. */
struct blob *shelf_get(struct shelf *shelf, struct digest key, enum storage_level level,
                       struct scope *scope, uint64_t job);
void shelf_put(struct shelf *shelf, struct digest key, struct blob *blob, enum storage_level level,
               uint64_t job);

/* The same test, for an output that did not come from the cache. */
bool shelf_admit(struct shelf *shelf, const struct blob *blob, struct scope *scope);

/* From now on, outputs made from another outcome of this shuffle no longer hold. */
void shelf_note_outcome(struct shelf *shelf, struct digest key, struct digest outcome);
