#include "native/scan/lane_rows.h"

#include "native/scan/data_flow.h"
#include "native/scan/region_results.h"
#include "native/types/compare.h"

/* A value that may have an identity is built once for its lane, and all who ask get that one. */
struct built_column {
    lane_set built;
    lane_set opened; /* some part of it has been handed out */
    struct value values[LANES];
};

typedef void getter(struct column *column, const uint32_t *rows, size_t count, struct value *values,
                    struct arena *arena);

static void get_whole(struct column *column, const uint32_t *rows, size_t count,
                      struct value *values, struct arena *arena) {
    column_get(column, rows, count, values, 1, arena);
}

/* The same, but it leaves what has fields as a VALUE_ROW. */
static void get_rows(struct column *column, const uint32_t *rows, size_t count,
                     struct value *values, struct arena *arena) {
    if (column->coding != CODING_FIELDS) {
        column_get(column, rows, count, values, 1, arena);
        return;
    }

    for (size_t i = 0; i < count; i++)
        value_store(&values[i], value_private(VALUE_ROW, column));
    for (size_t i = 0; column->odd_count && i < count && column_load(column); i++)
        if (column_code(column, rows[i]) >= column->domain)
            column_get(column, &rows[i], 1, &values[i], 1, arena);
}

void lane_rows_records(struct chunk *chunk, const uint32_t *rows, size_t count,
                       struct value *records, struct arena *arena) {
    if (chunk->columns->coding != CODING_FIELDS) {
        chunk_get(chunk, rows, count, records, arena);
        return;
    }

    get_rows(chunk->columns, rows, count, records, arena);
    for (size_t i = 0; chunk->columns->odd_count && i < count; i++)
        if (is_absent(records[i]))
            chunk_get(chunk, &rows[i], 1, &records[i], arena);
}

static struct built_column *state_of(struct lane_rows *self, const struct column *column) {
    struct built_column *state = &self->columns.items[column->number];

    if (!state->built && !state->opened)
        vector_push(&self->used_columns, column->number);
    return state;
}

static void mark_opened(struct lane_rows *self, const struct column *part, lane_set set) {
    for (const struct column *column = part->parent; set && column; column = column->parent)
        state_of(self, column)->opened |= set;
}

/* Puts each lane's value in its place. */
static void fetch(struct lane_rows *self, struct column *column, lane_set set, getter *get,
                  struct value *values) {
    if (set == first_lanes(lane_span(set))) {
        get(column, self->rows, lane_span(set), values, self->arena);
        return;
    }

    uint32_t rows[LANES];
    struct value found[LANES];
    size_t count = 0;
    EACH_LANE (set)
        rows[count++] = self->rows[lane];
    get(column, rows, count, found, self->arena);

    count = 0;
    EACH_LANE (set)
        values[lane] = found[count++];
}

static void keep(struct lane_rows *self, struct column *column, size_t lane, struct value value) {
    struct built_column *state = state_of(self, column);

    state->values[lane] =
        is_absent(value) ? value
                         : machine_admit_field(self->plan->program->flags, &value, self->arena);
    state->built |= (lane_set)1 << lane;
}

static const struct value *build(struct lane_rows *self, struct column *column, lane_set set);

static struct value build_around_parts(struct lane_rows *self, struct column *column, size_t lane) {
    if (!column_load(column))
        return NONE;

    struct slice layout = column_layout(column, column_code(column, self->rows[lane]));
    struct value frame = column_frame(column, layout, self->arena);
    for (size_t i = 0; i < layout.size; i++) {
        struct column *field = &column->fields[(unsigned char)layout.data[i]];
        struct value part = build(self, field, (lane_set)1 << lane)[lane];

        *column_item(frame, i) = is_absent(part) ? column_damaged(field) : part;
    }
    return frame;
}

static const struct value *build(struct lane_rows *self, struct column *column, lane_set set) {
    struct built_column *state = &self->columns.items[column->number];
    lane_set plain = set & ~state->built & ~state->opened;
    struct value values[LANES];

    if (plain)
        fetch(self, column, plain, get_whole, values);
    EACH_LANE (set & ~state->built)
        keep(self, column, lane,
             plain & THIS_LANE ? values[lane] : build_around_parts(self, column, lane));
    return state->values;
}

static void read_field(struct lane_rows *self, const struct row_use *use, lane_set active) {
    struct column *field = use->field;
    struct built_column *state = &self->columns.items[field->number];
    const struct instruction *at = use->at;
    struct value values[LANES];
    lane_set parts = 0;

    if (field->coding != CODING_FIELDS && !field->odd_count && at->opcode != OP_CONTAINS) {
        fetch(self, field, active, get_rows, lanes_register(self->lanes, at->out));
        lanes_send(self->lanes, active, at->next);
        return;
    }

    fetch(self, field, active, get_rows, values);
    EACH_LANE (active) {
        struct value value = values[lane];

        if (value.kind == VALUE_ROW) {
            parts |= THIS_LANE;
        } else if (!is_absent(value) && (!is_scalar(value) || value.kind == VALUE_FLOAT)) {
            if (!(state->built & THIS_LANE))
                keep(self, field, lane, value);
            values[lane] = state->values[lane];
            parts |= THIS_LANE;
        }
    }
    mark_opened(self, field, parts);
    self->holds_rows[at->out / sizeof(struct value)] |= field->coding == CODING_FIELDS;
    row_deliver(self->lanes, at, values, active);
}

/* Those of the lanes that hold the same VALUE_ROW as the first that holds one. */
static lane_set find_rows(const struct value *values, lane_set set, struct column **column) {
    lane_set alike = 0;

    while (set && values[__builtin_ctzll(set)].kind != VALUE_ROW)
        set &= set - 1;
    if (!set)
        return 0;

    *column = private_of(values[__builtin_ctzll(set)]);
    for (size_t lane = lane_span(set); lane--;)
        alike =
            2 * alike + ((values[lane].kind == VALUE_ROW) & (private_of(values[lane]) == *column));
    return alike & set;
}

static void build_register(struct lane_rows *self, uint32_t offset, lane_set set) {
    struct value *values = lanes_register(self->lanes, offset);
    struct column *column;

    if (!self->holds_rows[offset / sizeof *values])
        return;
    for (lane_set alike; (alike = find_rows(values, set, &column)); set &= ~alike) {
        const struct value *built = build(self, column, alike);

        EACH_LANE (alike)
            values[lane] = built[lane];
    }
}

static void use_rows(struct lane_rows *self, struct row_use *use, lane_set active) {
    const struct instruction *at = use->at;

    if (use->need == ROW_COPIED) {
        if (at->out != at->a)
            lanes_fill(lanes_register(self->lanes, at->out), value_private(VALUE_ROW, use->column),
                       active);
        self->holds_rows[at->out / sizeof(struct value)] = true;
        lanes_send(self->lanes, active, at->next);
    } else if (use->need != ROW_FIELD) {
        row_answer(self->lanes, use, active);
    } else {
        struct region_results *results = region_results_of(self->plan, use);

        if (results)
            active = region_results_apply(results, self->lanes, self->rows, active);
        if (active)
            read_field(self, use, active);
    }
}

/* Does the instruction for the lanes whose subject need not be built. Gives the others. */
static lane_set serve(struct lane_rows *self, struct instruction *at, lane_set active) {
    const struct value *subjects = lanes_register(self->lanes, row_subject(at));
    struct column *column;

    for (lane_set alike, left = active; (alike = find_rows(subjects, left, &column));
         left &= ~alike) {
        struct row_use *use = row_plan_use(self->plan, at, column);
        lane_set unbuilt = alike & ~self->columns.items[column->number].built;

        if (use->need != ROW_BUILT && unbuilt) {
            use_rows(self, use, unbuilt);
            active &= ~unbuilt;
        }
    }
    return active;
}

HOT bool ranks_no_better(struct value rank, struct value worst, bool descending) {
    if (rank.kind == VALUE_INT && worst.kind == VALUE_INT)
        return descending ? rank.integer <= worst.integer : rank.integer >= worst.integer;
    if (rank.kind == VALUE_FLOAT && worst.kind == VALUE_FLOAT)
        return descending ? rank.real <= worst.real : rank.real >= worst.real;

    enum order order = compare_order(rank, worst);
    return order == ORDER_EQUAL || order == (descending ? ORDER_LESS : ORDER_GREATER);
}

/* Passes over the pair and its emitting, so that its record is not built. Gives the other lanes. */
static lane_set cut_off(struct lane_rows *self, const struct instruction *at, lane_set active) {
    const struct value *ranks = lanes_register(self->lanes, at->a), worst = *self->cutoff->rank;
    const bool descending = self->cutoff->descending;
    lane_set unwanted = 0;

    build_register(self, at->a, active);
    EACH_LANE (active)
        unwanted |= (lane_set)ranks_no_better(ranks[lane], worst, descending) << lane;
    lanes_send(self->lanes, unwanted, at->next->next);
    return active & ~unwanted;
}

static lane_set intercept(struct lanes *lanes, struct instruction *at, lane_set active) {
    struct lane_rows *self = lanes->context;
    uint32_t operands[MOST_OPERANDS];
    size_t count = flow_operands(self->plan, at, operands);

    if (at->opcode == OP_EMIT && !count) {
        lanes_emit_none(lanes, &self->plan->activation->machine, at, active);
        return 0;
    }

    if (at->opcode == OP_EMIT_PAIR && self->cutoff && self->cutoff->rank)
        active = cut_off(self, at, active);
    for (size_t i = 1; i < count; i++)
        build_register(self, operands[i], active);
    if (count && operands[0] == row_subject(at) &&
        self->holds_rows[operands[0] / sizeof(struct value)])
        active = serve(self, at, active);
    if (count && active)
        build_register(self, operands[0], active);
    return active;
}

struct lanes *lane_rows_begin(struct lane_rows *self, const uint32_t *rows, struct arena *arena) {
    const struct program *program = self->plan->program;

    if (!self->lanes) {
        self->lanes = lanes_new(self->plan->activation);
        self->lanes->intercept = intercept;
        self->lanes->context = self;
        self->holds_rows = memory_new(program->registers.count, sizeof *self->holds_rows);
        self->holds_rows[program->entry->out / sizeof(struct value)] = true;
    }
    while (self->columns.count <= self->plan->chunk->column_count)
        vector_push(&self->columns, (struct built_column){0});
    while (self->used_columns.count) {
        struct built_column *state = &self->columns.items[vector_pop(&self->used_columns)];

        state->built = state->opened = 0;
    }
    self->rows = rows;
    self->arena = arena;
    return self->lanes;
}

void lane_rows_release(struct lane_rows *self) {
    lanes_free(self->lanes);
    free(self->holds_rows);
    vector_release(&self->columns);
    vector_release(&self->used_columns);
}
