#include "dataset/explain.h"

#include <inttypes.h>

#include "dataset/control.h"
#include "dataset/explain_storing.h"
#include "dataset/relations.h"

/* A written step with the unwritten ones that lead up to it, or an action with a function. */
struct row {
    struct step *step;
    size_t number; /* in the lineage; 0 for an action */
    size_t stage;
    const char *execution;
    struct step_profile profile; /* of all its steps; the reason is its own */
    struct buffer storing;       /* lines */
    bool is_stored;              /* without being asked */
    VECTOR(size_t) parents;      /* numbers */
};

struct outline {
    struct engine *engine;
    VECTOR(struct row) rows;
    size_t numbered;
    struct map stages, numbers; /* by step */
};

static size_t recall(const struct map *map, const struct step *step) {
    return map_get_number(map, map_key_address(step));
}

static void remember(struct map *map, const struct step *step, size_t number) {
    map_put_number(map, map_key_address(step), number);
}

static bool is_written_elsewhere(const struct step *step, const void *own) {
    return step != own && step_is_written(step);
}

static bool runs_in_python(const char *execution) {
    return execution && !strncmp(execution, "python", strlen("python"));
}

static void add_profile(struct step_profile *total, struct step *step) {
    pthread_mutex_lock(&step->lock);
    total->records += step->profile.records;
    total->python_records += step->profile.python_records;
    total->call_outs += step->profile.call_outs;
    total->native_time += step->profile.native_time;
    total->python_time += step->profile.python_time;
    read_profile_add(&total->input, &step->profile.input);
    if (step->profile.reason_weight > total->reason_weight) {
        free(total->reason);
        total->reason = string_copy(step->profile.reason);
        total->reason_weight = step->profile.reason_weight;
    }
    pthread_mutex_unlock(&step->lock);
}

/* Of "native", "native, with call-outs: ..." and "python: ...", the last in order is the worst. */
static void add_helper(struct row *row, struct step *helper) {
    if (helper->execution && !runs_in_python(row->execution) &&
        strcmp(helper->execution, row->execution) > 0)
        row->execution = helper->execution;
    add_profile(&row->profile, helper);
}

static void add_row(struct outline *outline, struct step *step) {
    struct row row = {.step = step, .stage = recall(&outline->stages, step), .execution = "native"};
    struct steps helpers = {0};

    step_walk(&step, 1, is_written_elsewhere, step, &helpers);
    vector_each (helper, &helpers.all) {
        if (is_written_elsewhere(*helper, step)) {
            vector_push(&row.parents, recall(&outline->numbers, *helper));
        } else {
            add_helper(&row, *helper);
            row.is_stored |= explain_storing(outline->engine, *helper, &row.storing);
        }
    }
    if (!runs_in_python(row.execution) && row.profile.python_records > row.profile.records / 2)
        row.execution = "python for most records";
    vector_release(&helpers.all);

    if (step_is_written(step)) {
        row.number = ++outline->numbered;
        remember(&outline->numbers, step, row.number);
    }
    vector_push(&outline->rows, row);
}

static int compare_rows(const void *a, const void *b) {
    const struct row *first = a, *second = b;

    if (first->stage != second->stage)
        return first->stage < second->stage ? -1 : 1;
    return (first->number - 1 > second->number - 1) - (first->number - 1 < second->number - 1);
}

static struct outline outline_of(const struct resolved_target *resolved) {
    struct outline outline = {.engine = resolved->version->engine};
    struct steps order = {0};
    struct map consumed = {0};

    resolved_target_walk(resolved, NULL, NULL, &order);
    vector_each (step, &order.all) {
        size_t stage = 1;

        vector_each (parent, &(*step)->parents) {
            stage = MAX(stage, recall(&outline.stages, *parent) + ((*step)->kind == STEP_GATHER));
            remember(&consumed, *parent, 1);
        }
        remember(&outline.stages, *step, stage);
    }
    vector_each (step, &order.all)
        if (step_is_written(*step) || (!recall(&consumed, *step) && (*step)->parents.count &&
                                       (*step)->place && *(*step)->place))
            add_row(&outline, *step);

    if (outline.rows.count)
        qsort(outline.rows.items, outline.rows.count, sizeof *outline.rows.items, compare_rows);
    map_release(&consumed, NULL);
    vector_release(&order.all);
    return outline;
}

static void outline_release(struct outline *outline) {
    vector_each (row, &outline->rows) {
        vector_release(&row->parents);
        step_profile_release(&row->profile);
        buffer_release(&row->storing);
    }
    vector_release(&outline->rows);
    map_release(&outline->stages, NULL);
    map_release(&outline->numbers, NULL);
}

static void put_title(const struct outline *outline, const struct row *row, struct buffer *out) {
    if (row->number)
        buffer_format(out, "%0*zu-", links_number_width(outline->numbered), row->number);
    buffer_append_escaped(out, slice_of(row->number ? row->step->operator_name : "action"));
}

static void put_facts(const struct row *row, struct buffer *out) {
    const struct step *step = row->step;

    buffer_format(out, "%" PRIu64 " partition%s, %s, ", step->partitions,
                  step->partitions == 1 ? "" : "s",
                  step->level != STORAGE_NONE ? control_level_name(step->level)
                  : row->is_stored            ? "stored"
                                              : "not stored");
    buffer_append_escaped(out, slice_of(row->execution));
}

static void put_profile(const struct step_profile *profile, struct buffer *out) {
    enum {
        PERMILLE = 1000
    };
    uint64_t time = profile->native_time + profile->python_time;

    if (!profile->records)
        return;

    /* Of its time. Rounded down, so that 100% means all. */
    unsigned share =
        time ? (unsigned)((unsigned __int128)profile->native_time * PERMILLE / time) : PERMILLE;
    buffer_format(out, "      ran %" PRIu64 " record%s: %u", profile->records,
                  profile->records == 1 ? "" : "s", share / 10);
    if (share % 10)
        buffer_format(out, ".%u", share % 10);
    buffer_format(out, "%% native, %" PRIu64 " call-out%s", profile->call_outs,
                  profile->call_outs == 1 ? "" : "s");
    if (share < PERMILLE)
        buffer_format(out, ", %g%% of its time in CPython", (PERMILLE - share) / 10.0);
    buffer_append_byte(out, '\n');
    if (profile->reason) {
        buffer_format(out, "      most often ");
        buffer_append_escaped(out, slice_of(profile->reason));
        buffer_append_byte(out, '\n');
    }
}

static void put_input(const struct read_profile *input, struct buffer *out) {
    if (input->searched_bytes) {
        buffer_format(out, "      a search passed over ");
        buffer_format_size(out, input->searched_bytes);
        buffer_format(out, " of lines\n");
    }
    if (!input->chunks)
        return;

    buffer_format(out, "      skipped %" PRIu64 " of %" PRIu64 " chunk%s of columns",
                  input->skipped_chunks, input->chunks, input->chunks == 1 ? "" : "s");
    buffer_format(out, "%s", input->fields.size ? ", and read " : "");
    for (size_t i = 0; i + 1 < input->fields.size; i++)
        if (input->fields.data[i] == '\n')
            buffer_format(out, ", ");
        else
            buffer_append_byte(out, input->fields.data[i]);
    buffer_append_byte(out, '\n');
}

void explain_as_text(const struct resolved_target *resolved, struct buffer *out) {
    struct outline outline = outline_of(resolved);
    size_t stage = 0;

    vector_each (row, &outline.rows) {
        if (row->stage != stage)
            buffer_format(out, "%sstage %zu\n", stage ? "\n" : "", row->stage);
        stage = row->stage;

        buffer_format(out, "  ");
        put_title(&outline, row, out);
        buffer_format(out, "  ");
        put_facts(row, out);
        if (*row->step->place) {
            buffer_format(out, "\n      ");
            buffer_append_escaped(out, slice_of(row->step->place));
            buffer_format(out, "  ");
            buffer_append_escaped(out, slice_of(row->step->code));
        }
        buffer_append_byte(out, '\n');
        put_input(&row->profile.input, out);
        put_profile(&row->profile, out);
        buffer_append(out, row->storing.data, row->storing.size);
    }
    if (!outline.rows.count)
        buffer_format(out, "no steps: the script has not used an RDD (see error)\n");
    outline_release(&outline);
}

/* One left-aligned line of a label, in which nothing is markup. Cut between UTF-8 characters. */
static void put_label_line(struct slice text, struct buffer *out) {
    enum {
        WIDEST = 72
    };
    struct buffer line = {0};

    buffer_append_escaped(&line, text);
    for (size_t i = 0; i < line.size; i++) {
        char byte = line.data[i];

        if (i >= WIDEST && (byte & 0xc0) != 0x80) {
            buffer_format(out, "...");
            break;
        }
        if (byte == '"' || byte == '\\')
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, byte);
        if (byte == '&')
            buffer_format(out, "amp;");
    }
    buffer_format(out, "\\l");
    buffer_release(&line);
}

static void put_node(const struct outline *outline, const struct row *row, struct buffer *out) {
    struct buffer line = {0};

    buffer_format(out, "        step%zu [label=\"", row->number);
    put_title(outline, row, &line);
    if (*row->step->place)
        buffer_format(&line, "  (%s)", row->step->place);
    put_label_line(buffer_slice(&line), out);
    if (*row->step->place)
        put_label_line(slice_of(row->step->code), out);

    line.size = 0;
    put_facts(row, &line);
    put_label_line(buffer_slice(&line), out);
    buffer_format(out, "\", fillcolor=\"%s\", peripheries=%d];\n",
                  runs_in_python(row->execution) ? "#fff1c2" : "#d9f2df",
                  row->step->level == STORAGE_NONE && !row->is_stored ? 1 : 2);
    buffer_release(&line);
}

void explain_as_dot(const struct resolved_target *resolved, struct buffer *out) {
    struct outline outline = outline_of(resolved);
    size_t stage = 0;

    buffer_format(out, "digraph lineage {\n"
                       "    graph [fontname=\"sans-serif\", labeljust=l, color=gray60];\n"
                       "    node [shape=box, style=\"rounded,filled\", fontname=\"monospace\", "
                       "fontsize=10];\n");
    vector_each (row, &outline.rows) {
        if (row->number && row->stage != stage) {
            buffer_format(out, "%s    subgraph cluster_%zu {\n        label=\"stage %zu\";\n",
                          stage ? "    }\n" : "", row->stage, row->stage);
            stage = row->stage;
        }
        if (row->number)
            put_node(&outline, row, out);
    }
    buffer_format(out, "%s", stage ? "    }\n" : "");

    vector_each (row, &outline.rows)
        vector_each (parent, &row->parents)
            if (row->number)
                buffer_format(out, "    step%zu -> step%zu;\n", *parent, row->number);
    buffer_format(out, "}\n");
    outline_release(&outline);
}
