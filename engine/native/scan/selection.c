#include "native/scan/selection.h"

#include "native/scan/data_flow.h"
#include "native/scan/formula.h"
#include "native/scan/region_results.h"

enum {
    MOST_KEYS = 1 << 18,
    FEW_KEYS = 256,
    COUNTERS = 4, /* for each of few keys, so that no count waits for the one before */
    WORD_BITS = 64
};

/* Rows that have come the same way. Those with the same key have also the same registers, but for
 * what the walk holds. */
struct subset {
    const uint32_t *rows;
    size_t count;
    const uint32_t *keys; /* NULL while there is only one */
    size_t key_count;     /* 0 if they are not to be tallied */
    size_t depth;         /* the levels before this one are in use */
    bool is_measured;
};

static void select_from(struct selection *selection, struct walk walk, struct subset subset);

static uint32_t *rows_new(void) {
    return memory_resize(NULL, CHUNK_MOST_ROWS + 1, sizeof(uint32_t));
}

static const uint32_t *every_row(size_t count) {
    static uint32_t *rows;
    static size_t filled;

    for (rows = rows ?: rows_new(); filled < count; filled++)
        rows[filled] = (uint32_t)filled;
    return rows;
}

static struct level *take_level(struct selection *selection, struct subset *subset) {
    struct level *level = &selection->levels[subset->depth++];

    ASSERT(subset->depth <= SELECTION_MOST_DEPTH);
    if (!level->rows)
        *level = (struct level){rows_new(), rows_new()};
    return level;
}

/* Keeps, without a branch, the rows whose `code` meets a condition. The first test of a chunk sees
 * all its rows, and so has a loop of its own. */
#define NARROW(selection, some, column, condition)                                                 \
    do {                                                                                           \
        const struct subset all = (some);                                                          \
        const struct level to = *take_level(selection, &(some));                                   \
        size_t kept = 0;                                                                           \
                                                                                                   \
        WITH_CODES(                                                                                \
            column,                                                                                \
            if (!all.keys && all.count == (column)->chunk->rows) {                                 \
                _Pragma("GCC unroll 4") for (size_t row = 0; row < all.count; row++) {             \
                    uint64_t code = codes[row];                                                    \
                                                                                                   \
                    to.rows[kept] = (uint32_t)row;                                                 \
                    kept += (condition);                                                           \
                }                                                                                  \
            } else for (size_t i = 0; i < all.count; i++) {                                        \
                uint32_t row = all.rows[i];                                                        \
                uint64_t code = codes[row];                                                        \
                                                                                                   \
                to.rows[kept] = row;                                                               \
                if (all.keys)                                                                      \
                    to.keys[kept] = all.keys[i];                                                   \
                kept += (condition);                                                               \
            })                                                                                     \
        (some).rows = to.rows;                                                                     \
        (some).keys = all.keys ? to.keys : NULL;                                                   \
        (some).count = kept;                                                                       \
    } while (0)

static struct subset with_route(struct selection *selection, struct subset subset,
                                const struct region_results *results, uint8_t route) {
    const uint8_t *route_of = results->route_of;

    NARROW(selection, subset, results->field, route_of[code] == route);
    return subset;
}

/* The rows whose codes are among the `span` from `first` on, or else the others. */
static struct subset with_codes(struct selection *selection, struct subset subset,
                                const struct column *column, uint64_t first, uint64_t span,
                                bool inside) {
    if (column->width)
        NARROW(selection, subset, column, (code - first < span) == inside);
    else if ((first == 0 && span) != inside)
        subset.count = 0;
    return subset;
}

#define UNROLLED(i, count) _Pragma("GCC unroll 4") for (size_t i = 0; i < (count); i++)

/* Tells rows apart by their codes, or by the classes of those, if there is still room. */
static void add_to_keys(struct selection *selection, struct subset *subset,
                        const struct column *column, const uint32_t *class_of, uint64_t classes) {
    const struct subset all = *subset;

    if (classes > MOST_KEYS || classes * all.key_count > MOST_KEYS ||
        all.depth == SELECTION_MOST_DEPTH)
        subset->key_count = 0;
    if (!subset->key_count || classes == 1 || !column->width)
        return;

    uint32_t *keys = take_level(selection, subset)->keys;
    if (class_of)
        WITH_CODES(column, UNROLLED(i, all.count) keys[i] = class_of[codes[all.rows[i]]])
    else
        WITH_CODES(column, UNROLLED(i, all.count) keys[i] = (uint32_t)codes[all.rows[i]])
    if (all.keys)
        UNROLLED(i, all.count) keys[i] += all.keys[i] * (uint32_t)classes;
    subset->keys = keys;
    subset->key_count *= classes;
}

static void add_term_to_keys(struct selection *selection, struct subset *subset, struct term term) {
    struct column *column = term.column;

    for (size_t i = 0; i < term.item_count; i++)
        add_term_to_keys(selection, subset, term.items[i]);
    for (size_t i = 0; term.formula && i < COUNT_OF(term.formula->operands); i++)
        add_term_to_keys(selection, subset, term.formula->operands[i]);
    if (!column)
        return;
    if (subset->key_count && column->coding != CODING_FIELDS && column_load(column))
        add_to_keys(selection, subset, column, NULL, column->domain + column->odd_count);
    else
        subset->key_count = 0;
}

/* Chooses the subset's row number i, to stand for so many. */
static inline void choose(struct selection *selection, const struct subset *subset, size_t i,
                          uint32_t count) {
    uint32_t row = subset->rows[i];

    selection->chosen[row / WORD_BITS] |= UINT64_C(1) << row % WORD_BITS;
    if (!selection->tally)
        return;
    selection->counts[row] = count;
    selection->groups[row] = subset->is_measured ? selection->measures.groups[i] : NO_GROUP;
    selection->tallied += count;
}

static void choose_all(struct selection *selection, struct subset subset) {
    if (subset.count == selection->plan->chunk->rows) {
        selection->count = selection->tallied = subset.count;
        return;
    }
    for (size_t i = 0; i < subset.count; i++)
        choose(selection, &subset, i, 1);
}

static void choose_first_of_few_keys(struct selection *selection, struct subset subset) {
    uint32_t counters[COUNTERS][FEW_KEYS] = {0}, *counts = counters[0];
    size_t distinct = 0;

    UNROLLED(i, subset.count) counters[i % COUNTERS][subset.keys[i]]++;
    for (size_t key = 0; key < subset.key_count; key++) {
        for (size_t other = 1; other < COUNTERS; other++)
            counts[key] += counters[other][key];
        distinct += counts[key] > 0;
    }
    for (size_t i = 0; distinct; i++) {
        if (UNLIKELY(counts[subset.keys[i]])) {
            choose(selection, &subset, i, counts[subset.keys[i]]);
            counts[subset.keys[i]] = 0;
            distinct--;
        }
    }
}

static void choose_first_of_many_keys(struct selection *selection, struct subset subset) {
    uint32_t *counts = selection->key_counts =
        selection->key_counts ?: memory_new(MOST_KEYS, sizeof *counts);
    uint32_t *firsts = selection->listed;
    size_t distinct = 0;

    for (size_t i = 0; i < subset.count; i++) {
        firsts[distinct] = (uint32_t)i;
        distinct += !counts[subset.keys[i]]++;
    }
    for (size_t i = 0; i < distinct; i++) {
        uint32_t *count = &counts[subset.keys[firsts[i]]];

        choose(selection, &subset, firsts[i], *count);
        *count = 0;
    }
}

static void choose_by_keys(struct selection *selection, struct subset subset) {
    if (!subset.key_count)
        choose_all(selection, subset);
    else if (!subset.keys)
        choose(selection, &subset, 0, (uint32_t)subset.count);
    else if (subset.key_count <= FEW_KEYS)
        choose_first_of_few_keys(selection, subset);
    else
        choose_first_of_many_keys(selection, subset);
}

static bool can_be_measure(struct term term) {
    struct column *column = term.column;

    if (term.formula)
        return formula_load(term.formula);
    return column && column->coding != CODING_FIELDS && column_load(column) &&
           (column->model.kind == VALUE_INT || column->model.kind == VALUE_FLOAT ||
            value_has(column->model, KIND_TIME));
}

static void keep_measures(struct selection *selection, struct subset subset,
                          const struct term *terms) {
    struct measures *measures = &selection->measures;
    uint32_t *keys = selection->measured_keys = selection->measured_keys ?: rows_new();

    if (subset.keys)
        memcpy(keys, subset.keys, subset.count * sizeof *keys);
    else
        memset(keys, 0, subset.count * sizeof *keys);
    *measures = (struct measures){subset.count, subset.key_count, keys};

    for (size_t i = 0; i < TALLY_MOST_FIELDS; i++) {
        int64_t **integers = &selection->integers[i];

        if (!term_varies(terms[i]))
            continue;
        *integers = *integers ?: memory_resize(NULL, CHUNK_MOST_ROWS, sizeof **integers);
        if (terms[i].formula)
            formula_integers(terms[i].formula, subset.rows, subset.count, *integers);
        else
            column_integers(terms[i].column, subset.rows, subset.count, *integers);
        measures->fields[i] = *integers;
    }
}

/* False unless the record's last deed is to emit a pair with measures. */
static bool measure(struct selection *selection, const struct walk *walk, struct subset *subset) {
    const struct tally *tally = selection->tally;
    struct term pair = walk_term(walk, walk->at->a);
    struct term terms[TALLY_MOST_FIELDS] = {0};
    size_t found = 0;

    if (!subset->key_count || !tally->takes_measures || selection->measures.count ||
        walk->at->opcode != OP_EMIT || walk->at->next->opcode != OP_RECORD ||
        pair.item_count != 2 || pair.items[1].item_count != tally->fields)
        return false;

    const struct term *fields = tally->fields ? pair.items[1].items : &pair.items[1];
    add_term_to_keys(selection, subset, pair.items[0]);
    for (size_t i = 0; i < MAX(tally->fields, 1); i++) {
        if (can_be_measure(fields[i]))
            terms[i] = fields[i];
        else
            add_term_to_keys(selection, subset, fields[i]);
        found += term_varies(terms[i]);
    }
    subset->is_measured = found && subset->key_count;
    if (subset->is_measured)
        keep_measures(selection, *subset, terms);
    return true;
}

static void stop_at(struct selection *selection, const struct walk *walk, struct subset subset) {
    if (!measure(selection, walk, &subset))
        for (size_t i = 0; subset.key_count && i < walk->held_count; i++)
            if (flow_is_live(selection->plan, walk->at, walk->held[i].offset))
                add_term_to_keys(selection, &subset, walk->held[i].term);
    choose_by_keys(selection, subset);
}

static void leave_out(struct selection *selection, uint32_t steps, size_t count) {
    for (; steps; steps &= steps - 1)
        selection->step_records[__builtin_ctz(steps)] += count;
}

static void follow_route(struct selection *selection, struct walk walk, struct subset subset,
                         const struct region_results *results, uint8_t number) {
    const struct route *route = &results->routes[number];

    if (number == ROUTE_UNSURE) {
        choose_all(selection, subset);
        return;
    }

    /* A register that the region may have left alone still tells rows apart. */
    for (size_t i = 0; i < results->region.register_count; i++) {
        if (term_varies(walk_term(&walk, results->region.registers[i])) &&
            route->exit->outputs >> i & 1)
            subset.key_count = 0;
        walk_forget(&walk, results->region.registers[i]);
    }
    walk.steps |= row_plan_step_bit(selection->plan, walk.at) | route->steps;
    walk.at = route->exit->to;
    if (route->exit->outputs)
        add_to_keys(selection, &subset, results->field, results->class_of, results->outputs.count);
    select_from(selection, walk, subset);
}

static void follow_region(struct selection *selection, struct walk walk, struct subset subset,
                          struct region_results *results) {
    size_t left = subset.count;

    region_results_prepare(results, subset.rows, subset.count);

    /* One route takes all that the others leave. If that ends the record, it needs no search. */
    size_t first = results->has_unsure ? ROUTE_UNSURE : FIRST_ROUTE, ending = 0;
    if (first + 1 == results->route_count) {
        follow_route(selection, walk, subset, results, (uint8_t)first);
        return;
    }
    for (size_t number = first; number < results->route_count && left; number++) {
        if (!ending && number != ROUTE_UNSURE &&
            results->routes[number].exit->to->opcode == OP_RECORD) {
            ending = number;
            continue;
        }

        struct subset some = with_route(selection, subset, results, (uint8_t)number);
        left -= some.count;
        follow_route(selection, walk, some, results, (uint8_t)number);
    }
    leave_out(selection,
              walk.steps | row_plan_step_bit(selection->plan, walk.at) |
                  results->routes[ending].steps,
              left);
}

/* Chooses the rows that are odd in a column, and gives the others. */
static struct subset without_odd(struct selection *selection, struct subset subset,
                                 struct column *column) {
    if (!column->odd_count)
        return subset;
    if (!column_load(column))
        return (struct subset){0};
    choose_all(selection, with_codes(selection, subset, column, 0, column->domain, false));
    return with_codes(selection, subset, column, 0, column->domain, true);
}

/* The first code whose value is past this order, in a column whose codes rise with its values. */
static uint64_t first_code_past(const struct comparison *comparison, enum order order) {
    uint64_t low = 0, high = comparison->column->domain;

    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        struct value value;

        column_decode(comparison->column, &middle, 1, &value, 1, NULL);
        if (compare_order(value, comparison->constant) > order)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool codes_rise(struct column *column) {
    return column_load(column) &&
           (column->coding == CODING_DECIMALS ||
            (column->coding == CODING_INTEGERS && column->model.kind != VALUE_FLOAT));
}

static void follow_comparison(struct selection *selection, struct walk walk, struct subset subset,
                              const struct comparison *comparison) {
    const bool *holds = comparison->holds;
    uint64_t first =
        holds[ORDER_LESS]
            ? 0
            : first_code_past(comparison, holds[ORDER_EQUAL] ? ORDER_LESS : ORDER_EQUAL);
    uint64_t end = holds[ORDER_GREATER]
                       ? comparison->column->domain
                       : first_code_past(comparison, holds[ORDER_EQUAL] ? ORDER_EQUAL : ORDER_LESS);
    struct walk holding = walk, failing = walk;

    walk_pass(selection->plan, &holding, walk.at->next, NULL);
    walk_pass(selection->plan, &failing, walk.at->other, NULL);

    struct subset some =
        with_codes(selection, subset, comparison->column, first, end - first, true);
    select_from(selection, holding, some);
    if (failing.at->opcode == OP_RECORD)
        leave_out(selection, failing.steps, subset.count - some.count);
    else
        select_from(selection, failing,
                    with_codes(selection, subset, comparison->column, first, end - first, false));
}

/* Comparing many codes as numbers is quicker than working each of them out. */
static bool is_compared_by_code(struct selection *selection, const struct walk *walk,
                                struct column *field) {
    struct comparison comparison;

    return field->domain > FEW_KEYS && walk_comparison(selection->plan, walk, &comparison) &&
           comparison.column == field && codes_rise(field);
}

static void follow_field(struct selection *selection, struct walk walk, struct subset subset,
                         struct row_use *use) {
    struct walk past = walk;

    walk_pass(selection->plan, &past, walk.at->next, use->field);

    struct region_results *results = is_compared_by_code(selection, &past, use->field)
                                         ? NULL
                                         : region_results_of(selection->plan, use);
    if (results)
        follow_region(selection, walk, subset, results);
    else
        select_from(selection, past, without_odd(selection, subset, use->field));
}

static void select_from(struct selection *selection, struct walk walk, struct subset subset) {
    struct comparison comparison;

    if (!subset.count)
        return;

    /* Each turn counts as a level, which ends the walk of a loop too. */
    struct row_use *use = walk_to_field(selection->plan, &walk);
    bool has_room = subset.depth + 3 < SELECTION_MOST_DEPTH;
    subset.depth += has_room;
    if (walk.at->opcode == OP_RECORD)
        leave_out(selection, walk.steps, subset.count);
    else if (has_room && use)
        follow_field(selection, walk, subset, use);
    else if (has_room && walk_comparison(selection->plan, &walk, &comparison) &&
             codes_rise(comparison.column))
        follow_comparison(selection, walk, subset, &comparison);
    else
        stop_at(selection, &walk, subset);
}

void selection_make(struct selection *selection, struct row_plan *plan, const struct tally *tally) {
    struct chunk *chunk = plan->chunk;
    size_t words = (chunk->rows + WORD_BITS - 1) / WORD_BITS;
    struct subset all = {every_row(chunk->rows), chunk->rows, .key_count = tally != NULL};

    ASSERT(plan->program->steps.count <= WALK_MOST_STEPS);
    selection->plan = plan;
    selection->listed = selection->listed ?: rows_new();
    selection->counts = selection->counts ?: rows_new();
    selection->groups = selection->groups ?: rows_new();
    selection->tally = tally;
    selection->measures = (struct measures){0};
    selection->chosen = row_plan_allocate(plan, words, sizeof *selection->chosen);
    selection->rows = all.rows;
    selection->count = selection->tallied = 0;
    memset(selection->step_records, 0, sizeof selection->step_records);

    bool has_fields = chunk->columns->coding == CODING_FIELDS;
    select_from(selection, walk_start(plan),
                has_fields ? without_odd(selection, all, chunk->columns) : all);
    if (selection->count)
        return;

    selection->rows = selection->listed;
    for (size_t word = 0; word < words; word++)
        for (uint64_t bits = selection->chosen[word]; bits; bits &= bits - 1)
            selection->listed[selection->count++] =
                (uint32_t)(word * WORD_BITS) + (uint32_t)__builtin_ctzll(bits);
}

void selection_release(struct selection *selection) {
    for (size_t i = 0; i < SELECTION_MOST_DEPTH; i++) {
        free(selection->levels[i].rows);
        free(selection->levels[i].keys);
    }
    free(selection->listed);
    free(selection->counts);
    free(selection->groups);
    free(selection->key_counts);
    free(selection->measured_keys);
    for (size_t i = 0; i < TALLY_MOST_FIELDS; i++)
        free(selection->integers[i]);
}
