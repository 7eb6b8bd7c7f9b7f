/*
 * Reads native forms and links them. In a pipeline each step has its own registers, and its returns
 * lead straight into the next step, so a record meets no calls on its way:
 *
 *     RECORD -> filter -> flatMap: NEXT -> map -> EMIT
 *       ^---------'------------------' ^-----------'
 */
#include "native/program.h"

#include "base/wire.h"
#include "native/compare.h"
#include "native/mapping.h"
#include "native/regex.h"
#include "record/codec.h"

enum form_flag {
    FORM_CHANGES = 1,    /* it may change a list or dict that it did not make */
    FORM_RUNS_EARLY = 2, /* it makes iterators whose items are worked out at once */
};

enum constant_kind {
    CONSTANT_VALUE,
    CONSTANT_SET,
    CONSTANT_PATTERN,
    CONSTANT_KINDS
};

enum {
    MISSING = 0, /* the register that holds BAIL */
    MOST_REGISTERS = 1 << 20,
    MOST_ARITY = 2,
    PATTERN_PARTS = 5
};

#define OPCODE_ENTRY(opcode, name, operands) {name, operands},
static const struct {
    const char *name;
    size_t operands;
} OPCODE_TABLE[] = {OPCODES(OPCODE_ENTRY)};

struct linker {
    struct program *program;
    VECTOR(struct instruction *) all;

    /* The form that was read last. */
    struct instruction *code;
    size_t count, flags;
    size_t register_count;
    uint32_t first_register, argument;

    /* In a pipeline. */
    struct instruction *open_end; /* a jump that is to lead to the next step */
    struct instruction *again;    /* where to go when done with the current value */
    uint32_t current;
};

static uint32_t add_register(struct linker *linker) {
    vector_push(&linker->program->registers, BAIL);
    return (uint32_t)((linker->program->registers.count - 1) * sizeof(struct value));
}

static uint32_t set_constant(struct linker *linker, uint32_t offset, struct value value) {
    linker->program->registers.items[offset / sizeof value] = value;
    return offset;
}

/* BAIL unless the register holds a constant. */
static struct value constant_at(const struct program *program, uint32_t offset) {
    return program->registers.items[offset / sizeof(struct value)];
}

static struct instruction *add(struct linker *linker, struct instruction instruction) {
    struct instruction *added =
        arena_copy(&linker->program->arena, &instruction, sizeof instruction);

    vector_push(&linker->all, added);
    return added;
}

static uint32_t read_register(struct linker *linker, struct wire *in) {
    uint64_t number = wire_below(in, linker->register_count);

    if (number == 1 && linker->argument)
        return linker->argument;
    return number ? linker->first_register + (uint32_t)((number - 1) * sizeof(struct value))
                  : MISSING;
}

static void read_shape(struct program *program, struct wire *in) {
    size_t count = wire_below(in, COUNT_OF(program->shape.operations) + 1);

    for (size_t i = 0; i < count; i++)
        program->shape.operations[i] = (enum reducer_operation)wire_below(in, REDUCER_LAST + 1);
    program->has_shape = count > 0;
    program->shape.fields = wire_number(in) ? count : 0;
}

static void read_constant(struct linker *linker, struct wire *in) {
    struct arena *arena = &linker->program->arena;
    uint32_t offset = read_register(linker, in);
    enum constant_kind kind = (enum constant_kind)wire_below(in, CONSTANT_KINDS);
    struct slice bytes = wire_bytes(in);
    struct value value = BAIL;

    bytes.data = arena_copy(arena, bytes.data, bytes.size);
    if (!codec_decode(&bytes, arena, &value))
        value = BAIL;
    else if (kind == CONSTANT_VALUE)
        value = mapping_constant(value, arena);
    else if (kind == CONSTANT_SET)
        value = is_sequence(value) ? mapping_constant_set(value, arena) : BAIL;
    else
        value = is_sequence(value) && value.size == PATTERN_PARTS ? regex_new(value, arena) : BAIL;
    in->failed |= is_bail(value);
    set_constant(linker, offset, value);
}

static enum opcode find_opcode(struct slice name, size_t operands) {
    for (size_t i = 0; i < COUNT_OF(OPCODE_TABLE); i++)
        if (name.size && slice_equal(name, slice_of(OPCODE_TABLE[i].name)) &&
            operands == OPCODE_TABLE[i].operands)
            return (enum opcode)i;
    return OP_CALL;
}

static void read_instruction(struct linker *linker, struct wire *in, struct instruction *into) {
    struct slice name = wire_bytes(in);

    *into = (struct instruction){.out = read_register(linker, in)};
    into->next = &linker->code[wire_below(in, linker->count)];
    into->other = &linker->code[wire_below(in, linker->count)];

    size_t count = wire_below(in, MOST_OPERANDS + 1);
    into->opcode = find_opcode(name, count);
    if (into->opcode != OP_CALL) {
        uint32_t *operands[] = {&into->a, &into->b, &into->c};

        for (size_t i = 0; i < MIN(count, COUNT_OF(operands)); i++)
            *operands[i] = read_register(linker, in);
        return;
    }

    struct operand *operands = arena_allocate(&linker->program->arena, count * sizeof *operands);
    into->primitive = primitive_find(name, count);
    into->operands = operands;
    into->count = (uint32_t)count;
    in->failed |= !into->primitive;
    for (size_t i = 0; into->primitive && i < count; i++)
        operands[i] =
            (struct operand){read_register(linker, in), primitive_kinds(into->primitive, i)};
}

/* Its first argument is in linker->argument, if that is set. */
static bool read_form(struct linker *linker, struct slice form, struct error *error) {
    struct program *program = linker->program;
    struct wire in = wire_over(form);

    program->arity = wire_below(&in, MOST_ARITY + 1);
    linker->flags = wire_number(&in);
    linker->register_count = wire_below(&in, MOST_REGISTERS);
    linker->first_register = add_register(linker);
    for (size_t i = 2; i < MAX(linker->register_count, MOST_ARITY + 1); i++)
        add_register(linker);
    read_shape(program, &in);
    for (size_t left = wire_count(&in); left; left--)
        read_constant(linker, &in);

    linker->count = wire_count(&in);
    linker->code = arena_allocate(&program->arena, linker->count * sizeof *linker->code);
    for (size_t i = 0; i < linker->count; i++) {
        read_instruction(linker, &in, &linker->code[i]);
        vector_push(&linker->all, &linker->code[i]);
    }
    if (in.failed || linker->count == 0)
        return error_set(error, EIO,
                         "a function's native form does not suit this engine: rebuild rddfs");
    return true;
}

static struct instruction jump_to(struct instruction *target) {
    return (struct instruction){OP_JUMP, .next = target};
}

/* A generator's function gives an object that only flatMap can use. */
static void forbid_yields(struct linker *linker) {
    for (struct instruction *at = linker->code; at < linker->code + linker->count; at++)
        if (at->opcode == OP_YIELD || at->opcode == OP_FINISH)
            at->opcode = OP_BAIL;
}

/* Appends an instruction to the pipeline, and makes its result the current value. */
static struct instruction *extend(struct linker *linker, struct instruction instruction) {
    struct instruction *added = add(linker, instruction);

    linker->open_end->next = added;
    linker->open_end = added->next = add(linker, jump_to(NULL));
    linker->current = added->out = add_register(linker);
    return added;
}

static void link_filter(struct linker *linker) {
    for (struct instruction *at = linker->code; at < linker->code + linker->count; at++) {
        if (at->opcode != OP_RETURN)
            continue;

        enum answer known = compare_truth(constant_at(linker->program, at->a));
        if (known == ANSWER_BAIL)
            *at = (struct instruction){OP_TRUE, .a = at->a, .next = linker->open_end,
                                       .other = linker->again};
        else
            *at = jump_to(known == ANSWER_YES ? linker->open_end : linker->again);
    }
}

static size_t count_opcode(const struct linker *linker, enum opcode opcode) {
    size_t count = 0;

    for (size_t i = 0; i < linker->count; i++)
        count += linker->code[i].opcode == opcode;
    return count;
}

static void link_map(struct linker *linker) {
    bool only = count_opcode(linker, OP_RETURN) == 1;

    linker->current = add_register(linker);
    for (struct instruction *at = linker->code; at < linker->code + linker->count; at++) {
        if (at->opcode != OP_RETURN)
            continue;
        if (only)
            linker->current = at->a;
        *at = (struct instruction){only ? OP_JUMP : OP_MOVE, linker->current, at->a,
                                   .next = linker->open_end};
    }
}

/* Later steps run once for each item, and then come back to the yield or the loop that gave it. */
static void link_flat_map(struct linker *linker) {
    bool only = count_opcode(linker, OP_RETURN) + count_opcode(linker, OP_YIELD) == 1;
    uint32_t cursor = add_register(linker);
    uint32_t resume = add_register(linker);
    struct instruction *done = linker->again;

    linker->current = add_register(linker);
    linker->again = add(linker, (struct instruction){OP_RESUME, .a = resume});
    for (struct instruction *at = linker->code; at < linker->code + linker->count; at++) {
        struct instruction *giver = at;
        struct instruction *back = at->next;

        if (at->opcode == OP_FINISH)
            *at = jump_to(done);
        if (at->opcode == OP_YIELD) {
            *at = (struct instruction){OP_MOVE, linker->current, .a = at->a};
        } else if (at->opcode == OP_RETURN) {
            giver = back =
                add(linker, (struct instruction){OP_NEXT, linker->current, cursor, .other = done});
            *at = (struct instruction){OP_ITERATE, cursor, at->a, .next = giver};
        } else {
            continue;
        }

        giver->next = linker->open_end;
        if (only)
            linker->again = back;
        else
            giver->next =
                add(linker, (struct instruction){OP_SUSPEND, resume, .next = linker->open_end,
                                                 .other = back});
    }
}

static uint32_t take_item(struct linker *linker, uint32_t pair, int64_t index) {
    uint32_t key = set_constant(linker, add_register(linker), value_int(index));

    return extend(linker, (struct instruction){OP_ITEM, .a = pair, .b = key})->out;
}

static bool link_step(struct linker *linker, struct kernel_step step, struct error *error) {
    bool keyed = step.kind == STEP_MAP_VALUES || step.kind == STEP_FLAT_MAP_VALUES;
    uint32_t pair = linker->current;
    uint32_t key = keyed ? take_item(linker, pair, 0) : MISSING;

    linker->argument = keyed ? take_item(linker, pair, 1) : pair;
    if (!read_form(linker, step.form, error))
        return false;
    linker->open_end->next = linker->code;
    linker->open_end = add(linker, jump_to(NULL));

    if (step.kind == STEP_FLAT_MAP || step.kind == STEP_FLAT_MAP_VALUES)
        link_flat_map(linker);
    else if (step.kind == STEP_FILTER)
        link_filter(linker);
    else
        link_map(linker);
    forbid_yields(linker);
    if (keyed)
        extend(linker, (struct instruction){OP_PAIR, .a = key, .b = linker->current});
    return true;
}

static struct instruction *past_jumps(struct instruction *instruction) {
    while (instruction && instruction->opcode == OP_JUMP)
        instruction = instruction->next;
    return instruction;
}

/* Puts faster opcodes in the place of common shapes. */
static void specialise(const struct program *program, struct instruction *at) {
    struct value key = constant_at(program, at->b);

    if (at->opcode == OP_ITEM && key.kind == VALUE_INT && (uint64_t)key.integer <= UINT32_MAX) {
        at->opcode = OP_INDEX;
        at->count = (uint32_t)key.integer;
    } else if (at->opcode == OP_PAIR && at->next && at->next->opcode == OP_EMIT &&
               at->next->a == at->out) {
        at->opcode = OP_EMIT_PAIR;
    }
}

static bool finish(struct linker *linker, bool linked) {
    vector_each (each, &linker->all) {
        (*each)->next = past_jumps((*each)->next);
        (*each)->other = past_jumps((*each)->other);
        if (linked)
            specialise(linker->program, *each);
    }
    vector_release(&linker->all);
    return linked;
}

bool program_link_function(struct program *program, struct slice form, struct error *error) {
    struct linker linker = {.program = program};

    add_register(&linker);
    if (!read_form(&linker, form, error))
        return finish(&linker, false);
    forbid_yields(&linker);
    program->entry = linker.code;
    return finish(&linker, true);
}

bool program_link_pipeline(struct program *program, const struct kernel_step *steps, size_t count,
                           struct error *error) {
    struct linker linker = {.program = program};
    size_t flags = 0;

    add_register(&linker);
    linker.open_end = add(&linker, jump_to(NULL));
    program->entry = linker.again = extend(&linker, (struct instruction){.opcode = OP_RECORD});

    struct instruction *start = linker.open_end;
    uint32_t record = linker.current;
    for (size_t i = 0; i < count; i++) {
        if (!link_step(&linker, steps[i], error))
            return finish(&linker, false);

        /* An earlier step's iterator should have seen the change. */
        if ((linker.flags & FORM_CHANGES) && (flags & FORM_RUNS_EARLY))
            linker.code->opcode = OP_BAIL;
        flags |= linker.flags;
    }
    *linker.open_end = (struct instruction){OP_EMIT, .a = linker.current, .next = linker.again};
    if (flags & FORM_CHANGES)
        program->entry->next =
            add(&linker, (struct instruction){OP_ADOPT, record, record, .next = start});
    return finish(&linker, true);
}

void program_release(struct program *program) {
    arena_release(&program->arena);
    vector_release(&program->registers);
}
