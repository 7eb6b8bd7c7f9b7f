/*
 * rddfs-top: shows what a mount is computing, from its sys/stats and sys/jobs.
 *
 * A frame is built as lines of plain text, which are then printed or drawn with ncurses.
 */
#include <curses.h>
#include <getopt.h>
#include <locale.h>
#include <math.h>
#include <unistd.h>
#include <wchar.h>

#include "base/file.h"
#include "options.h"

enum {
    EXIT_USAGE = 2,
    REFRESH_MILLISECONDS = 500,
    REPORT_LIMIT = 16 << 20,
    BAR_WIDTH = 12,
    MOST_NAME_WIDTH = 24
};

/* The columns of sys/jobs. */
enum column {
    COLUMN_STATE,
    COLUMN_NAME,
    COLUMN_STAGE,
    COLUMN_DONE,
    COLUMN_TOTAL,
    COLUMN_RATE,
    COLUMN_SECONDS_LEFT,
    COLUMN_NATIVE,
    COLUMN_MESSAGE,
    COLUMN_COUNT
};

struct job {
    const char *fields[COLUMN_COUNT];
};

struct sample {
    struct buffer stats, table;
    VECTOR(struct job) running, failed, warned; /* they point into `table` */
};

struct row {
    attr_t style;
    struct buffer text;
};

struct frame {
    VECTOR(struct row) rows;
};

/* A short text that can be returned by value. */
struct label {
    char text[32];
};

static bool load_report(const char *mountpoint, const char *name, struct buffer *text,
                        struct error *error) {
    char *path = string_format("%s/sys/%s", mountpoint, name);
    bool loaded = file_load(path, REPORT_LIMIT, text);

    if (!loaded && (errno == ENOENT || errno == ENOTDIR))
        error_format(error, ENOENT,
                     "no rddfs is mounted on %s; list the mounts with: findmnt -t fuse.rddfs",
                     mountpoint);
    else if (!loaded)
        error_format_system(error, "cannot read %s", path);
    buffer_string(text);
    free(path);
    return loaded;
}

static void parse_jobs(struct sample *sample) {
    char *rest = sample->table.data;

    strsep(&rest, "\n"); /* the header */
    while (rest && *rest) {
        char *line = strsep(&rest, "\n");
        struct job job;

        for (int column = 0; column < COLUMN_COUNT; column++)
            job.fields[column] = strsep(&line, "\t") ?: "-";
        if (strcmp(job.fields[COLUMN_STATE], "failed") == 0)
            vector_push(&sample->failed, job);
        else if (strcmp(job.fields[COLUMN_STATE], "warned") == 0)
            vector_push(&sample->warned, job);
        else
            vector_push(&sample->running, job);
    }
}

static bool sample_take(struct sample *sample, const char *mountpoint, struct error *error) {
    if (!load_report(mountpoint, "stats", &sample->stats, error) ||
        !load_report(mountpoint, "jobs", &sample->table, error))
        return false;
    parse_jobs(sample);
    return true;
}

static void sample_release(struct sample *sample) {
    buffer_release(&sample->stats);
    buffer_release(&sample->table);
    vector_release(&sample->running);
    vector_release(&sample->failed);
    vector_release(&sample->warned);
}

/* NAN stands for an unknown number, here and below. */
static double number_of(const char *text) {
    char *end;
    double number = strtod(text, &end);

    return end == text ? NAN : number;
}

static double counter(const struct sample *sample, const char *key) {
    size_t length = strlen(key);

    for (const char *line = sample->stats.data; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) == 0 && line[length] == ':')
            return number_of(line + length + 1);
    }
    return NAN;
}

static struct label bytes_label(double bytes, const char *suffix) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    struct label label = {"-"};
    size_t unit = 0;

    for (; bytes >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;

    int decimals = unit > 0 && bytes < 100 ? 1 : 0;
    if (isfinite(bytes))
        snprintf(label.text, sizeof label.text, "%.*f %s%s", decimals, bytes, units[unit], suffix);
    return label;
}

static struct label time_label(double seconds) {
    struct label label = {"-"};
    double whole = ceil(seconds);

    if (isfinite(whole))
        snprintf(label.text, sizeof label.text, "%.0f:%02.0f", floor(whole / 60), fmod(whole, 60));
    return label;
}

static struct label percent_label(double percent) {
    struct label label = {"-"};

    if (isfinite(percent))
        snprintf(label.text, sizeof label.text, "%.0f%%", floor(percent));
    return label;
}

static struct label bar_label(double share) {
    struct label label = {"["};

    for (int cell = 1; cell <= BAR_WIDTH; cell++)
        label.text[cell] = isfinite(share) && share * BAR_WIDTH >= cell - 0.5 ? '#' : '.';
    label.text[BAR_WIDTH + 1] = ']';
    return label;
}

/*
 * Appends as much of a user's text as fits in `width` cells, and says how many it took. Whatever
 * the terminal could not show, or might obey, becomes a question mark.
 */
static int append_visible(struct buffer *out, const char *text, int width) {
    int used = 0;

    for (const char *end = text + strlen(text); text < end;) {
        wchar_t character;
        int size = mbtowc(&character, text, (size_t)(end - text));
        int cells = size > 0 ? wcwidth(character) : -1;

        if (used + abs(cells) > width)
            break;
        if (cells < 0)
            buffer_append_byte(out, '?');
        else
            buffer_append(out, text, (size_t)size);
        used += abs(cells);
        text += MAX(size, 1);
    }
    return used;
}

static void append_cell(struct buffer *out, const char *text, int width) {
    int used = append_visible(out, text, width);

    buffer_format(out, "%*s ", width - used, "");
}

static int column_width(struct sample *sample, enum column column, const char *heading) {
    struct buffer unused = {0};
    int width = (int)strlen(heading);

    vector_each (job, &sample->running) {
        int cells = append_visible(&unused, job->fields[column], MOST_NAME_WIDTH);

        width = MAX(width, cells);
    }
    buffer_release(&unused);
    return width;
}

/* Gives the row's text, which is valid until the next row is added. */
static struct buffer *add_row(struct frame *frame, attr_t style) {
    vector_push(&frame->rows, (struct row){.style = style});
    return &vector_last(&frame->rows).text;
}

static void add_tier(struct frame *frame, const char *name, double used, double limit) {
    buffer_format(add_row(frame, A_NORMAL), "%-7s %s %s of %s", name, bar_label(used / limit).text,
                  bytes_label(used, "").text, bytes_label(limit, "").text);
}

static void add_summary(struct frame *frame, const struct sample *sample) {
    double native = counter(sample, "records_native");
    double records = native + counter(sample, "records_python");

    buffer_format(add_row(frame, A_NORMAL), "Tasks   %.0f running, %.0f finished, %.0f retried",
                  counter(sample, "tasks_running"), counter(sample, "partitions_computed"),
                  counter(sample, "task_retries"));
    buffer_format(add_row(frame, A_NORMAL), "Data    %s read, %s spilled, %s native",
                  bytes_label(counter(sample, "input_bytes_read"), "").text,
                  bytes_label(counter(sample, "spill_bytes"), "").text,
                  percent_label(100 * native / records).text);
    buffer_format(add_row(frame, A_NORMAL), "Cache   %.0f hits, %.0f misses, %.0f evictions",
                  counter(sample, "cache_hits"), counter(sample, "cache_misses"),
                  counter(sample, "cache_evictions"));
    add_tier(frame, "Memory", counter(sample, "cache_memory_bytes"),
             counter(sample, "cache_memory_limit"));
    add_tier(frame, "Disk", counter(sample, "cache_disk_bytes"),
             counter(sample, "cache_disk_limit"));
}

static void add_running(struct frame *frame, struct sample *sample) {
    int name_width = column_width(sample, COLUMN_NAME, "DATASET");
    int stage_width = column_width(sample, COLUMN_STAGE, "STAGE");

    buffer_format(add_row(frame, A_REVERSE), "%-*s %-*s %-*s %4s %11s %6s %6s", name_width,
                  "DATASET", stage_width, "STAGE", BAR_WIDTH + 2, "PROGRESS", "", "RATE", "LEFT",
                  "NATIVE");
    vector_each (job, &sample->running) {
        struct buffer *text = add_row(frame, A_NORMAL);
        double share = number_of(job->fields[COLUMN_DONE]) / number_of(job->fields[COLUMN_TOTAL]);

        append_cell(text, job->fields[COLUMN_NAME], name_width);
        append_cell(text, job->fields[COLUMN_STAGE], stage_width);
        buffer_format(text, "%s %4s %11s %6s %6s", bar_label(share).text,
                      percent_label(100 * share).text,
                      bytes_label(number_of(job->fields[COLUMN_RATE]), "/s").text,
                      time_label(number_of(job->fields[COLUMN_SECONDS_LEFT])).text,
                      percent_label(number_of(job->fields[COLUMN_NATIVE])).text);
    }
    if (!sample->running.count)
        buffer_format(add_row(frame, A_DIM), "Nothing is running.");
}

static void add_failed(struct frame *frame, struct sample *sample) {
    buffer_format(add_row(frame, A_REVERSE), "RECENT ERRORS");
    vector_each (job, &sample->failed) {
        struct buffer *text = add_row(frame, A_NORMAL);

        append_visible(text, job->fields[COLUMN_NAME], INT32_MAX);
        buffer_format(text, ": ");
        append_visible(text, job->fields[COLUMN_MESSAGE], INT32_MAX);
    }
}

static void add_warned(struct frame *frame, struct sample *sample) {
    buffer_format(add_row(frame, A_REVERSE), "WARNINGS");
    vector_each (job, &sample->warned) {
        struct buffer *text = add_row(frame, A_NORMAL);
        double count = number_of(job->fields[COLUMN_TOTAL]);

        append_visible(text, job->fields[COLUMN_NAME], INT32_MAX);
        buffer_format(text, ": %.0f %s ", count, count == 1 ? "warning:" : "warnings, the first:");
        append_visible(text, job->fields[COLUMN_MESSAGE], INT32_MAX);
    }
}

static bool frame_build(struct frame *frame, const char *mountpoint, struct error *error) {
    struct sample sample = {0};
    bool taken = sample_take(&sample, mountpoint, error);

    if (taken) {
        struct buffer *title = add_row(frame, A_BOLD);

        buffer_format(title, "rddfs on ");
        append_visible(title, mountpoint, INT32_MAX);
        add_summary(frame, &sample);
        add_row(frame, A_NORMAL);
        add_running(frame, &sample);
    }
    if (sample.failed.count) {
        add_row(frame, A_NORMAL);
        add_failed(frame, &sample);
    }
    if (sample.warned.count) {
        add_row(frame, A_NORMAL);
        add_warned(frame, &sample);
    }
    sample_release(&sample);
    return taken;
}

static void frame_release(struct frame *frame) {
    vector_each (row, &frame->rows)
        buffer_release(&row->text);
    vector_release(&frame->rows);
}

static void frame_draw(struct frame *frame) {
    struct buffer fitted = {0};

    erase();
    for (int y = 0; y < LINES - 1 && (size_t)y < frame->rows.count; y++) {
        struct row *row = &frame->rows.items[y];

        fitted.size = 0;
        append_cell(&fitted, buffer_string(&row->text), COLS - 1);
        attrset(row->style);
        mvaddstr(y, 0, buffer_string(&fitted));
    }
    attrset(A_DIM);
    mvaddstr(LINES - 1, 0, "q quits");
    refresh();
    buffer_release(&fitted);
}

static bool show_once(const char *mountpoint, struct error *error) {
    struct frame frame = {0};
    bool built = frame_build(&frame, mountpoint, error);

    vector_each (row, &frame.rows)
        puts(buffer_string(&row->text));
    frame_release(&frame);
    return built && (fflush(stdout) == 0 || error_system(error, "cannot write"));
}

/* No file stays open between frames, so the mount can be unmounted meanwhile. */
static bool show_live(const char *mountpoint, struct error *error) {
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return error_set(error, ENOTTY, "cannot drive this terminal; set TERM, or use --once");

    cbreak();
    noecho();
    curs_set(0);
    timeout(REFRESH_MILLISECONDS);

    bool built;
    do {
        struct frame frame = {0};

        built = frame_build(&frame, mountpoint, error);
        frame_draw(&frame);
        frame_release(&frame);
    } while (built && getch() != 'q' && isatty(STDIN_FILENO));
    endwin();
    delscreen(screen);
    return built;
}

static void print_help(void) {
    puts("Usage: rddfs-top [--once] MOUNTPOINT\n"
         "Shows the jobs, cache use and recent errors of an rddfs mount. Press q to quit.\n"
         "\n"
         "  --once     print one frame as text; the default without a terminal\n"
         "  --help     show this text\n"
         "  --version  show the version");
}

int main(int count, char **arguments) {
    static const struct option options[] = {
        {"once", no_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    bool once = !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO);
    struct error error;

    setlocale(LC_CTYPE, "");
    for (int option; (option = getopt_long(count, arguments, "hV", options, NULL)) != -1;) {
        switch (option) {
        case 'o':
            once = true;
            break;
        case 'h':
            print_help();
            return EXIT_SUCCESS;
        case 'V':
            puts("rddfs-top " RDDFS_VERSION);
            return EXIT_SUCCESS;
        default:
            return EXIT_USAGE;
        }
    }
    if (count - optind != 1) {
        fputs("rddfs-top: give one MOUNTPOINT; see rddfs-top --help\n", stderr);
        return EXIT_USAGE;
    }

    if (once ? show_once(arguments[optind], &error) : show_live(arguments[optind], &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "rddfs-top: %s\n", error.message);
    return EXIT_FAILURE;
}
