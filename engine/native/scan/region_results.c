#include "native/scan/region_results.h"

#include "native/scan/needles.h"
#include "native/scan/periods.h"
#include "native/scan/walk.h"
#include "native/types/simd_text.h"
#include "native/vm/collector.h"
#include "record/codec.h"
#include "record/shape.h"

#define UNTOUCHED ((struct value){.kind = VALUE_END})

enum {
    FEWEST_SEARCHED = 4 * LANES /* texts, for a search of them all to pay */
};

/* Up to 64 codes, on their way through the region. */
struct trial {
    struct region_results *results;
    struct value *fields;
    lane_set leaving[REGION_MOST_EXITS];
    lane_set entering[WALK_MOST_STEPS];
    uint32_t steps; /* that any has entered */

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

static bool goes_by_periods(const struct region_results *results) {
    return results->field != results->region.entry->field;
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
    trial->steps |= step;
    if (step)
        trial->entering[__builtin_ctz(step)] |= active;
    if (region->members[at->place] == REGION_COMPUTES)
        return goes_by_periods(trial->results) &&
                       periods_are_exceeded(plan, trial->results->field, region->entry->field,
                                            lanes, at, active)
                   ? 0
                   : active;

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

/* Whether they are the same to the bit. It may miss that two texts are. */
static bool is_identical(struct value a, struct value b) {
    if (a.kind != b.kind || a.flags != b.flags || a.size != b.size)
        return false;
    if (a.kind != VALUE_TUPLE)
        return is_scalar(a) && a.integer == b.integer;
    for (size_t i = 0; i < a.size; i++)
        if (!is_identical(a.items[i], b.items[i]))
            return false;
    return true;
}

static bool classify(struct trial *trial, uint64_t wanted, size_t lane) {
    struct region_results *results = trial->results;
    struct value outputs[REGION_MOST_REGISTERS];
    size_t count = 0;

    for (; wanted; wanted &= wanted - 1)
        outputs[count++] = lanes_register(results->plan->spare,
                                          results->region.registers[__builtin_ctzll(wanted)])[lane];

    for (size_t i = 0; goes_by_periods(results) && i < count; i++)
        if (periods_may_be_sample(outputs[i]))
            return false;

    /* Neighbouring codes often give the same, as days do of the month. */
    if (count == 1 && is_identical(*outputs, trial->output))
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

/* Those of some lanes that have gone the same way as the first, and which way that is. */
static lane_set find_alike(const struct trial *trial, lane_set set, struct route *route) {
    const struct value *failures = trial->results->plan->spare->failures;
    lane_set first = set & -set, others = 0;

    for (uint32_t steps = trial->steps; steps; steps &= steps - 1) {
        lane_set entering = trial->entering[__builtin_ctz(steps)];

        route->steps |= entering & first ? steps & -steps : 0;
        set &= entering & first ? entering : ~entering;
    }
    if (route->exit->to->opcode == OP_RECORD)
        return set;

    route->failure = failures[__builtin_ctzll(first)];
    for (size_t lane = lane_span(set); lane--;)
        others = 2 * others + ((failures[lane].kind != route->failure.kind) |
                               (failures[lane].flags != route->failure.flags));
    return set & ~others;
}

/* Gives the lanes whose codes now have the route. */
static lane_set assign(struct trial *trial, struct route route, const uint64_t *codes,
                       lane_set set) {
    struct region_results *results = trial->results;
    uint8_t *route_of = results->route_of;
    uint8_t number = is_mark(route.failure) ? find_route(results, route) : ROUTE_UNSURE;

    EACH_LANE (number != ROUTE_UNSURE && route.exit->outputs ? set : 0) {
        if (classify(trial, route.exit->outputs, lane))
            results->class_of[codes[lane]] = trial->class;
        else
            set &= ~THIS_LANE;
    }
    EACH_LANE (set)
        route_of[codes[lane]] = number;
    return number == ROUTE_UNSURE ? 0 : set;
}

static void work_out(struct region_results *results, const uint64_t *codes, size_t count) {
    struct value fields[LANES];
    struct trial trial = {results, fields, .output = BAIL};
    struct row_plan *plan = results->plan;
    lane_set unsure = first_lanes(count);

    (plan->scratch.size > BATCH_MEMORY / 2 ? arena_release : arena_reset)(&plan->scratch);
    run_trial(&trial, load_fields(&trial, codes, count));
    for (size_t i = 0; i < results->region.exit_count; i++) {
        for (lane_set left = trial.leaving[i], alike; left; left &= ~alike) {
            struct route route = {&results->region.exits[i], 0, UNTOUCHED};

            alike = find_alike(&trial, left, &route);
            unsure &= ~assign(&trial, route, codes, alike);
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

static struct region_results *results_new(struct row_plan *plan, const struct region *region,
                                          struct column *field) {
    struct region_results *results = row_plan_allocate(plan, 1, sizeof *results);
    size_t count = field->domain + field->odd_count;

    *results = (struct region_results){*region, plan, field, count, .route_count = FIRST_ROUTE};
    results->route_of = row_plan_allocate(plan, count, sizeof *results->route_of);
    results->class_of = row_plan_allocate(plan, count, sizeof *results->class_of);
    arena_defer(&plan->arena, release, results);
    return results;
}

static uint8_t work_out_one(struct region_results *results, uint64_t code) {
    results->route_of[code] = ROUTE_UNSURE;
    work_out(results, &code, 1);
    return results->route_of[code];
}

/* NULL unless the first period shows that the region looks no closer. */
static struct region_results *results_by_periods(struct row_plan *plan,
                                                 const struct region *region) {
    struct column *periods = region->only_reads ? NULL : periods_of(plan, region);
    if (!periods)
        return NULL;

    struct region_results *results = results_new(plan, region, periods);
    if (work_out_one(results, 0) == ROUTE_UNSURE)
        return NULL;
    periods_fill(plan, periods, region->entry->field);
    return results;
}

static struct region_results *find_results(struct row_plan *plan, const struct row_use *use) {
    struct column *field = use->field;
    struct region region;

    if (field->coding == CODING_FIELDS || !column_load(field) || !region_find(&region, plan, use) ||
        (region.only_reads && !field->odd_count))
        return NULL;

    size_t most_codes = plan->chunk->rows / (region_has_outputs(&region) ? 2 : 1);
    return results_by_periods(plan, &region)
               ?: field->domain + field->odd_count <= most_codes ? results_new(plan, &region, field)
                                                                 : NULL;
}

struct region_results *region_results_of(struct row_plan *plan, struct row_use *use) {
    if (!use->has_tried_results)
        use->results = find_results(plan, use);
    use->has_tried_results = true;
    return use->results;
}

/* Marks each of a column's texts in which the needle may lie, by searching them all as one. */
static void mark_holders(const struct column *field, struct slice needle, uint8_t *marks) {
    const uint32_t *offsets = field->texts.offsets, end = offsets[field->domain];
    struct value sought = value_str(needle.data, needle.size, 0);

    for (size_t code = 0; code < field->domain; code++) {
        uint32_t start = offsets[code];
        int64_t found = simd_find(value_str(field->texts.bytes + start, end - start, 0), sought);

        if (found < 0)
            return;
        while (offsets[code + 1] <= start + found)
            code++;
        marks[code] = true;
    }
}

/* The texts that hold no needle all end the record, so one is worked out for the rest. */
static void rule_out_texts(struct region_results *results) {
    struct row_plan *plan = results->plan;
    const struct instruction *entry = results->region.entry->at;
    const struct column *field = results->field;

    if (field->model.kind != VALUE_STR || field->domain < FEWEST_SEARCHED ||
        entry->opcode == OP_CONTAINS)
        return;

    struct needles needles = needles_find(plan->activation, entry, plan->externals_are_fixed);
    if (!needles.count)
        return;

    uint8_t *holds = row_plan_allocate(plan, field->domain + 1, 1), *route_of = results->route_of;
    for (size_t i = 0; i < needles.count; i++)
        mark_holders(field, needles.texts[i], holds);

    uint64_t sample = strlen((const char *)holds);
    uint8_t route = sample < field->domain ? work_out_one(results, sample) : ROUTE_UNSURE;
    if (route == ROUTE_UNSURE || results->routes[route].exit->to->opcode != OP_RECORD)
        return;
    for (size_t code = 0, count = field->domain; code < count; code++)
        route_of[code] = holds[code] ? route_of[code] : route;
}

/* The first code from this one on that has yet to be listed, or else their count. */
static size_t next_unknown(const struct region_results *results, size_t code) {
    const uint8_t *route_of = results->route_of;

    if (code == results->code_count || route_of[code] == ROUTE_UNKNOWN)
        return code;

    const uint8_t *found = memchr(route_of + code, ROUTE_UNKNOWN, results->code_count - code);
    return found ? (size_t)(found - route_of) : results->code_count;
}

void region_results_prepare(struct region_results *results, const uint32_t *rows, size_t count) {
    const uint8_t *route_of = results->route_of;
    uint64_t listed[LANES];
    size_t listed_count = 0;

    if (count >= results->code_count / LANES)
        rule_out_texts(results);
    if (count == results->plan->chunk->rows || !results->field->width) {
        for (size_t code = 0; (code = next_unknown(results, code)) < results->code_count; code++)
            list_code(results, code, listed, &listed_count);
    } else {
        WITH_CODES(
            results->field, for (size_t i = 0; i < count; i++) {
                if (route_of[codes[rows[i]]] == ROUTE_UNKNOWN)
                    list_code(results, codes[rows[i]], listed, &listed_count);
            })
    }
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
