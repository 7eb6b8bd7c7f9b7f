/* rddfs-cat: prints a dataset, on an engine of its own that shares a mount's scripts and cache. */
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "destination.h"
#include "question.h"
#include "standard_input.h"
#include "temporary.h"

#define DRAINING_PAUSE (10 * MILLISECOND)

enum {
    CHUNK_BYTES = 1 << 20,
    OPTION_FORMAT = FIRST_OWN_OPTION,
    OPTION_STATS
};

struct cat {
    const char *expression, *output, *format;
    bool follows, prints_stats;
    char ending[sizeof((struct content){0}).ending]; /* that those ask for */

    struct command_line line;
    struct engine_options options;
    struct question question;
    struct standard_input input;
    struct destination destination;
    struct engine *engine;
    struct waiter waiter;
    uint64_t offset;
    struct buffer remarks;
};

static void take_option(void *context, int code, const char *value) {
    struct cat *cat = context;

    cat->follows |= code == 'f';
    cat->prints_stats |= code == OPTION_STATS;
    if (code == 'e')
        cat->expression = value;
    else if (code == 'o')
        cat->output = strcmp(value, "-") == 0 ? NULL : value;
    else if (code == OPTION_FORMAT)
        cat->format = value;
}

static const struct command command = {
    .name = "rddfs-cat",
    .help = "usage: rddfs-cat [OPTIONS] NAME|PATH|SCRIPT [ARGS]\n"
            "       rddfs-cat [OPTIONS] -e TEXT [ARGS]\n\n"
            "Prints a dataset, with or without a mount. The cache lasts from run to run.\n\n"
            "  -e TEXT               the script, in which the input \"-\" is standard input\n"
            "  -o, --output FILE     replace FILE, in the format that its name ends with\n"
            "  --format FORMAT       text, csv, tsv, jsonl, json, parquet, csv.gz ...\n"
            "  -f, --follow          go on with what is new as the inputs change\n"
            "  --stats               end with the engine's counters, on standard error\n",
    .has_datasets = true,
    .letters = "e:fo:",
    .options = (const struct option[]){{"output", required_argument, NULL, 'o'},
                                       {"format", required_argument, NULL, OPTION_FORMAT},
                                       {"follow", no_argument, NULL, 'f'},
                                       {"stats", no_argument, NULL, OPTION_STATS},
                                       {0}},
    .take = take_option,
};

static bool check_usage(struct cat *cat, struct error *error) {
    if (!cat->expression && !*cat->line.operands)
        return error_set(error, EINVAL, "name a dataset or a script, or give -e (see --help)");
    if (cat->follows && cat->output)
        return error_set(error, EINVAL, "-f never ends, so it cannot replace the file of -o");
    if (!cat->format) {
        snprintf(cat->ending, sizeof cat->ending, "%s", engine_ending_of(cat->output ?: ""));
        return true;
    }

    const char *format = cat->format + (*cat->format == '.');
    bool is_text = !strncmp(format, "text", strlen("text"));
    int size = snprintf(cat->ending, sizeof cat->ending, ".%s%s", is_text ? "txt" : "",
                        format + (is_text ? strlen("text") : 0));
    return ((size_t)size < sizeof cat->ending && engine_can_write(cat->ending)) ||
           error_set(error, EINVAL,
                     "--format takes text, csv, excel.csv, tsv, jsonl, json, parquet or arrow, "
                     "perhaps with .gz, .zst, .bz2, .xz or .lz4, and not '%s'",
                     cat->format);
}

/* Writes and releases it. */
static bool put_chunk(struct cat *cat, struct held_bytes *chunk, struct error *error) {
    bool written = destination_write(&cat->destination, chunk->bytes, error);

    cat->offset += chunk->bytes.size;
    held_bytes_release(chunk);
    return written;
}

static bool compute(struct cat *cat, struct error *error) {
    struct view *view =
        view_open(cat->engine, cat->question.target, cat->question.content, &cat->waiter, error);
    struct held_bytes chunk;
    bool going = view, has_ended = false;

    while (going && !has_ended) {
        going = view_read(view, cat->offset, CHUNK_BYTES, &chunk, &cat->waiter, error);
        has_ended = !chunk.bytes.size;
        going = going && put_chunk(cat, &chunk, error);
    }
    if (view) {
        view_report_remarks(view, &cat->remarks);
        view_close(view);
    }
    return going;
}

static bool print_file(struct cat *cat, struct error *error) {
    struct buffer bytes = {0};
    bool printed = content_recall(cat->engine, cat->question.target, cat->question.content, &bytes)
                       ? destination_write(&cat->destination, buffer_slice(&bytes), error)
                       : compute(cat, error);

    buffer_release(&bytes);
    return printed;
}

/* Gives what is left once standard input has ended. */
static bool drain(struct cat *cat, struct follower *follower, struct error *error) {
    struct timespec pause = clock_timespec(DRAINING_PAUSE);
    struct waiter waiter = {0};
    struct content_status status;
    struct held_bytes chunk;

    if (cat->input.failure.code) {
        *error = cat->input.failure;
        return false;
    }

    while (follower_poll(follower, &status, &waiter, error)) {
        if (status.size <= cat->offset && follower_is_current(follower))
            return true;
        if (status.size <= cat->offset)
            nanosleep(&pause, NULL);
        while (cat->offset < status.size)
            if (!follower_read(follower, cat->offset, MIN(CHUNK_BYTES, status.size - cat->offset),
                               false, &chunk, &waiter, error) ||
                !put_chunk(cat, &chunk, error))
                return false;
    }
    return false;
}

static bool follow(struct cat *cat, struct error *error) {
    struct held_bytes chunk;

    cat->input.engine = cat->engine;
    cat->input.follower = &cat->waiter;

    struct follower *follower = follower_open(cat->engine, cat->question.target,
                                              cat->question.content, 0, &(struct waiter){0}, error);
    if (!follower)
        return false;
    while (follower_read(follower, cat->offset, CHUNK_BYTES, true, &chunk, &cat->waiter, error) &&
           put_chunk(cat, &chunk, error))
        continue;

    bool has_ended = error->code == EINTR && cat->input.has_ended && drain(cat, follower, error);
    follower_report_remarks(follower, &cat->remarks);
    follower_close(follower);
    return has_ended;
}

static bool print_report(struct cat *cat, struct error *error) {
    struct buffer text = {0};
    bool printed = target_report(cat->engine, cat->question.target, cat->question.report, &text,
                                 &cat->waiter, error) &&
                   destination_write(&cat->destination, buffer_slice(&text), error);

    buffer_release(&text);
    return printed;
}

static bool choose_format(struct cat *cat, struct error *error) {
    struct content *content = &cat->question.content;
    bool has_records = content->kind == CONTENT_DATA && !cat->question.is_report;

    if (!has_records)
        return !*cat->ending || !strcasecmp(cat->ending, ".txt") ||
               error_set(error, EINVAL, "only a dataset's records can be written as %s",
                         cat->ending);
    if (*cat->ending)
        memcpy(content->ending, cat->ending, sizeof content->ending);
    else if (!*content->ending && cat->destination.is_terminal && !cat->output)
        memcpy(content->ending, ENDING_FIELDS, sizeof ENDING_FIELDS);
    return true;
}

static bool print(struct cat *cat, struct error *error) {
    struct error late;

    destination_begin(&cat->destination, cat->engine, &cat->waiter,
                      strcmp(cat->question.content.ending, ENDING_FIELDS) == 0);
    bool printed = cat->question.is_report                 ? print_report(cat, error)
                   : cat->follows || cat->question.follows ? follow(cat, error)
                                                           : print_file(cat, error);
    return destination_end(&cat->destination, printed ? error : &late) && printed &&
           destination_commit(&cat->destination, error);
}

static bool prepare(struct cat *cat, struct error *error) {
    if (!cat->expression)
        question_locate(&cat->question, &cat->line);
    else if (!question_write(&cat->question, &cat->line, cat->expression, cat->ending, error))
        return false;

    cat->options.input = &cat->input.piped;
    return command_line_apply_in(&cat->line, cat->question.folder, &cat->options, error) &&
           question_resolve(&cat->question, cat->line.operands + !cat->expression, &cat->options,
                            error) &&
           destination_open(&cat->destination, cat->output, error) && choose_format(cat, error) &&
           (cat->engine = engine_new(&cat->options, error)) &&
           question_check(&cat->question, cat->engine, &cat->options, error);
}

/* A message may quote a log, whose text is a stranger's. */
static void complain(const char *message) {
    struct buffer text = {0};

    for (const char *next = message; *next; next++) {
        if (*next == '\n' || *next == '\t')
            buffer_append_byte(&text, *next);
        else
            buffer_append_escaped(&text, (struct slice){next, 1});
    }
    fputs(buffer_string(&text), stderr);
    buffer_release(&text);
}

/* The reader gets the end of its input before the engine writes out its cache. */
static int run(struct cat *cat) {
    struct error error;

    signal(SIGPIPE, SIG_IGN);
    temporary_prepare();
    file_raise_limit();

    bool printed = prepare(cat, &error) && print(cat, &error);
    bool was_left = !printed && cat->destination.was_left;
    if (!printed && !was_left)
        buffer_format(&cat->remarks, "rddfs-cat: %s\n", error.message);
    if (cat->engine && cat->prints_stats)
        engine_report_stats(cat->engine, &cat->remarks);
    complain(buffer_string(&cat->remarks));

    destination_release(&cat->destination);
    standard_input_stop(&cat->input);
    if (cat->engine)
        engine_free(cat->engine);
    temporary_remove_all();

    if (was_left) {
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    static struct cat cat = {.destination.fd = -1};
    struct error error;
    int status = EXIT_SUCCESS;

    file_fill_standard_streams();
    engine_options_init(&cat.options);
    standard_input_init(&cat.input);
    if (!command_line_parse(&cat.line, &command, &cat, argc, argv, &error) ||
        (!cat.line.is_answered && !check_usage(&cat, &error))) {
        fprintf(stderr, "rddfs-cat: %s\n", error.message);
        status = EXIT_USAGE;
    } else if (!cat.line.is_answered) {
        status = run(&cat);
    }

    buffer_release(&cat.remarks);
    question_release(&cat.question);
    engine_options_release(&cat.options);
    command_line_release(&cat.line);
    return status;
}
