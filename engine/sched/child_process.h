/* One driver or worker: its socket, and the pipes on which it prints. One thread talks to it. */
#pragma once

#include "sched/evaluation.h"
#include "sched/zygote.h"

/* The most that a script may print as its result. */
#define PROCESS_MOST_PRINTED ((size_t)1 << 30)

enum process_pipe {
    PROCESS_STDOUT,
    PROCESS_STDERR,
    PROCESS_PIPES
};

struct process {
    struct zygote *zygote;
    enum process_role role;
    pid_t pid; /* 0 for a client or a thread of the gateway, which end when their sockets do */
    int socket, pidfd, pipes[PROCESS_PIPES];
    struct observer *observer; /* NULL for a submitter, whose result is not kept, and the gateway */
    struct observation *observation;
    struct digest last_operation; /* of a worker's last task; see untracked.h */
    bool is_tainted, is_reused;   /* a worker: see MESSAGE_TAINTED and MESSAGE_REUSE */
    struct buffer printed;        /* a driver's standard output */
    struct message message;
};

/* Forks it and sends MESSAGE_SETUP. */
struct process *process_new(struct zygote *zygote, const struct engine_options *options,
                            enum process_role role, struct evaluation *evaluation,
                            struct error *error);

/* The same for a driver that is none of our children, and is not observed. Takes the socket. */
struct process *process_adopt(int socket, const struct engine_options *options,
                              struct evaluation *evaluation, struct error *error);

/* Has an idle worker serve another evaluation, if no trace of the last could show. */
bool process_reuse(struct process *worker, struct evaluation *evaluation);

/* Kills it, with all that it started, and gives its wait status unless `status` is NULL. */
void process_free(struct process *process, int *status);

/* Makes the thread that talks to it fail with EPIPE. Any thread may, until process_free(). */
void process_hang_up(struct process *process);

bool process_has_ended(const struct process *process);

/* Whether its observer has killed it, so that its work is to be done again by another. */
bool process_needs_restart(const struct process *process);

/* Whether a worker that was being reused has ended with this status to make way for a new one. */
bool process_made_way(int status);

/* Both use process->message, and fail with EPIPE if the process has gone. Whatever it prints
 * meanwhile is logged. */
bool process_send(struct process *process, struct error *error);
bool process_receive(struct process *process, struct log *log, struct error *error);

/* Sets the error for a worker that does not keep to the protocol. */
bool process_fail_malformed(struct error *error);

/* Appends how a process ended, such as "was killed by SIGSEGV". */
void process_describe_end(int status, struct error *error);
