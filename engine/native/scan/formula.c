#include "native/scan/formula.h"

#include <math.h>

#include "native/scan/data_flow.h"

enum {
    MOST_DEPTH = 4,
    ROWS_AT_ONCE = 512
};

/* Ints up to here are floats too, so dividing them rounds once. */
static const double LARGEST_INT = 0x1p52, LARGEST_FLOAT = 1e300;

union number {
    int64_t integer;
    double real;
};

static char sign_of(const struct instruction *at) {
    switch (at->opcode) {
    case OP_ADD:
        return '+';
    case OP_SUBTRACT:
        return '-';
    case OP_MULTIPLY:
        return '*';
    default:
        return at->opcode == OP_CALL && strcmp(at->primitive->name, "divide") == 0 ? '/' : 0;
    }
}

/* NaN unless it is a number that may take part. */
static double magnitude(struct value value) {
    if (value.kind == VALUE_INT && fabs((double)value.integer) <= LARGEST_INT)
        return fabs((double)value.integer);
    return value.kind == VALUE_FLOAT && isfinite(value.real) ? fabs(value.real) : NAN;
}

static double largest_of(struct term term) {
    if (term.formula)
        return term.formula->largest;
    if (term.constant)
        return magnitude(*term.constant);
    if (!term.column || term.column->odd_count)
        return NAN;

    double least = magnitude(term.column->least), greatest = magnitude(term.column->greatest);
    return isnan(least) || least > greatest ? least : greatest;
}

static bool is_float(struct term term) {
    if (term.formula)
        return term.formula->is_float;
    if (term.constant)
        return term.constant->kind == VALUE_FLOAT;
    return term.column && term.column->least.kind == VALUE_FLOAT;
}

static unsigned depth_of(struct term term) {
    return term.formula ? term.formula->depth : 0;
}

static struct term operand_at(struct row_plan *plan, const struct walk *walk, uint32_t offset) {
    struct term term = walk_term(walk, offset);
    struct value constant = walk_constant(plan, walk, offset);

    if (!term_varies(term))
        term.constant = arena_copy(&plan->arena, &constant, sizeof constant);
    return term;
}

const struct formula *formula_at(struct row_plan *plan, const struct walk *walk) {
    struct formula formula = {sign_of(walk->at)};
    uint32_t offsets[MOST_OPERANDS];

    if (!formula.sign || flow_operands(plan, walk->at, offsets) != COUNT_OF(formula.operands))
        return NULL;

    struct term a = formula.operands[0] = operand_at(plan, walk, offsets[0]);
    struct term b = formula.operands[1] = operand_at(plan, walk, offsets[1]);
    double x = largest_of(a), y = largest_of(b);
    if (isnan(x) || isnan(y) || (a.constant && b.constant) ||
        (formula.sign == '/' && (!b.constant || !y)))
        return NULL;

    formula.depth = MAX(depth_of(a), depth_of(b)) + 1;
    formula.is_float = formula.sign == '/' || is_float(a) || is_float(b);
    formula.largest = formula.sign == '*' ? x * y : formula.sign == '/' ? x / y : x + y;
    if (formula.depth > MOST_DEPTH ||
        formula.largest > (formula.is_float ? LARGEST_FLOAT : LARGEST_INT))
        return NULL;
    return arena_copy(&plan->arena, &formula, sizeof formula);
}

static bool load_operand(struct term term) {
    struct column *column = term.column;

    if (term.formula)
        return formula_load(term.formula);
    return !column ||
           (column_load(column) && !column->odd_count && column->model.kind == column->least.kind);
}

bool formula_load(const struct formula *formula) {
    return load_operand(formula->operands[0]) && load_operand(formula->operands[1]);
}

static void get_operand(struct term term, bool as_float, const uint32_t *rows, size_t count,
                        union number *numbers) {
    if (term.formula)
        formula_integers(term.formula, rows, count, &numbers->integer);
    else if (term.column)
        column_integers(term.column, rows, count, &numbers->integer);
    else
        for (size_t i = 0; i < count; i++)
            numbers[i].integer = term.constant->integer;

    if (as_float && !is_float(term))
        for (size_t i = 0; i < count; i++)
            numbers[i].real = (double)numbers[i].integer;
}

/* Ints are unsigned here, since a damaged Parquet file may have false bounds. */
HOT void apply(char sign, bool as_floats, const union number *a, const union number *b,
               size_t count, int64_t *results) {
    for (size_t i = 0; as_floats && i < count; i++) {
        double x = a[i].real, y = b[i].real;

        results[i] = value_float(sign == '+'   ? x + y
                                 : sign == '-' ? x - y
                                 : sign == '*' ? x * y
                                               : x / y)
                         .integer;
    }
    for (size_t i = 0; !as_floats && i < count; i++) {
        uint64_t x = (uint64_t)a[i].integer, y = (uint64_t)b[i].integer;

        results[i] = (int64_t)(sign == '+' ? x + y : sign == '-' ? x - y : x * y);
    }
}

void formula_integers(const struct formula *formula, const uint32_t *rows, size_t count,
                      int64_t *integers) {
    union number a[ROWS_AT_ONCE], b[ROWS_AT_ONCE];

    for (size_t first = 0; first < count; first += ROWS_AT_ONCE) {
        size_t some = MIN(count - first, ROWS_AT_ONCE);

        get_operand(formula->operands[0], formula->is_float, rows + first, some, a);
        get_operand(formula->operands[1], formula->is_float, rows + first, some, b);
        if (formula->sign == '*')
            apply('*', formula->is_float, a, b, some, integers + first);
        else
            apply(formula->sign, formula->is_float, a, b, some, integers + first);
    }
}
