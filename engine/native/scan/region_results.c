#include "native/scan/region_results.h"

#include "native/vm/collector.h"
#include "record/codec.h"
#include "record/shape.h"

#define UNTOUCHED ((struct value){.kind = VALUE_END})

/* Up to 64 codes, on their way through the region. */
struct trial {
    struct region_results *results;
    struct value fields[LANES];
    lane_set leaving[REGION_MOST_EXITS];
    uint32_t steps[LANES];

    /* The latest class, and its one output if it has no more. */
    uint32_t class;
    struct value output;
};

static void release(void *pointer) {
    struct region_results *results = pointer;

    dictionary_release(&results->classes);
    vector_release(&results->outputs);
    buffer_release(&results->encoded);
}

static struct region_results *results_new(struct row_plan *plan, const struct row_use *use) {
    struct column *field = use->field;

    if (field->coding == CODING_FIELDS || !column_load(field) || field->domain > plan->chunk->rows)
        return NULL;

    struct region_results *results = row_plan_allocate(plan, 1, sizeof *results);
    size_t count = field->domain + field->odd_count;
    if (!region_find(&results->region, plan, use) ||
        (results->region.only_reads && !field->odd_count) ||
        count * (region_has_outputs(&results->region) ? 2 : 1) > plan->chunk->rows)
        return NULL;

    results->plan = plan;
    results->field = field;
    results->code_count = count;
    results->route_count = FIRST_ROUTE;
    results->route_of = row_plan_allocate(plan, count, sizeof *results->route_of);
    results->class_of = row_plan_allocate(plan, count, sizeof *results->class_of);
    arena_defer(&plan->arena, release, results);
    return results;
}

struct region_results *region_results_of(struct row_plan *plan, struct row_use *use) {
    if (!use->has_tried_results)
        use->results = results_new(plan, use);
    use->has_tried_results = true;
    return use->results;
}

static void leave(struct trial *trial, const struct instruction *to, lane_set set) {
    const struct region *region = &trial->results->region;

    for (size_t i = 0; i < region->exit_count; i++)
        if (region->exits[i].to == to)
            trial->leaving[i] |= set;
}

static lane_set intercept(struct lanes *lanes, struct instruction *at, lane_set active) {
    struct trial *trial = lanes->context;
    struct row_plan *plan = trial->results->plan;
    const struct region *region = &trial->results->region;

    if (region->members[at->place] == REGION_OUTSIDE) {
        leave(trial, at, active);
        return 0;
    }

    uint32_t step = at == region->entry->at ? 0 : row_plan_step_bit(plan, at);
    EACH_LANE (step ? active : 0)
        trial->steps[lane] |= step;
    if (region->members[at->place] == REGION_COMPUTES)
        return active;

    const struct row_use *use = row_plan_use(plan, at, region->entry->column);
    if (use->need == ROW_FIELD)
        row_deliver(lanes, at, trial->fields, active);
    else
        row_answer(lanes, use, active);
    return 0;
}

/* Whether nothing could tell that many records have this one value. */
static bool can_be_shared(struct value value) {
    if (value.kind == VALUE_INSTANCE &&
        (shape_of(value)->kind == SHAPE_OBJECT || shape_is_struct(shape_of(value))))
        return false;
    if (value.kind != VALUE_TUPLE && value.kind != VALUE_INSTANCE)
        return is_scalar(value);
    for (size_t i = 0; i < value.size; i++)
        if (!can_be_shared(value.items[i]))
            return false;
    return true;
}

static bool is_mark(struct value value) {
    return value.kind == VALUE_END || is_bail(value);
}

/* Encoded values are equal only if nothing can tell them apart. */
static bool find_class(struct region_results *results, const struct value *outputs, size_t count,
                       uint32_t *class) {
    struct arena *arena = &results->plan->arena;
    struct buffer *encoded = &results->encoded;
    struct error error;

    encoded->size = 0;
    for (size_t i = 0; i < count; i++) {
        buffer_append_byte(encoded, (char)outputs[i].kind);
        if (is_mark(outputs[i]))
            buffer_append_byte(encoded, (char)outputs[i].flags);
        else if (!can_be_shared(outputs[i]) || !codec_encode(&outputs[i], encoded, &error))
            return false;
    }

    *class = dictionary_add(&results->classes, buffer_slice(encoded));
    if (*class < results->outputs.count)
        return true;

    struct value *kept = items_new(count, arena);
    for (size_t i = 0; i < count; i++)
        kept[i] = is_mark(outputs[i]) ? outputs[i] : collector_keep(outputs[i], arena);
    vector_push(&results->outputs, kept);
    return true;
}

static bool classify(struct trial *trial, uint64_t wanted, size_t lane) {
    struct region_results *results = trial->results;
    struct value outputs[REGION_MOST_REGISTERS];
    size_t count = 0;

    for (; wanted; wanted &= wanted - 1)
        outputs[count++] = lanes_register(results->plan->spare,
                                          results->region.registers[__builtin_ctzll(wanted)])[lane];

    /* Neighbouring codes often give the same, as seconds do of the hour. */
    if (count == 1 && is_inline(*outputs) && outputs->kind == trial->output.kind &&
        outputs->flags == trial->output.flags && outputs->size == trial->output.size &&
        outputs->integer == trial->output.integer)
        return true;

    bool found = find_class(results, outputs, count, &trial->class);
    trial->output = found && count == 1 ? *outputs : BAIL;
    return found;
}

static uint8_t find_route(struct region_results *results, struct route route) {
    size_t number = FIRST_ROUTE;

    for (const struct route *known; number < results->route_count; number++) {
        known = &results->routes[number];
        if (known->exit == route.exit && known->steps == route.steps &&
            known->failure.kind == route.failure.kind &&
            known->failure.flags == route.failure.flags)
            return (uint8_t)number;
    }
    if (number == MOST_ROUTES)
        return ROUTE_UNSURE;
    results->routes[results->route_count++] = route;
    return (uint8_t)number;
}

/* The lanes whose field is the same to every row that has it. One with an identity is not. */
static lane_set load_fields(struct trial *trial, const uint64_t *codes, size_t count) {
    struct row_plan *plan = trial->results->plan;
    const struct column *field = trial->results->field;
    lane_set loaded = first_lanes(count);

    column_decode(field, codes, count, trial->fields, 1, &plan->scratch);
    EACH_LANE (field->odd_count ? loaded : 0) {
        const struct value *value = &trial->fields[lane];
        struct value admitted =
            is_absent(*value) ? *value
                              : machine_admit_field(plan->program->flags, value, &plan->scratch);

        if (admitted.kind != value->kind || admitted.integer != value->integer)
            loaded &= ~THIS_LANE;
    }
    return loaded;
}

static void run_trial(struct trial *trial, lane_set active) {
    struct row_plan *plan = trial->results->plan;
    const struct region *region = &trial->results->region;
    struct machine machine = plan->activation->machine;
    struct lanes *lanes = plan->spare = plan->spare ?: lanes_new(plan->activation);
    uint64_t outputs = 0;

    for (size_t i = 0; i < region->exit_count; i++)
        outputs |= region->exits[i].outputs;
    for (; outputs; outputs &= outputs - 1)
        lanes_fill(lanes_register(lanes, region->registers[__builtin_ctzll(outputs)]), UNTOUCHED,
                   active);
    lanes_fill(lanes->failures, UNTOUCHED, active);

    machine.arena = &plan->scratch;
    lanes->intercept = intercept;
    lanes->context = trial;
    lanes_run(lanes, &machine, region->entry->at, active);
    leave(trial, plan->program->entry, lanes->finished);
}

static void work_out(struct region_results *results, const uint64_t *codes, size_t count) {
    struct trial trial = {results, .output = BAIL};
    struct row_plan *plan = results->plan;
    lane_set unsure = first_lanes(count);

    (plan->scratch.size > BATCH_MEMORY / 2 ? arena_release : arena_reset)(&plan->scratch);
    run_trial(&trial, load_fields(&trial, codes, count));
    for (size_t i = 0; i < results->region.exit_count; i++) {
        const struct region_exit *exit = &results->region.exits[i];
        bool ends = exit->to->opcode == OP_RECORD;

        EACH_LANE (trial.leaving[i]) {
            struct value failure = ends ? UNTOUCHED : plan->spare->failures[lane];

            if (!is_mark(failure) || (exit->outputs && !classify(&trial, exit->outputs, lane)))
                continue;

            uint8_t route = find_route(results, (struct route){exit, trial.steps[lane], failure});
            results->class_of[codes[lane]] = trial.class;
            results->route_of[codes[lane]] = route;
            unsure &= ~((lane_set)(route != ROUTE_UNSURE) << lane);
        }
    }
    results->has_unsure |= unsure != 0;
}

/* A code is unsure from when it is listed until it has been worked out. */
static void list_code(struct region_results *results, uint64_t code, uint64_t *codes,
                      size_t *count) {
    results->route_of[code] = ROUTE_UNSURE;
    codes[(*count)++] = code;
    if (*count == LANES) {
        work_out(results, codes, LANES);
        *count = 0;
    }
}

void region_results_prepare(struct region_results *results, const uint32_t *rows, size_t count) {
    uint8_t *wanted = row_plan_allocate(results->plan, results->code_count, 1);
    uint64_t listed[LANES];
    size_t listed_count = 0;

    if (count == results->plan->chunk->rows || !results->field->width) {
        memset(wanted, 1, results->code_count);
    } else {
        WITH_CODES(results->field, for (size_t i = 0; i < count; i++) wanted[codes[rows[i]]] = 1)
    }

    for (size_t code = 0; code < results->code_count; code++)
        if (wanted[code] && results->route_of[code] == ROUTE_UNKNOWN)
            list_code(results, code, listed, &listed_count);
    if (listed_count)
        work_out(results, listed, listed_count);
}

static void take_route(const struct region_results *results, const struct route *route,
                       struct lanes *lanes, const uint64_t *codes, lane_set set) {
    const struct program *program = results->plan->program;
    size_t number = 0;

    for (uint64_t wanted = route->exit->outputs; wanted; wanted &= wanted - 1, number++) {
        struct value *out =
            lanes_register(lanes, results->region.registers[__builtin_ctzll(wanted)]);

        EACH_LANE (set) {
            const struct value *output =
                &results->outputs.items[results->class_of[codes[lane]]][number];

            if (LIKELY(output->kind != VALUE_END))
                out[lane] = *output;
        }
    }
    if (route->failure.kind != VALUE_END)
        lanes_fill(lanes->failures, route->failure, set);
    for (uint32_t steps = route->steps; steps; steps &= steps - 1)
        lanes_log_turn(lanes, program->steps.items[__builtin_ctz(steps)].counter, set);
    lanes_send(lanes, set, route->exit->to);
}

lane_set region_results_apply(struct region_results *results, struct lanes *lanes,
                              const uint32_t *rows, lane_set active) {
    const uint8_t *route_of = results->route_of;
    uint64_t codes[LANES], listed[LANES];
    lane_set unsure = 0;

    column_codes(results->field, rows, lane_span(active), codes);
    while (active) {
        uint8_t route = route_of[codes[__builtin_ctzll(active)]];
        size_t listed_count = 0;
        lane_set alike = 0;

        if (route == ROUTE_UNKNOWN) {
            EACH_LANE (active)
                if (route_of[codes[lane]] == ROUTE_UNKNOWN)
                    list_code(results, codes[lane], listed, &listed_count);
            if (listed_count)
                work_out(results, listed, listed_count);
            continue;
        }

        for (size_t lane = lane_span(active); lane--;)
            alike = 2 * alike + (route_of[codes[lane]] == route);
        alike &= active;
        active &= ~alike;
        if (route == ROUTE_UNSURE)
            unsure |= alike;
        else
            take_route(results, &results->routes[route], lanes, codes, alike);
    }
    return unsure;
}
