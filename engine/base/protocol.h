/*
 * What the engine and its Python processes say to each other. rddfs/base/protocol.py has the
 * same numbers. Fields are listed in order; "text" and "digest" are bytes, the rest numbers.
 *
 * The engine starts `python -c BOOT LIBRARY` once, with its socket as descriptor 3. That zygote
 * forks a driver for each evaluation of a script and workers for each evaluation's tasks, each with
 * its own socket. A request is answered by MESSAGE_REPLY or MESSAGE_ERROR.
 */
#pragma once

#include <stdbool.h>

/* What a step does. Its body holds the functions named here, in this order. */
enum step_kind {
    STEP_FILES,           /* a split of input files */
    STEP_LITERAL,         /* encoded records from the driver */
    STEP_MAP,             /* f(record) */
    STEP_FILTER,          /* f(record) */
    STEP_FLAT_MAP,        /* f(record) */
    STEP_MAP_VALUES,      /* f(value) */
    STEP_FLAT_MAP_VALUES, /* f(value) */
    STEP_PARTITIONS,      /* f(index, one iterator per parent): the same partition of each */
    STEP_PRODUCT,         /* f(index, iterator, iterator): every pair of two parents' partitions */
    STEP_UNION,           /* each parent's partitions in turn; with one parent, a mere name */
    STEP_COALESCE,        /* neighbouring partitions, chained */
    STEP_FOLD,            /* f(state, record) [, zero()]: one record; none if empty without zero.
                           * With option 1, f is a function of exec/moments.h */
    STEP_COUNT,           /* one record: how many there were */
    STEP_SUM,             /* one record: Python's sum() of them */
    STEP_LIMIT,           /* the first `option` records */
    STEP_SCATTER,         /* a shuffle's map side; option: enum shuffle_kind, which has the body */
    STEP_GATHER,          /* a shuffle's reduce side; its parents are scatters of the same option */
    STEP_RENDER,          /* a file's bytes; option and body: see below */
    STEP_STORED,          /* in a task only: the kept output of another task */
    STEP_REMOTE,          /* with --master only: an RDD that Spark made; option: its handle */
    STEP_RANGE,           /* the integers that three records stand for: first, stride, count */
    STEP_COLUMNS,         /* [keeps(name)]: chunks of columns (exec/column_chunks.h) */
    STEP_CONTENDERS, /* see exec/contenders.h; option: twice the number wanted, plus 1 to descend */
    STEP_KINDS
};

/* Whether a step's output is one state that all of its records have gone into. */
static inline bool step_kind_merges(enum step_kind kind) {
    return kind == STEP_SCATTER || kind == STEP_FOLD || kind == STEP_COUNT || kind == STEP_SUM;
}

/*
 * A scatter's output does not depend on how many partitions gather it, except for SHUFFLE_PLACE
 * and SHUFFLE_SPREAD. Functions of the scatter; of the gather:
 */
enum shuffle_kind {
    SHUFFLE_REDUCE,   /* f(a, b); the same */
    SHUFFLE_COMBINE,  /* merge(state, value), create(value); merge(state, state) */
    SHUFFLE_DISTINCT, /* whole records are the keys */
    SHUFFLE_GROUP,    /* gives (key, group), or with several parents (key, (group, group ...)) */
    SHUFFLE_JOIN,     /* two parents; gives (key, (left, right)) */
    SHUFFLE_LEFT_JOIN,
    SHUFFLE_RIGHT_JOIN,
    SHUFFLE_FULL_JOIN,
    SHUFFLE_PLACE,  /* f(key) gives the partition of a pair; no gather function */
    SHUFFLE_SPREAD, /* f(index) gives where this partition's round-robin starts; none */
    SHUFFLE_SORT,   /* key(record); the same */
    SHUFFLE_SORT_DESCENDING,
    SHUFFLE_KINDS
};

/* The option of a STEP_PARTITIONS whose function takes one iterator, over each parent in turn. */
enum {
    PARTITIONS_CHAINED = 1
};

enum step_flag {
    STEP_SEES_INDEX = 1,  /* its result depends on the partition's number and count */
    STEP_ACCUMULATES = 2, /* its functions hold accumulators */
    STEP_VOLATILE = 4,    /* run for its effects: never cached or shared */
    STEP_LOCAL = 8, /* a gather that reads all of the scatter's same partition, and no other */
    STEP_FIRST_PART = 16,     /* a render of the partition that holds the first record */
    STEP_WRITES_COLUMNS = 32, /* in a task only: its records are written as chunks (columns/) */
    STEP_UNSTORED = 64,       /* it is persisted with the level NONE, so is never stored */
    STEP_SLIDES = 128,  /* a filter that moves with the clock, and only ever lets less through */
    STEP_CHANGES = 256, /* its functions may change objects that they did not make */
    STEP_SHARES = 512,  /* it has state in common with an earlier step of its stage */
    STEP_SETS_CONTEXT = 1024,    /* Decimals may have another context than the default */
    STEP_KEEPS_STATE = 2048,     /* what it does to a record may depend on the records before */
    STEP_LOG_ENTRIES = 4096,     /* it gives those of sc.logFile, which are stored from the start */
    STEP_SEES_CLASS_STATE = 8192 /* that an earlier step has set, or a module's */
};

enum render_format {
    RENDER_TEXT,
    RENDER_CSV,
    RENDER_EXCEL_CSV,
    RENDER_TSV,
    RENDER_STRINGS, /* as text, but every record must be a string already */
    RENDER_JSONL,
    RENDER_PARQUET, /* this and the next two take STEP_COLUMNS's records */
    RENDER_ARROW,
    RENDER_SCHEMA, /* one encoded record, which declares the columns of such a file */
    RENDER_BYTES,  /* the records are blocks of the file */
    RENDER_JSON,   /* one array; with STEP_SEES_INDEX, only the last partition closes it */
    RENDER_FIELDS, /* as text, but a record's fields come after a mark */
    RENDER_FORMATS
};

enum field_mark {
    MARK_NAMED = '\x1e', /* each field follows its name */
    MARK_UNNAMED = '\x1f'
};

static inline bool render_has_header(enum render_format format) {
    return format == RENDER_CSV || format == RENDER_EXCEL_CSV || format == RENDER_TSV;
}

static inline bool render_is_table(enum render_format format) {
    return format == RENDER_PARQUET || format == RENDER_ARROW || format == RENDER_SCHEMA;
}

enum render_compression {
    RENDER_PLAIN,
    RENDER_GZIP,
    RENDER_ZSTD,
    RENDER_BZIP2,
    RENDER_XZ,
    RENDER_LZ4,
    RENDER_COMPRESSIONS
};

/* A render's option is its format plus this many times its compression. */
enum {
    RENDER_COMPRESSION_UNIT = 256
};

enum storage_level {
    STORAGE_NONE = 0,
    STORAGE_MEMORY = 1,
    STORAGE_DISK = 2,
    STORAGE_MEMORY_AND_DISK = 3
};

/* What the parts of an action are. */
enum action_parts {
    ACTION_PARTITIONS,
    ACTION_BLOCKS, /* any that give the same records in the same order */
    ACTION_MERGED  /* the step's own work is done on any such parts, and the driver merges them */
};

/* On what terms a task stores the records of a step that nobody has persisted. */
enum store_terms {
    STORE_IF_SMALL, /* or if that adds next to nothing to the task's time */
    STORE_IF_IT_PAYS
};

enum store_outcome {
    STORE_MADE,
    STORE_NOT_SMALL,
    STORE_DOES_NOT_PAY,
    STORE_NOT_EXACT /* the records would not come back as they were */
};

/* What a script's result may have besides its records. */
enum result_part {
    RESULT_LINES,   /* the lines of its file, in place of its format */
    RESULT_TEXT,    /* likewise blocks of text, which its name may ask to have compressed */
    RESULT_FILE,    /* likewise blocks of the file, whatever its name */
    RESULT_COLUMNS, /* one record: for each column's name its type (tables/declared.py), or None */
    RESULT_PARTS
};

enum process_role {
    ROLE_WORKER,
    ROLE_DRIVER,   /* of a script in a mount */
    ROLE_SUBMITTER /* of a program on the user's terminal: stays in the terminal's process group */
};

/*
 * A step's body is opaque to the daemon. It is wire fields: for each function its pickle, its
 * native form, which is empty where it was not lowered, and the digests of the bodies of earlier
 * steps that it shares objects with, end to end. A render's body is instead an encoded
 * record that fixes its columns (dataset/heading.h), or empty.
 */
enum message_type {
    MESSAGE_REPLY, /* fields as the request says */
    MESSAGE_ERROR, /* errno, text */

    /* The zygote, first and unasked: interpreter text (its version and path, for fingerprints).
     * It sends MESSAGE_REPLY once it is ready. */
    MESSAGE_HELLO,
    /* To the zygote: role; descriptors: socket, standard input, output, error. Reply: pid. */
    MESSAGE_SPAWN,
    /* To the zygote: pid, whether to reply. Kills the process and all that it started, then reaps
     * it; until then the pid stays taken. Reply: the wait status. */
    MESSAGE_REAP,

    /* To a new driver or worker: working folder text, scratch folder text, task memory, whether
     * native, default parallelism, master text (empty for the built-in engine); count, import path
     * texts (they go last); count, KEY=VALUE texts. The descriptor, which a submitter and the
     * gateway do not get, is the socket of its observer.
     */
    MESSAGE_SETUP,

    /* To a driver, next: path text, source text, seed digest; count, argument texts. An empty path
     * means a script of the engine's own making. */
    MESSAGE_SCRIPT,
    /* Driver: the fields of source_options_take(). Reply: source id, partitions. */
    MESSAGE_SOURCE,
    /* Driver: source id. Reply, for each file that has cuts or may grow: its number, path text,
     * where its text begins and ends, whether it may grow; count, the offset of each cut. */
    MESSAGE_SPLIT_OFFSETS,
    /* Driver: source id, file number, offset, size. Reply: at most that many of the file's bytes.
     */
    MESSAGE_READ,
    /* Driver: source id; for each such file: its number, its new cuts, its new end. Reply. */
    MESSAGE_MOVE_SPLITS,
    /* Driver or worker, no reply: digest, bytes. Keeps a body, a broadcast or a class for the
     * evaluation.
     */
    MESSAGE_ATTACH,
    /* Driver or worker: digest. Reply: the bytes attached under it. */
    MESSAGE_FETCH,
    /* Driver: kind, option (for STEP_FILES the source id), flags, storage level, partitions,
     * fingerprint digest (of its functions alone), body digest (zero for none), operator text
     * (empty for a step that the user did not write), place text (file:line), code text (that
     * line), execution text ("native", "python: why", or empty); count, parent ids; for
     * STEP_LITERAL the encoded records of each partition. Reply: step id. */
    MESSAGE_STEP,
    /* Driver: step id, storage level. Reply. */
    MESSAGE_PERSIST,
    /* Driver: name text, whether as bytes; any number of argument texts. Reply: step id of that
     * script's dataset, partitions. As bytes, unless its file is empty, the same two of its render
     * follow, and then, if one partition has a header, of that one's render, and its number. */
    MESSAGE_DATASET,
    /* Driver: step id, enum action_parts; unless all are wanted: count, part numbers, of which
     * those past the last are left out. Starts an action. Reply: action id, how many parts it has.
     */
    MESSAGE_ACTION,
    /* Driver: action id. Reply: its next piece, in the order asked: how many parts end with it (at
     * most one, if they were listed), encoded records (unless some end, it may stop inside a
     * record); then any number of: step id, partition, accumulator updates. */
    MESSAGE_NEXT,
    /* Driver: action id. Ends the action, finished or not. Reply. */
    MESSAGE_FORGET,
    /* Driver in a mount. Reply: all that it has written to standard output. */
    MESSAGE_PRINTED,
    /* Driver: step id; count, ids of steps of one partition that list its inputs' rejects; then
     * for each enum result_part that it has: that number, a step id. In a mount this is the
     * dataset, and the last message; a driver that fails sends MESSAGE_ERROR instead. A submitter's
     * is rendered to standard output. Reply. */
    MESSAGE_RESULT,

    /* To a worker: attempt, bytes of output that may stay in memory, whether a reader is waiting
     * for them; count, nodes, each after its inputs and the root last. A node is: kind, option,
     * flags, partition, partitions (for a scatter: of its gather), body digest; count, input node
     * numbers. A gather's inputs are STEP_STORED nodes, one per parent, whose option is an id that
     * names the same blobs for as long as the worker lives. Roots other than a scatter and a
     * render write encoded records. The built-in engine goes on: whether blocks may be skipped;
     * whether the worker may refuse the task with EAGAIN, to be given it again (work/resumable.h);
     * the number, plus one, of the node that takes up an earlier output (sched/resume.h), or 0;
     * whether that is its stored records; how many records it has; and for each node whose records
     * are to be stored (sched/store_policy.h), its number and an enum store_terms. */
    MESSAGE_TASK,
    /* Worker: the number of a node without inputs. Reply for STEP_FILES: a split (see reader.h) and
     * its descriptor. For the others: count; then that many MESSAGE_BLOB follow. */
    MESSAGE_OPEN,
    MESSAGE_BLOB, /* see blob_put(). One just before MESSAGE_TASK is what its first node would open
                   */
    /* Worker, no reply, on leaving a split: node, digest of its bytes (zero if not read whole),
     * its diagnostics (see reader/diagnostic.h). */
    MESSAGE_CLOSE,
    /* Worker, no reply: more bytes for the head, the size of BLOB_MEMORY, the size of BLOB_DISK,
     * input bytes so far.
     * A region's descriptor comes with the first message in which it is not empty. */
    MESSAGE_OUTPUT,
    /* Worker, if a reader is waiting. Reply, once that reader is near enough: the size that the
     * output may reach before the worker asks again. */
    MESSAGE_ROOM,
    /* Worker, no reply, for a node that was to be stored: its number, an enum store_outcome,
     * records. With STORE_MADE, a MESSAGE_BLOB follows. */
    MESSAGE_STORE,
    /* Worker: asks for the earlier output. Reply: as for a stored node. */
    MESSAGE_EARLIER,
    /* Worker, ending a task (as does MESSAGE_ERROR, which may add the node at fault): records
     * written, digest of the output, whether it holds only for this zygote's processes, input
     * bytes, native records, Python records, spilt bytes, encoded watchlist (empty from a worker
     * that has an observer); count, accumulator updates of each STEP_ACCUMULATES node in order. */
    MESSAGE_DONE,

    /*
     * With --master, workers are threads of the gateway, whose pid is 0. Their MESSAGE_TASK goes
     * on: for each node, a number for its step and the level at which Spark is to persist it;
     * whether the root stands for all partitions of a scatter, which are its inputs; the
     * evaluation's id and name text; count, ids of evaluations that have ended; the digests of all
     * attachments.
     */

    /* Worker, no reply: how many tasks the cluster can run at once. */
    MESSAGE_CONCURRENCY,
    /* Driver. Reply: the evaluation's id, and as a descriptor the socket of a new worker. */
    MESSAGE_CONNECT,
    /* Driver, to that worker: the evaluation's id and name text, a pickle (see
     * rddfs/cluster/calls.py). Reply: a pickle, and text that was printed. */
    MESSAGE_CALL,

    /* Driver: nanoseconds, for sc.expire(); no field for None. Reply. */
    MESSAGE_EXPIRE,
    /* Worker, no reply, before MESSAGE_DONE. For each lowered function: its node, 0, records, those
     * that needed CPython, call-outs, nanoseconds in the machine and in CPython, and for its
     * dearest reason to use CPython those nanoseconds and a text. For each node that read its input
     * in part: the node, 1, and see read_profile_put(). */
    MESSAGE_PROFILE,

    /* A client, which the engine has greeted with a reply or an error. No reply; descriptors: a
     * socket and a pipe. Begins an evaluation: on that socket the client gets MESSAGE_SETUP, and is
     * a driver until it hangs up. The pipe then gets two text fields, warnings and sys/stats. What
     * it attaches lasts for its later evaluations. */
    MESSAGE_BEGIN,
    /* Driver: source id, size. Reply, for each file: name text, path text, seconds at its last
     * change, partitions, where its text begins and ends, whether it is live; and if it is, at most
     * that many of its first bytes. */
    MESSAGE_FIRST_BYTES,

    /* Worker, no reply, once: it can serve no other evaluation (rddfs/capture/taint.py). */
    MESSAGE_TAINTED,
    /* To a worker that has not said so, no reply: the tasks that follow are another evaluation's.
     * It exits with EXIT_NEEDS_NEW_WORKER at one that would taint it. */
    MESSAGE_REUSE
};

enum {
    EXIT_NEEDS_NEW_WORKER = 75
};
