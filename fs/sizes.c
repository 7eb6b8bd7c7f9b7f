#include "sizes.h"

#include <signal.h>

#include "caller.h"

/* Not `find`, whose -empty and -size would be wrong; nor `grep` and `less`, which trust sizes. */
static const char *const known_listers[] = {"ls",  "dir", "vdir", "du",  "tree",
                                            "exa", "eza", "lsd",  "ncdu"};
static const char *const known_streamers[] = {"cat", "sed"};
static const char *const shells[] = {"bash", "zsh", "fish", "ksh", "mksh", "tcsh", "sh"};

void size_policy_init(struct size_policy *policy) {
    *policy = (struct size_policy){.exempts_completion = true};
    for (size_t i = 0; i < COUNT_OF(known_listers); i++)
        vector_push(&policy->listers, string_copy(known_listers[i]));
    for (size_t i = 0; i < COUNT_OF(known_streamers); i++)
        vector_push(&policy->streamers, string_copy(known_streamers[i]));
}

void size_policy_release(struct size_policy *policy) {
    vector_each (name, &policy->listers)
        free(*name);
    vector_each (name, &policy->streamers)
        free(*name);
    vector_release(&policy->listers);
    vector_release(&policy->streamers);
    policy->exempts_completion = false;
}

static bool is_among(const struct caller *process, const void *names, size_t count) {
    const char *const *name = names;

    for (size_t i = 0; i < count; i++)
        if (caller_is_named(process, name[i]))
            return true;
    return false;
}

static bool is_shell(const struct caller *process) {
    return is_among(process, shells, COUNT_OF(shells));
}

/*
 * An interactive shell ignores SIGTSTP, and has its terminal raw only while a line is being edited.
 * A script fails the first test and `[ -s file ]` at the prompt the second. Completion may run in
 * a subshell, so it is the leader of the process group that counts.
 */
static bool is_completing(const struct caller *process) {
    struct caller leader;

    return is_shell(process) && caller_read(process->group, &leader) && is_shell(&leader) &&
           caller_ignores(&leader, SIGTSTP) && caller_terminal_is_raw(&leader);
}

static bool is_lister(const struct size_policy *policy, const struct caller *process) {
    return is_among(process, policy->listers.items, policy->listers.count) ||
           (policy->exempts_completion && is_completing(process));
}

bool size_policy_allows_unknown(const struct size_policy *policy, pid_t caller,
                                enum inquiry inquiry, uint64_t *shown) {
    struct caller process;

    *shown = 0;
    if (inquiry == INQUIRY_ACCESS)
        return true;
    if (inquiry == INQUIRY_SEEK || !caller_read(caller, &process))
        return false;

    /* The kernel believes the last size that it heard, so a 0 must not reach an open file. */
    if (inquiry == INQUIRY_STAT && is_lister(policy, &process))
        return true;

    *shown = SIZE_HUGE;
    return is_among(&process, policy->streamers.items, policy->streamers.count);
}
