/*
 * The engine's state above the scheduler, whose monitor guards it.
 *
 * This is the order of the folder, and a file uses only those below it:
 *
 *   client           serves a Python program that is its own driver
 *   driver_session   talks to an evaluation's driver, from the script's text to its result
 *   action           serves a driver's actions
 *   expiry           serves sc.expire()
 *   upstream         serves sc.rdd()
 *   define           takes a driver's steps
 *   driver_request   what those four are given
 *   status           `status`, `error` and `log`
 *   warnings         what readers found wrong with an evaluation's inputs
 *   explain          `explain` and `lineage.dot`
 *   explain_storing  what `explain` says of stored steps
 *   relations        parents/, children/ and lineage/
 *   opened_files     the source files that a shell script has opened
 *   control          `persist` and `drop`
 *   change_watch     tells when files that were read go out of date
 *   partition_forms  the parts that hold a partition
 *   follower         reads a computed file as it goes on from version to version
 *   feed             a follower's versions, in turn
 *   increment        what a new version has for a follower
 *   change_wait      sleeps until a version is outdated
 *   view             reads one version of a computed file
 *   streamed         lets go of what a view has read of a piece too large to cache
 *   glance           looks at a file's size without waiting long
 *   known_files      small files that can be given again without their script
 *   known_sizes      the sizes of what has been computed
 *   layout           which parts make up a computed file
 *   heading          finds the record that fixes a file's columns
 *   file_format      what the ending of a name promises
 *   part_readers     keeps a version for those who are going through its parts
 *   resolved_target  the version and the step that a target refers to
 *   generation       computing anew after `drop`
 *   catalog          the latest version of each dataset
 *   part_pass        makes opening one part after another cheap
 *   eviction         keeps large versions within the cache's limit
 *   version          one evaluation of a script, shared by all who want it, and cancelled when none
 * does target           scripts and inputs by name engine_state     what all of those share
 */
#pragma once

#include "engine.h"
#include "sched/scheduler_state.h"

struct stream_place;
struct version;

struct engine {
    const struct engine_options *options;
    struct scheduler scheduler;

    /* session_run_script(). A script asks the catalog for other datasets, so it lies above it. */
    void (*run_script)(struct version *version);

    struct map versions; /* the latest, by version_key() */
    size_t versions_after_sweep;
    uint64_t argument_opens;    /* of datasets that have arguments */
    struct list large_versions; /* of those; the most recently used first */
    uint64_t versions_size;     /* of the large ones */
    struct map followers;       /* those that are shared */
    struct map stalled;         /* the targets at which a glance is overdue */
    struct list part_readers;   /* the most recent first */
    size_t part_reader_count;
    bool watches_part_readers;
    VECTOR(struct stream_place *) stream_places; /* see streamed.h */
    struct map levels; /* what users wrote to `persist`, by the step's plan digest */
};

static inline struct monitor *engine_monitor(struct engine *engine) {
    return &engine->scheduler.monitor;
}
