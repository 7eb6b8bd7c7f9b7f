#include "dataset/driver_session.h"

#include <fcntl.h>

#include "base/file.h"
#include "dataset/action.h"
#include "dataset/define.h"
#include "dataset/eviction.h"
#include "dataset/expiry.h"
#include "dataset/target.h"
#include "dataset/upstream.h"
#include "dataset/view.h"
#include "reader/bytes/compression.h"
#include "reader/bytes/file_kind.h"

#define MOST_SCRIPT_BYTES ((size_t)16 << 20)

static const char input_script[] = "import sys\nsc.textFile(sys.argv[1])\n";

static bool on_attach(struct request *request, struct error *error) {
    struct session *session = request->session;

    if (!evaluation_attach(session->keeper ?: session->version->evaluation,
                           &session->driver->message))
        return request_fail_malformed(error);
    eviction_report_growth(session->version);
    return true;
}

static bool on_fetch(struct request *request, struct error *error) {
    struct slice bytes;

    if (!evaluation_fetch(request->session->version->evaluation, wire_digest(&request->in), &bytes,
                          error))
        return false;
    wire_put_bytes(&request->reply, bytes);
    return true;
}

static bool on_printed(struct request *request, struct error *error) {
    (void)error;
    wire_put_bytes(&request->reply, buffer_slice(&request->session->driver->printed));
    return true;
}

static void take_rejects(struct request *request) {
    struct version *version = request->session->version;
    struct steps rejects = {0};

    for (size_t count = wire_count(&request->in); count && !request->in.failed; count--) {
        struct step *step = request_step(request);

        request->in.failed |= step && (step->kind == STEP_SCATTER || step->partitions != 1);
        if (!request->in.failed)
            vector_push(&rejects.all, step);
    }

    monitor_lock(engine_monitor(version->engine));
    version_add_rejects(version, &rejects);
    monitor_unlock(engine_monitor(version->engine));
    vector_release(&rejects.all);
}

/* Whoever has come to want the result meanwhile needs the script to run again. */
static bool end_outline(struct session *session, struct step *result, struct error *error) {
    struct version *version = session->version;

    monitor_lock(engine_monitor(version->engine));
    vector_push(&version->roots.all, result);
    version->outlined = true;
    version_abandon_if_unwanted(version);
    session->must_restart = version->state == VERSION_RUNNING;
    monitor_unlock(engine_monitor(version->engine));

    process_hang_up(session->driver);
    return error_set(error, EINTR, "interrupted");
}

struct result_parts {
    struct step *lines, *columns;
    enum text_form text_form;
};

/* A script may print a file that is already what its name promises. */
static enum text_form text_form_of(enum result_part part, struct slice printed) {
    if (part == RESULT_LINES)
        return TEXT_LINES;
    if (part == RESULT_FILE || compression_of(printed) || file_kind_is_table(file_kind_of(printed)))
        return TEXT_FINISHED;
    return TEXT_BLOCKS;
}

static struct result_parts take_parts(struct request *request, const struct step *result) {
    struct result_parts parts = {0};

    while (!request->in.failed && wire_has_more(&request->in)) {
        enum result_part part = (enum result_part)wire_below(&request->in, RESULT_PARTS);
        struct step *step = request_step(request);

        if (request->in.failed)
            break;
        request->in.failed = step->kind == STEP_SCATTER ||
                             step->partitions != (part == RESULT_COLUMNS ? 1 : result->partitions);
        if (part == RESULT_COLUMNS) {
            parts.columns = step;
        } else {
            parts.lines = step;
            parts.text_form = text_form_of(part, buffer_slice(&request->session->driver->printed));
        }
    }
    return parts;
}

static bool on_result(struct request *request, struct error *error) {
    struct version *version = request->session->version;
    struct step *result = request_step(request);

    take_rejects(request);
    struct result_parts parts = take_parts(request, result);

    if (request->in.failed || result->kind == STEP_SCATTER)
        return request_fail_malformed(error);
    if (version->evaluation->on_terminal)
        return view_print(version, result, error);

    /* A script that only passes another's dataset on still needs a step to bear its own name. */
    if (result->script != version_script_name(version))
        result = define_alias(request->session, result);
    result->is_result = true;
    if (request->session->is_only_outline)
        return end_outline(request->session, result, error);
    if (!expiry_end(request->session, error))
        return false;

    monitor_lock(engine_monitor(version->engine));
    if (version->state == VERSION_RUNNING) {
        vector_push(&version->roots.all, result);
        version->result = result;
        version->lines = parts.lines;
        version->text_form = parts.text_form;
        version->columns = parts.columns;
        version->outlined = true;
        version->state = VERSION_COMPLETE;
        monitor_wake(engine_monitor(version->engine));
    }
    monitor_unlock(engine_monitor(version->engine));
    request->session->has_ended = true;
    return true;
}

static bool on_connect(struct request *request, struct error *error) {
    struct version *version = request->session->version;
    struct backend *backend = version->engine->scheduler.backend;

    wire_put_number(&request->reply, version->evaluation->id);
    request->worker = backend->start_worker(backend, version->evaluation, error);
    return request->worker;
}

static const struct handler {
    bool (*handle)(struct request *request, struct error *error);
    bool replies;
} handlers[] = {
    [MESSAGE_SOURCE] = {define_source, true},
    [MESSAGE_SPLIT_OFFSETS] = {define_split_offsets, true},
    [MESSAGE_FIRST_BYTES] = {define_first_bytes, true},
    [MESSAGE_READ] = {define_read, true},
    [MESSAGE_MOVE_SPLITS] = {define_moved_splits, true},
    [MESSAGE_STEP] = {define_step, true},
    [MESSAGE_PERSIST] = {define_persist, true},
    [MESSAGE_DATASET] = {upstream_import, true},
    [MESSAGE_ACTION] = {action_start, true},
    [MESSAGE_NEXT] = {action_next, true},
    [MESSAGE_FORGET] = {action_forget, true},
    [MESSAGE_ATTACH] = {on_attach, false},
    [MESSAGE_FETCH] = {on_fetch, true},
    [MESSAGE_PRINTED] = {on_printed, true},
    [MESSAGE_RESULT] = {on_result, true},
    [MESSAGE_EXPIRE] = {expiry_set, true},
    [MESSAGE_CONNECT] = {on_connect, true},
};

static bool serve_request(struct session *session, struct error *error) {
    struct message *message = &session->driver->message;
    struct request request = {session, message_fields(message), {0}, NULL};

    if (message->type == MESSAGE_ERROR) {
        message_take_error(&session->driver->message, error);
        return false;
    }
    if (message->type >= COUNT_OF(handlers) || !handlers[message->type].handle)
        return request_fail_malformed(error);

    const struct handler *handler = &handlers[message->type];
    session->has_acted |= message->type == MESSAGE_ACTION;
    bool handled = handler->handle(&request, error);
    message_close_fds(message);
    message_release(message);
    message_start(message, MESSAGE_REPLY);
    message->body = request.reply;

    if (!handler->replies || session->has_ended)
        return handled;
    if (!handled)
        message_put_error(&session->driver->message, error);
    if (request.worker)
        message_attach(message, request.worker->socket);

    bool sent = process_send(session->driver, error);
    if (request.worker)
        process_free(request.worker, NULL);
    return sent;
}

static void set_driver(struct session *session, struct process *driver) {
    struct version *version = session->version;

    monitor_lock(engine_monitor(version->engine));
    version->driver = driver;
    if (driver && (version->state != VERSION_RUNNING || engine_monitor(version->engine)->stopping))
        process_hang_up(driver);
    monitor_unlock(engine_monitor(version->engine));
}

struct script {
    const char *path;
    struct slice text;
    char *const *arguments;
};

/* An unseeded sample stays the same from run to run, until its script is edited or dropped. */
static struct digest seed_of(const struct session *session, struct script script) {
    const struct version *version = session->version;
    struct digest seed = digest_join(session->salt, version->engine->scheduler.results.place);

    return digest_join(digest_join_text(seed, version->target.name), digest_of(script.text));
}

static bool serve_requests(struct session *session, struct error *error) {
    bool going = true;

    while (going && !session->has_ended)
        going = process_receive(session->driver, &session->version->evaluation->log, error) &&
                serve_request(session, error);
    return going;
}

static void release_session(struct session *session, int *status) {
    actions_release(session);
    process_free(session->driver, status);
    vector_release(&session->sources);
    vector_release(&session->steps.all);
    map_release(&session->repeats, NULL);
    map_release(&session->accumulating, NULL);
}

static bool converse(struct session *session, struct script script, struct error *error) {
    struct buffer *out = message_start(&session->driver->message, MESSAGE_SCRIPT);
    size_t count = 0;

    while (script.arguments[count])
        count++;
    wire_put_text(out, script.path);
    wire_put_bytes(out, script.text);
    wire_put_digest(out, seed_of(session, script));
    wire_put_number(out, count);
    for (size_t i = 0; i < count; i++)
        wire_put_text(out, script.arguments[i]);

    return process_send(session->driver, error) && serve_requests(session, error);
}

static void forget_outline(struct version *version) {
    monitor_lock(engine_monitor(version->engine));
    version->roots.all.count = version->imports.all.count = 0;
    monitor_unlock(engine_monitor(version->engine));
}

/* If the driver goes without a result, the error is EPIPE and `status` says how it went. */
static bool run(const struct session *blank, struct script script, int *status,
                struct error *error) {
    struct session copy = *blank, *session = &copy;
    struct engine *engine = session->version->engine;
    bool on_terminal = session->version->evaluation->on_terminal;

    session->salt = digest_join(zygote_fingerprint(engine->scheduler.zygote), session->salt);
    session->driver = process_new(engine->scheduler.zygote, engine->options,
                                  on_terminal ? ROLE_SUBMITTER : ROLE_DRIVER,
                                  session->version->evaluation, error);
    if (!session->driver) {
        error->code = EIO;
        return false;
    }

    expiry_begin(session);
    set_driver(session, session->driver);
    bool ended = converse(session, script, error);
    set_driver(session, NULL);

    bool restarts = !ended && (session->must_restart || process_needs_restart(session->driver));
    if (restarts)
        forget_outline(session->version);
    release_session(session, !ended && error->code == EPIPE ? status : NULL);
    if (!restarts)
        return ended;

    struct session again = *blank;
    again.is_restart |= session->must_restart && !session->is_only_outline;
    return run(&again, script, status, error);
}

static bool load_script(const char *path, int flags, struct buffer *text, struct error *error) {
    if (file_drain(open(path, O_RDONLY | O_CLOEXEC | flags), MOST_SCRIPT_BYTES, text))
        return true;
    if (errno == EFBIG)
        return error_set(error, EIO, "%s is larger than %zu MiB, the limit for a script", path,
                         MOST_SCRIPT_BYTES >> 20);
    return error_system(error, "cannot read %s", path);
}

/* Gives a path for free(), on failure too. The version watches the files of the other languages,
 * which must stay absent. */
static bool find_script(struct version *version, char **path, struct error *error) {
    bool is_alone = true;

    *path = target_path(version->engine, version->target);
    for (enum language language = 0; language < LANGUAGES; language++) {
        char *other = target_script_path(version->engine, version->target, language);

        if (!strcmp(other, *path)) {
            version->language = language;
        } else {
            watchlist_add_content(version->evaluation->watch, other);
            if (target_is_written_in(version->engine, version->target, language))
                is_alone = error_set(
                    error, EIO, "both ctl/%s and ctl/%s define this dataset; remove one of them",
                    basename(*path), basename(other));
        }
        free(other);
    }
    return is_alone;
}

static bool run_text(const struct session *session, const char *path, struct slice text,
                     int *status, struct error *error) {
    struct arguments arguments = {0};

    vector_push(&arguments.all, string_copy(path));
    target_list_arguments(session->version->target, &arguments);
    vector_push(&arguments.all, NULL);

    bool ran = run(session, (struct script){path, text, arguments.all.items}, status, error);
    vector_each (argument, &arguments.all)
        free(*argument);
    vector_release(&arguments.all);
    return ran;
}

static bool run_dataset(struct version *version, int *status, struct error *error) {
    struct session session = {.version = version, .salt = generation_of_script(version)};

    if (version->target.kind == TARGET_INPUT) {
        char *arguments[] = {"", (char *)version->target.name, NULL};

        return run(&session, (struct script){"", slice_of(input_script), arguments}, status, error);
    }

    char *path;
    struct buffer text = {0};

    bool ran = find_script(version, &path, error) && load_script(path, O_NONBLOCK, &text, error);
    if (ran) {
        watchlist_add_bytes(version->evaluation->watch, path, buffer_slice(&text));
        ran = run_text(&session, path, buffer_slice(&text), status, error);
    } else {
        watchlist_add_content(version->evaluation->watch, path);
    }
    buffer_release(&text);
    free(path);
    return ran;
}

void session_run_script(struct version *version) {
    struct error error;
    int status = 0;

    if (run_dataset(version, &status, &error))
        return;
    if (error.code == EPIPE) {
        error_format(&error, EIO, "the script gave no result: its process ");
        process_describe_end(status, &error);
    }

    monitor_lock(engine_monitor(version->engine));
    if (version->state == VERSION_RUNNING) {
        version->script_failure = NEW(struct error);
        *version->script_failure = error;
        version->state = VERSION_FAILED;
        monitor_wake(engine_monitor(version->engine));
    }
    monitor_unlock(engine_monitor(version->engine));
}

bool session_run_program(struct version *version, char *const *arguments, int *status,
                         struct error *error) {
    struct session session = {.version = version};
    struct buffer text = {0};

    bool loaded = load_script(arguments[0], 0, &text, error);
    if (loaded)
        run(&session, (struct script){arguments[0], buffer_slice(&text), arguments}, status, error);
    buffer_release(&text);
    return loaded && error->code == EPIPE;
}

void session_serve_client(struct version *version, int socket, struct evaluation *keeper) {
    struct engine *engine = version->engine;
    struct session session = {.version = version, .keeper = keeper};
    struct error ending;

    session.salt = digest_join(zygote_fingerprint(engine->scheduler.zygote), session.salt);
    session.driver = process_adopt(socket, engine->options, version->evaluation, &ending);
    if (!session.driver)
        return;

    evaluation_add_upstream(version->evaluation, keeper);
    set_driver(&session, session.driver);
    serve_requests(&session, &ending);
    set_driver(&session, NULL);
    release_session(&session, NULL);
}
