/*
 * Reads native forms and assembles them. In a pipeline each step has its own registers, and what it
 * yields goes straight into the next step, so a record meets no calls on its way:
 *
 *     RECORD -> filter -> flatMap: NEXT -> map -> EMIT
 *       ^---------'------------------' ^-----------'
 */
#include "native/vm/program.h"

#include "base/wire.h"
#include "native/library/regex.h"
#include "native/types/mapping.h"
#include "native/types/set.h"
#include "record/codec.h"
#include "record/shape.h"

enum constant_kind {
    CONSTANT_VALUE,
    CONSTANT_SET,
    CONSTANT_PATTERN,
    CONSTANT_SHAPE, /* its description, which stands for its number */
    CONSTANT_KINDS
};

enum {
    MISSING = 0, /* the register that holds BAIL */
    MOST_REGISTERS = 1 << 20,
    MOST_ORDERED = 4096
};

#define OPCODE_ENTRY(opcode, name, operands) {name, operands},
static const struct {
    const char *name;
    size_t operands;
} OPCODE_TABLE[] = {OPCODES(OPCODE_ENTRY)};

struct assembler {
    struct program *program;
    VECTOR(struct instruction *) all;
    struct instruction *uncaught;

    /* The form that was read last. */
    struct instruction *code;
    size_t count;
    struct site *sites;
    size_t site_count, register_count;
    uint32_t first_register, argument;

    /* In a pipeline. */
    struct instruction *open_end; /* a jump that is to lead to the next step */
    struct instruction *again;    /* where to go when done with the current value */
};

static uint32_t add_register(struct assembler *assembler) {
    vector_push(&assembler->program->registers, BAIL);
    return (uint32_t)((assembler->program->registers.count - 1) * sizeof(struct value));
}

/* BAIL unless the register holds a constant. */
static struct value *constant_at(const struct program *program, uint32_t offset) {
    ASSERT(program_has_register(program, offset));
    return &program->registers.items[offset / sizeof(struct value)];
}

static struct instruction *add(struct assembler *assembler, struct instruction instruction) {
    instruction.fail = assembler->uncaught;

    struct instruction *added =
        arena_copy(&assembler->program->arena, &instruction, sizeof instruction);
    vector_push(&assembler->all, added);
    return added;
}

static uint32_t read_register(struct assembler *assembler, struct wire *in) {
    uint64_t number = wire_below(in, assembler->register_count);

    if (number == 1 && assembler->argument)
        return assembler->argument;
    return number ? assembler->first_register + (uint32_t)((number - 1) * sizeof(struct value))
                  : MISSING;
}

static void read_shape(struct program *program, struct wire *in) {
    size_t count = wire_below(in, COUNT_OF(program->shape.operations) + 1);

    for (size_t i = 0; i < count; i++)
        program->shape.operations[i] = (enum reducer_operation)wire_below(in, REDUCER_LAST + 1);
    for (size_t i = 0; i < count; i++) {
        program->shape.sources[i] = (enum reducer_source)wire_below(in, REDUCER_ONE + 1);
        program->shape.is_uneven |= program->shape.sources[i] != REDUCER_ALIKE;
    }
    program->has_shape = count > 0;
    program->shape.fields = wire_number(in) ? count : 0;
}

static struct value make_constant(enum constant_kind kind, struct value value,
                                  struct arena *arena) {
    const struct shape *shape;

    switch (kind) {
    case CONSTANT_SET:
        return is_sequence(value) ? set_constant(value, arena) : BAIL;
    case CONSTANT_PATTERN:
        return regex_new(value, arena);
    case CONSTANT_SHAPE:
        shape = value.kind == VALUE_BYTES ? shape_intern(value_slice(value)) : NULL;
        return shape ? value_int(shape->number) : BAIL;
    default:
        return mapping_constant(value, arena);
    }
}

static void read_constant(struct assembler *assembler, struct wire *in) {
    struct arena *arena = &assembler->program->arena;
    uint32_t offset = read_register(assembler, in);
    enum constant_kind kind = (enum constant_kind)wire_below(in, CONSTANT_KINDS);
    struct slice bytes = wire_bytes(in);
    struct value value;

    bytes.data = arena_copy(arena, bytes.data, bytes.size);
    value = codec_decode(&bytes, arena, &value) ? make_constant(kind, value, arena) : BAIL;
    in->failed |= is_bail(value);
    *constant_at(assembler->program, offset) = value;
}

static void read_externals(struct assembler *assembler, struct wire *in,
                           struct program_step *step) {
    step->external_count = wire_count(in);

    uint32_t *externals =
        arena_allocate(&assembler->program->arena, step->external_count * sizeof *externals);
    for (size_t i = 0; i < step->external_count; i++)
        externals[i] = read_register(assembler, in);
    step->externals = externals;
}

static void read_sites(struct assembler *assembler, struct wire *in) {
    struct program *program = assembler->program;

    assembler->site_count = wire_count(in);
    assembler->sites =
        arena_allocate(&program->arena, assembler->site_count * sizeof *assembler->sites);
    for (uint32_t i = 0; i < assembler->site_count; i++) {
        struct site *site = &assembler->sites[i];

        *site = (struct site){.step = (uint32_t)program->steps.count, .number = i};
        site->access = (enum access)wire_below(in, ACCESS_USER + 1);
        site->is_fallback = wire_number(in);
        site->caught = (uint32_t)wire_number(in);
    }
}

static enum opcode find_opcode(struct slice name, size_t operands) {
    if (slice_equal(name, slice_of("call_out")))
        return OP_CALL_OUT;
    for (size_t i = 0; i < COUNT_OF(OPCODE_TABLE); i++)
        if (name.size && slice_equal(name, slice_of(OPCODE_TABLE[i].name)) &&
            operands == OPCODE_TABLE[i].operands)
            return (enum opcode)i;
    return OP_CALL;
}

static void read_call(struct assembler *assembler, struct wire *in, struct slice name,
                      struct instruction *into) {
    struct operand *operands =
        arena_allocate(&assembler->program->arena, into->count * sizeof *operands);

    if (into->opcode == OP_CALL)
        into->primitive = primitive_find(name, into->count);
    in->failed |= !into->primitive;
    into->operands = operands;
    for (size_t i = 0; !in->failed && i < into->count; i++) {
        operands[i].offset = read_register(assembler, in);
        operands[i].kinds = into->opcode == OP_CALL ? primitive_kinds(into->primitive, i) : 0;
    }
}

static void read_instruction(struct assembler *assembler, struct wire *in,
                             struct instruction *into) {
    struct slice name = wire_bytes(in);

    *into = (struct instruction){.out = read_register(assembler, in)};
    into->next = &assembler->code[wire_below(in, assembler->count)];
    into->other = &assembler->code[wire_below(in, assembler->count)];

    size_t fail = wire_below(in, assembler->count + 1);
    size_t site = wire_below(in, assembler->site_count + 1);
    size_t count = wire_below(in, MOST_OPERANDS + 1);
    into->fail = fail ? &assembler->code[fail - 1] : assembler->uncaught;
    into->site = site ? &assembler->sites[site - 1] : NULL;
    into->opcode = find_opcode(name, count);
    if (into->opcode == OP_CALL || into->opcode == OP_CALL_OUT) {
        into->count = (uint32_t)count;
        read_call(assembler, in, name, into);
        return;
    }

    uint32_t *operands[] = {&into->a, &into->b, &into->c};
    for (size_t i = 0; i < MIN(count, COUNT_OF(operands)); i++)
        *operands[i] = read_register(assembler, in);
}

/* Its first argument is in assembler->argument, if that is set. */
static bool read_form(struct assembler *assembler, struct slice form, struct error *error) {
    struct program *program = assembler->program;
    struct wire in = wire_over(form);
    struct program_step step = {.input = assembler->argument};

    program->flags |= (unsigned)wire_number(&in);
    assembler->register_count = wire_below(&in, MOST_REGISTERS);
    assembler->first_register = add_register(assembler);
    for (size_t i = 2; i < MAX(assembler->register_count, MOST_ARITY + 1); i++)
        add_register(assembler);
    read_shape(program, &in);
    for (size_t left = wire_count(&in); left; left--)
        read_constant(assembler, &in);
    read_externals(assembler, &in, &step);
    read_sites(assembler, &in);

    step.count = assembler->count = wire_count(&in);
    assembler->code = arena_allocate(&program->arena, assembler->count * sizeof *assembler->code);
    step.counter = step.code = assembler->code;
    for (size_t i = 0; i < assembler->count; i++) {
        read_instruction(assembler, &in, &assembler->code[i]);
        vector_push(&assembler->all, &assembler->code[i]);
    }
    vector_push(&program->steps, step);
    if (in.failed || assembler->count == 0)
        return error_set(error, EIO,
                         "a function's native form does not suit this engine: rebuild rddfs");
    return true;
}

static struct instruction jump_to(struct instruction *target) {
    return (struct instruction){OP_JUMP, .next = target};
}

/* Later steps run once for each yield, and then come back to what follows it. */
static void assemble_yields(struct assembler *assembler) {
    struct instruction *end = assembler->code + assembler->count;
    struct instruction *done = assembler->again;
    size_t yields = 0, resumed = 0;

    for (struct instruction *at = assembler->code; at < end; at++) {
        yields += at->opcode == OP_YIELD;
        resumed += at->opcode == OP_YIELD && at->next->opcode != OP_FINISH;
    }

    uint32_t resume = add_register(assembler);
    assembler->argument = add_register(assembler);
    if (resumed)
        assembler->again = add(assembler, (struct instruction){OP_RESUME, .a = resume});
    for (struct instruction *at = assembler->code; at < end; at++) {
        struct instruction *back = at->next, *onward = assembler->open_end;

        if (at->opcode == OP_FINISH) {
            *at = jump_to(done);
        } else if (at->opcode == OP_YIELD && yields == 1) {
            assembler->argument = at->a;
            assembler->again = back;
            *at = jump_to(onward);
        } else if (at->opcode == OP_YIELD) {
            if (resumed)
                onward = add(assembler, (struct instruction){OP_SUSPEND, resume, .next = onward,
                                                             .other = back});
            *at = (struct instruction){OP_MOVE, assembler->argument, at->a, .next = onward};
        }
    }
}

static struct instruction *past_jumps(struct instruction *instruction) {
    while (instruction && instruction->opcode == OP_JUMP)
        instruction = instruction->next;
    return instruction;
}

static void specialise_call(struct instruction *at) {
    static const struct {
        const char *primitive;
        enum opcode opcode;
    } FASTER[] = {
        {"modulo", OP_MODULO}, {"floor_divide", OP_QUOTIENT}, {"add_in_place", OP_INCREASE}};

    for (size_t i = 0; i < COUNT_OF(FASTER); i++) {
        if (strcmp(at->primitive->name, FASTER[i].primitive) == 0) {
            at->opcode = FASTER[i].opcode;
            at->a = at->operands[0].offset;
            at->b = at->operands[1].offset;
        }
    }
}

/* Puts faster opcodes in the place of common shapes. */
static void specialise(const struct program *program, struct instruction *at) {
    struct value key = *constant_at(program, at->b);

    if (at->opcode == OP_ITEM && key.kind == VALUE_INT && (uint64_t)key.integer <= UINT32_MAX) {
        at->opcode = OP_INDEX;
        at->count = (uint32_t)key.integer;
    } else if (at->opcode == OP_CALL) {
        specialise_call(at);
    } else if (at->opcode == OP_PAIR && at->next && at->next->opcode == OP_EMIT &&
               at->next->a == at->out) {
        at->opcode = OP_EMIT_PAIR;
    } else if (at->opcode == OP_NEXT && at->next->opcode == OP_EMIT && at->next->a == at->out &&
               at->next->next == at) {
        at->opcode = OP_EMIT_ALL;
    }
}

/* What the machine relies on without looking. */
static bool is_sound(const struct program *program, const struct instruction *at) {
    bool has_operands = at->opcode == OP_CALL || at->opcode == OP_CALL_OUT;

    for (size_t i = 0; has_operands && i < at->count; i++)
        if (i == MOST_OPERANDS || !program_has_register(program, at->operands[i].offset))
            return false;
    return program_has_register(program, at->a) && program_has_register(program, at->b) &&
           program_has_register(program, at->c) && program_has_register(program, at->out) &&
           is_bail(*constant_at(program, at->out)) &&
           (at->site || (at->opcode != OP_CALL_OUT && at->opcode != OP_NEXT));
}

static struct assembler start(struct program *program) {
    struct assembler assembler = {.program = program};

    add_register(&assembler);
    assembler.uncaught = add(&assembler, (struct instruction){.opcode = OP_UNCAUGHT});
    return assembler;
}

static bool finish(struct assembler *assembler, bool assembled) {
    vector_each (each, &assembler->all) {
        (*each)->next = past_jumps((*each)->next);
        (*each)->other = past_jumps((*each)->other);
        (*each)->fail = past_jumps((*each)->fail);
    }
    for (size_t i = 0; assembled && i < assembler->all.count; i++) {
        ASSERT(is_sound(assembler->program, assembler->all.items[i]));
        specialise(assembler->program, assembler->all.items[i]);
    }
    assembler->program->entry = past_jumps(assembler->program->entry);
    vector_release(&assembler->all);
    return assembled;
}

bool program_assemble_function(struct program *program, struct slice form, struct error *error) {
    struct assembler assembler = start(program);
    bool assembled = read_form(&assembler, form, error);

    program->entry = assembler.code;
    return finish(&assembler, assembled);
}

/* What leads into the first step, now that the forms have said what they need. */
static void connect_source(struct assembler *assembler, struct instruction *source,
                           uint32_t record) {
    struct program *program = assembler->program;
    struct instruction *first = program->steps.items[0].code;

    program->entry = source;
    if (program->flags & FORM_PARTITION) {
        *source = (struct instruction){.opcode = OP_END};
        program->entry = first;
        program->steps.items[0].counter = assembler->uncaught; /* which READ counts on */
        return;
    }
    if (program->flags & FORM_ADOPTS)
        first = add(assembler, (struct instruction){OP_ADOPT, record, record, .next = first});
    *source = (struct instruction){OP_RECORD, record, .next = first};
}

/* Lists an instruction after all that it leads to, loops aside, and what is rarer before the rest.
 */
static void list_backwards(struct program *program, struct instruction *at) {
    if (!at || at->place)
        return;
    at->place = 1;
    list_backwards(program, at->fail);
    list_backwards(program, at->other);
    list_backwards(program, at->next);
    vector_push(&program->order, at);
}

static void put_in_order(struct program *program) {
    list_backwards(program, program->entry);
    for (size_t i = 0; i < program->order.count; i++)
        program->order.items[i]->place = (uint32_t)i;
}

bool program_assemble_pipeline(struct program *program, const struct slice *forms, size_t count,
                               struct error *error) {
    struct assembler assembler = start(program);
    struct instruction *source = assembler.again = add(&assembler, jump_to(NULL));
    uint32_t record = assembler.argument = add_register(&assembler);

    assembler.open_end = add(&assembler, jump_to(NULL));
    for (size_t i = 0; i < count; i++) {
        if (!read_form(&assembler, forms[i], error))
            return finish(&assembler, false);
        assembler.open_end->next = assembler.code;
        assembler.open_end = add(&assembler, jump_to(NULL));
        assemble_yields(&assembler);
    }
    *assembler.open_end =
        (struct instruction){OP_EMIT, .a = assembler.argument, .next = assembler.again};
    connect_source(&assembler, source, record);

    bool is_short = assembler.all.count <= MOST_ORDERED;
    finish(&assembler, true);
    if (is_short && !(program->flags & FORM_PARTITION))
        put_in_order(program);
    return true;
}

void program_release(struct program *program) {
    arena_release(&program->arena);
    vector_release(&program->registers);
    vector_release(&program->steps);
    vector_release(&program->order);
}
