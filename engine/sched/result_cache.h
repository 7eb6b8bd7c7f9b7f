/*
 * Finished outputs by key: the cache, and the rule for when an entry still holds. A key covers the
 * script and its inputs. What functions turn out to read is in the entry's metadata, checked here.
 */
#pragma once

#include "cache/cache.h"
#include "options.h"
#include "sched/evaluation.h"
#include "sched/output_meta.h"

struct result_cache {
    struct cache *cache;
    struct digest place; /* the folders that decide what a relative path or an import means */

    /* A submitted program has no disk tier, so what belongs on the disk stays in scratch files. */
    bool keeps_scratch;
    pthread_mutex_t lock;
    struct map scratch;
};

bool result_cache_init(struct result_cache *results, const struct engine_options *options,
                       struct error *error);
void result_cache_release(struct result_cache *results);

/* A reference to an output that holds for this evaluation, which from then on watches its side
 * files. */
struct blob *result_cache_get(struct result_cache *results, struct digest key,
                              enum storage_level level, struct evaluation *evaluation,
                              uint64_t job);
void result_cache_put(struct result_cache *results, struct digest key, struct blob *blob,
                      enum storage_level level, uint64_t job);

/* The same for making a newer output of it, which does not count as using one that is in memory. */
struct blob *result_cache_borrow(struct result_cache *results, struct digest key,
                                 enum storage_level level, struct evaluation *evaluation);

/* The same test, for an output that did not come from the cache. */
bool result_cache_admit(struct result_cache *results, const struct blob *blob,
                        struct evaluation *evaluation, uint64_t job);

/* Gives an evaluation the summaries of another's output. Fails if it saw their side files
 * otherwise. */
bool result_cache_share_summaries(struct slice summaries, struct evaluation *from,
                                  struct evaluation *to);

/* From now on, outputs made from another outcome of this shuffle no longer hold. */
void result_cache_put_outcome(struct result_cache *results, struct digest key,
                              struct digest outcome);
