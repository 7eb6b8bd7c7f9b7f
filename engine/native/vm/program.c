/*
 * Reads native forms and links them. In a pipeline each step has its own registers, and what it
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

struct linker {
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

static uint32_t add_register(struct linker *linker) {
    vector_push(&linker->program->registers, BAIL);
    return (uint32_t)((linker->program->registers.count - 1) * sizeof(struct value));
}

/* BAIL unless the register holds a constant. */
static struct value *constant_at(const struct program *program, uint32_t offset) {
    return &program->registers.items[offset / sizeof(struct value)];
}

static struct instruction *add(struct linker *linker, struct instruction instruction) {
    instruction.fail = linker->uncaught;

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

static void read_constant(struct linker *linker, struct wire *in) {
    struct arena *arena = &linker->program->arena;
    uint32_t offset = read_register(linker, in);
    enum constant_kind kind = (enum constant_kind)wire_below(in, CONSTANT_KINDS);
    struct slice bytes = wire_bytes(in);
    struct value value;

    bytes.data = arena_copy(arena, bytes.data, bytes.size);
    value = codec_decode(&bytes, arena, &value) ? make_constant(kind, value, arena) : BAIL;
    in->failed |= is_bail(value);
    *constant_at(linker->program, offset) = value;
}

static void read_links(struct linker *linker, struct wire *in, struct program_step *step) {
    step->link_count = wire_count(in);

    uint32_t *links = arena_allocate(&linker->program->arena, step->link_count * sizeof *links);
    for (size_t i = 0; i < step->link_count; i++)
        links[i] = read_register(linker, in);
    step->links = links;
}

static void read_sites(struct linker *linker, struct wire *in) {
    struct program *program = linker->program;

    linker->site_count = wire_count(in);
    linker->sites = arena_allocate(&program->arena, linker->site_count * sizeof *linker->sites);
    for (uint32_t i = 0; i < linker->site_count; i++) {
        struct site *site = &linker->sites[i];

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

static void read_call(struct linker *linker, struct wire *in, struct slice name,
                      struct instruction *into) {
    struct operand *operands =
        arena_allocate(&linker->program->arena, into->count * sizeof *operands);

    if (into->opcode == OP_CALL)
        into->primitive = primitive_find(name, into->count);
    in->failed |= !into->primitive;
    into->operands = operands;
    for (size_t i = 0; !in->failed && i < into->count; i++) {
        operands[i].offset = read_register(linker, in);
        operands[i].kinds = into->opcode == OP_CALL ? primitive_kinds(into->primitive, i) : 0;
    }
}

static void read_instruction(struct linker *linker, struct wire *in, struct instruction *into) {
    struct slice name = wire_bytes(in);

    *into = (struct instruction){.out = read_register(linker, in)};
    into->next = &linker->code[wire_below(in, linker->count)];
    into->other = &linker->code[wire_below(in, linker->count)];

    size_t fail = wire_below(in, linker->count + 1);
    size_t site = wire_below(in, linker->site_count + 1);
    size_t count = wire_below(in, MOST_OPERANDS + 1);
    into->fail = fail ? &linker->code[fail - 1] : linker->uncaught;
    into->site = site ? &linker->sites[site - 1] : NULL;
    into->opcode = find_opcode(name, count);
    if (into->opcode == OP_CALL || into->opcode == OP_CALL_OUT) {
        into->count = (uint32_t)count;
        read_call(linker, in, name, into);
        return;
    }

    uint32_t *operands[] = {&into->a, &into->b, &into->c};
    for (size_t i = 0; i < MIN(count, COUNT_OF(operands)); i++)
        *operands[i] = read_register(linker, in);
}

/* Its first argument is in linker->argument, if that is set. */
static bool read_form(struct linker *linker, struct slice form, struct error *error) {
    struct program *program = linker->program;
    struct wire in = wire_over(form);
    struct program_step step = {0};

    program->flags |= (unsigned)wire_number(&in);
    linker->register_count = wire_below(&in, MOST_REGISTERS);
    linker->first_register = add_register(linker);
    for (size_t i = 2; i < MAX(linker->register_count, MOST_ARITY + 1); i++)
        add_register(linker);
    read_shape(program, &in);
    for (size_t left = wire_count(&in); left; left--)
        read_constant(linker, &in);
    read_links(linker, &in, &step);
    read_sites(linker, &in);

    step.count = linker->count = wire_count(&in);
    linker->code = arena_allocate(&program->arena, linker->count * sizeof *linker->code);
    step.counter = step.code = linker->code;
    for (size_t i = 0; i < linker->count; i++) {
        read_instruction(linker, &in, &linker->code[i]);
        vector_push(&linker->all, &linker->code[i]);
    }
    vector_push(&program->steps, step);
    if (in.failed || linker->count == 0)
        return error_set(error, EIO,
                         "a function's native form does not suit this engine: rebuild rddfs");
    return true;
}

static struct instruction jump_to(struct instruction *target) {
    return (struct instruction){OP_JUMP, .next = target};
}

/* Later steps run once for each yield, and then come back to what follows it. */
static void link_yields(struct linker *linker) {
    struct instruction *end = linker->code + linker->count;
    struct instruction *done = linker->again;
    size_t yields = 0, resumed = 0;

    for (struct instruction *at = linker->code; at < end; at++) {
        yields += at->opcode == OP_YIELD;
        resumed += at->opcode == OP_YIELD && at->next->opcode != OP_FINISH;
    }

    uint32_t resume = add_register(linker);
    linker->argument = add_register(linker);
    if (resumed)
        linker->again = add(linker, (struct instruction){OP_RESUME, .a = resume});
    for (struct instruction *at = linker->code; at < end; at++) {
        struct instruction *back = at->next, *onward = linker->open_end;

        if (at->opcode == OP_FINISH) {
            *at = jump_to(done);
        } else if (at->opcode == OP_YIELD && yields == 1) {
            linker->argument = at->a;
            linker->again = back;
            *at = jump_to(onward);
        } else if (at->opcode == OP_YIELD) {
            if (resumed)
                onward = add(linker, (struct instruction){OP_SUSPEND, resume, .next = onward,
                                                          .other = back});
            *at = (struct instruction){OP_MOVE, linker->argument, at->a, .next = onward};
        }
    }
}

static struct instruction *past_jumps(struct instruction *instruction) {
    while (instruction && instruction->opcode == OP_JUMP)
        instruction = instruction->next;
    return instruction;
}

/* Puts faster opcodes in the place of common shapes. */
static void specialise(const struct program *program, struct instruction *at) {
    struct value key = *constant_at(program, at->b);

    if (at->opcode == OP_ITEM && key.kind == VALUE_INT && (uint64_t)key.integer <= UINT32_MAX) {
        at->opcode = OP_INDEX;
        at->count = (uint32_t)key.integer;
    } else if (at->opcode == OP_PAIR && at->next && at->next->opcode == OP_EMIT &&
               at->next->a == at->out) {
        at->opcode = OP_EMIT_PAIR;
    } else if (at->opcode == OP_NEXT && at->next->opcode == OP_EMIT && at->next->a == at->out &&
               at->next->next == at) {
        at->opcode = OP_EMIT_ALL;
    }
}

static struct linker start(struct program *program) {
    struct linker linker = {.program = program};

    add_register(&linker);
    linker.uncaught = add(&linker, (struct instruction){.opcode = OP_UNCAUGHT});
    return linker;
}

static bool finish(struct linker *linker, bool linked) {
    vector_each (each, &linker->all) {
        (*each)->next = past_jumps((*each)->next);
        (*each)->other = past_jumps((*each)->other);
        (*each)->fail = past_jumps((*each)->fail);
    }
    for (size_t i = 0; linked && i < linker->all.count; i++)
        specialise(linker->program, linker->all.items[i]);
    linker->program->entry = past_jumps(linker->program->entry);
    vector_release(&linker->all);
    return linked;
}

bool program_link_function(struct program *program, struct slice form, struct error *error) {
    struct linker linker = start(program);
    bool linked = read_form(&linker, form, error);

    program->entry = linker.code;
    return finish(&linker, linked);
}

/* What leads into the first step, now that the forms have said what they need. */
static void link_source(struct linker *linker, struct instruction *source, uint32_t record) {
    struct program *program = linker->program;
    struct instruction *first = program->steps.items[0].code;

    program->entry = source;
    if (program->flags & FORM_PARTITION) {
        *source = (struct instruction){.opcode = OP_END};
        program->entry = first;
        program->steps.items[0].counter = linker->uncaught; /* which READ counts on */
        return;
    }
    if (program->flags & (FORM_CHANGES | FORM_IDENTIFIES))
        first = add(linker, (struct instruction){OP_ADOPT, record, record, .next = first});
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

bool program_link_pipeline(struct program *program, const struct slice *forms, size_t count,
                           struct error *error) {
    struct linker linker = start(program);
    struct instruction *source = linker.again = add(&linker, jump_to(NULL));
    uint32_t record = linker.argument = add_register(&linker);

    linker.open_end = add(&linker, jump_to(NULL));
    for (size_t i = 0; i < count; i++) {
        if (!read_form(&linker, forms[i], error))
            return finish(&linker, false);
        linker.open_end->next = linker.code;
        linker.open_end = add(&linker, jump_to(NULL));
        link_yields(&linker);
    }
    *linker.open_end = (struct instruction){OP_EMIT, .a = linker.argument, .next = linker.again};
    link_source(&linker, source, record);

    bool is_short = linker.all.count <= MOST_ORDERED;
    finish(&linker, true);
    if (is_short && !(program->flags & (FORM_PARTITION | FORM_YIELDS_PIECES)))
        put_in_order(program);
    return true;
}

void program_release(struct program *program) {
    arena_release(&program->arena);
    vector_release(&program->registers);
    vector_release(&program->steps);
    vector_release(&program->order);
}
