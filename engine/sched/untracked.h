/*
 * The rule for results that depend on something that cannot be watched, such as the clock: they are
 * good for a second after they were made, or for as long as the script gave to sc.expire().
 *
 * Observers add an entry to the watchlist for each such reading. When a task or a script ends, its
 * entries are dated, and filed under the scripts whose code may have made them. They then travel
 * with the rest of the watchlist, in the metadata of each output that is made from the result. So
 * keys play no part, and a step that read nothing of the kind stays cached.
 */
#pragma once

#include "sched/child_process.h"
#include "sched/task.h"

#define DEFAULT_LIFETIME SECOND
#define ENDLESS_LIFETIME INT64_MAX

/* Dates what a task's worker has read, which is all that the list holds so far. */
void untracked_date_task(const struct task *task, struct process *worker,
                         struct watchlist *observed);

/* Dates what a script has read, as it ends. */
void untracked_date_script(struct evaluation *evaluation, struct process *driver);

/* When the evaluation's results cease to be good, by clock_wall(); or 0 for never. */
int64_t untracked_expiry(struct evaluation *evaluation);
bool untracked_has_expired(struct evaluation *evaluation);

/* Whether an output with this watchlist was still good when the evaluation began. */
bool untracked_allows(struct evaluation *evaluation, struct slice watch);

/* Has the evaluation hold on to an output that will expire: see observation_keep(). */
void untracked_keep(struct evaluation *evaluation, struct digest key, struct blob *output);

/* Does that for a task's, and says where to cache it: not on the disk, if it is good for a second.
 */
enum storage_level untracked_place(const struct task *task, struct digest key, struct blob *output);

/* Where to cache records that were stored in passing, and whether any output will expire. */
enum storage_level untracked_place_stored(struct evaluation *evaluation, const struct step *step,
                                          const struct blob *records);
bool untracked_expires(struct evaluation *evaluation, const struct blob *output);

/*
 * Whether a task may go to a worker that has done others. Not if that worker's readings would
 * shorten the life of a stored step which may have no part in them.
 */
bool untracked_may_share(const struct task *task, struct process *worker);

/* Appends the lines for `status`, if it or the `cached` outputs have any such entry. */
void untracked_describe(struct evaluation *evaluation, struct watchlist *cached,
                        struct buffer *out);
