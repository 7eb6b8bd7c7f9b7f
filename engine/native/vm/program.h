/*
 * Programs: native forms, assembled. A form is wire fields, written by compiler/backend/form.py:
 *
 *     enum form_flag, registers
 *     count, reducer operations, their sources; whether they make a tuple
 *     count, constants: register, enum constant_kind, the encoded value
 *     count, the registers of its externals (binding.h)
 *     count, sites: enum access, whether it is a fallback, a bit for each enum raised that is
 *     caught
 *     count, instructions: name, out, next, other, fail, site; count, operand registers
 *
 * Register 0 holds BAIL, for "missing", and the arguments follow it. The first instruction is the
 * entry. There are no jumps, since each names its successors: `other` is for a test that does not
 * hold, and `fail` for an operation that cannot be done. `fail` and `site` count from 1.
 */
#pragma once

#include "base/vector.h"
#include "native/vm/kernel.h"
#include "native/vm/primitive.h"

enum {
    MOST_OPERANDS = 64,
    MOST_ARITY = 2
};

/* opcode, name, operands. Those without a name are the assembler's own; a, b and c are operands. */
#define OPCODES(X)                                                                                 \
    X(RECORD, "", 0)             /* out = the next input record */                                 \
    X(ADOPT, "", 1)              /* out = a, as the program's flags need it */                     \
    X(EMIT, "", 1)               /* a is an output record */                                       \
    X(EMIT_PAIR, "", 2)          /* a PAIR, and the EMIT of it that follows */                     \
    X(EMIT_ALL, "", 1)           /* a NEXT, and the EMIT that leads back to it */                  \
    X(INDEX, "", 1)              /* out = a[count] */                                              \
    X(MODULO, "", 2)             /* out = a % b */                                                 \
    X(QUOTIENT, "", 2)           /* out = a // b */                                                \
    X(INCREASE, "", 2)           /* out = a, after a += b */                                       \
    X(SUSPEND, "", 0)            /* out = `other`, where a generator will go on */                 \
    X(RESUME, "", 1)             /* go there */                                                    \
    X(CALL, "", 0)               /* out = a primitive of any number of operands */                 \
    X(CALL_OUT, "", 0)           /* out = what CPython makes of them */                            \
    X(END, "", 0)                /* of a partition function */                                     \
    X(UNCAUGHT, "", 0)           /* where a failure leads that nothing handles */                  \
    X(JUMP, "", 0)               /* only until assembling ends */                                  \
    X(YIELD, "yield", 1)         /* the assembler replaces these two */                            \
    X(FINISH, "finish", 0)       /* a step is done with its record */                              \
    X(RETURN, "return", 1)       /* from a function that is called */                              \
    X(READ, "read", 0)           /* test: out = a partition function's next record */              \
    X(RAISE, "raise", 1)         /* fail, with a as the failure */                                 \
    X(CATCH, "catch", 0)         /* out = the latest failure */                                    \
    X(LOOP, "loop", 0)           /* checks the memory used */                                      \
    X(MOVE, "move", 1)           /* out = a */                                                     \
    X(BOUND, "bound", 1)         /* test: a is not missing */                                      \
    X(TRUE, "true", 1)           /* test: a */                                                     \
    X(IS_NONE, "is_none", 1)     /* test: a is None */                                             \
    X(EQUAL, "equal", 2)         /* test: a == b */                                                \
    X(LESS, "less", 2)           /* test: a < b */                                                 \
    X(AT_MOST, "at_most", 2)     /* test: a <= b */                                                \
    X(CONTAINS, "contains", 2)   /* test: b in a */                                                \
    X(STARTS, "startswith", 2)   /* test: a.startswith(b) */                                       \
    X(IS_CLASS, "is_class", 3)   /* test: a has the class of shape b, and no field c */            \
    X(ADD, "add", 2)             /* out = a + b */                                                 \
    X(SUBTRACT, "subtract", 2)   /* out = a - b */                                                 \
    X(MULTIPLY, "multiply", 2)   /* out = a * b */                                                 \
    X(INT, "int", 1)             /* out = int(a) */                                                \
    X(FLOAT, "float", 1)         /* out = float(a) */                                              \
    X(LENGTH, "len", 1)          /* out = len(a) */                                                \
    X(ITEM, "item", 2)           /* out = a[b] */                                                  \
    X(GET, "get", 3)             /* out = a.get(b, c) */                                           \
    X(FIELD, "field", 2)         /* out = the field b of a */                                      \
    X(PUT_FIELD, "put_field", 3) /* the field b of a = c, even if it is new */                     \
    X(PAIR, "pair", 2)           /* out = (a, b) */                                                \
    X(UNPACK, "unpack", 2)       /* out = the items of a, which must number b */                   \
    X(SPLIT, "split_all", 2)     /* out = a.split(b) */                                            \
    X(APPEND, "append", 2)       /* a.append(b) */                                                 \
    X(ITERATE, "iterate", 1)     /* out = iter(a) */                                               \
    X(NEXT, "next", 1)           /* test: out = next(a), by CPython if need be */

#define OPCODE_CONSTANT(opcode, name, operands) OP_##opcode,
enum opcode {
    OPCODES(OPCODE_CONSTANT) OPCODE_COUNT
};

/* Whether it may go on to `other`. */
static inline bool opcode_is_test(enum opcode opcode) {
    _Static_assert(OP_IS_CLASS - OP_BOUND == 8, "the plain tests are together");
    return (opcode >= OP_BOUND && opcode <= OP_IS_CLASS) || opcode == OP_NEXT ||
           opcode == OP_EMIT_ALL || opcode == OP_READ;
}

enum form_flag {
    FORM_CHANGES = 1,    /* it may change a list, dict or instance that it did not make */
    FORM_IDENTIFIES = 2, /* it may tell one NaN or instance from another */
    FORM_LOOPS = 4,
    FORM_PARTITION = 8, /* it reads its records itself, and its argument is the partition's index */
    FORM_REPEATS_PARTS = 16, /* one part of its argument may be twice in what it gives */
    FORM_REPEATS_WHOLE = 32, /* or the argument itself */
    FORM_REUSES = 64,        /* it may change what it has yielded */
    FORM_UNREPEATABLE = 128  /* running it twice on a record would show */
};

/* With any of these, a program may need its records adopted (cell.h). */
#define FORM_ADOPTS (FORM_CHANGES | FORM_IDENTIFIES | FORM_REPEATS_PARTS | FORM_REPEATS_WHOLE)

/* What CPython may do at a site, apart from giving a result. */
enum access {
    ACCESS_READS,   /* nothing to the built-in containers that it is given */
    ACCESS_LIBRARY, /* anything to what it is given */
    ACCESS_USER     /* anything */
};

/* A place where the machine calls CPython. */
struct site {
    uint32_t step, number;
    enum access access;
    bool is_fallback; /* for an instruction that failed */
    uint32_t caught;  /* a bit for each enum raised whose handler needs no exception object */
};

struct operand {
    uint32_t offset;
    uint64_t kinds; /* that the primitive takes */
};

/* Registers are named by their offsets in bytes. */
struct instruction {
    enum opcode opcode;
    uint32_t out, a, b, c;
    uint32_t count; /* of a call's operands; for a look-up, what it found last */
    uint32_t place; /* in the program's order */
    struct instruction *next, *other, *fail;
    uint64_t runs;
    union {
        const struct primitive *primitive;
        const struct site *site;
    };
    const struct operand *operands;
};

struct program_step {
    struct instruction *code;
    size_t count;
    struct instruction *counter; /* which runs once for each of the step's records */
    uint32_t input;              /* the register that holds the record, in a pipeline */
    const uint32_t *externals;
    size_t external_count;
};

/* How many of its instructions have run. */
static inline uint64_t program_step_work(const struct program_step *step) {
    uint64_t work = 0;

    for (size_t place = 0; place < step->count; place++)
        work += step->code[place].runs;
    return work;
}

struct program {
    struct arena arena; /* holds the instructions and the constants */
    struct instruction *entry;
    VECTOR(struct value) registers; /* as they start; a function's arguments are 1 and on */
    VECTOR(struct program_step) steps;
    VECTOR(struct instruction *) order; /* the last first; empty if lockstep.h cannot run it */
    unsigned flags;                     /* of all its forms */
    bool has_shape;
    struct reducer_shape shape;
};

static inline bool program_has_register(const struct program *program, uint32_t offset) {
    return offset % sizeof(struct value) == 0 &&
           offset / sizeof(struct value) < program->registers.count;
}

/* These fill in a program that is zeroed but for any flags, and which must be released even if they
 * fail. */
bool program_assemble_function(struct program *program, struct slice form, struct error *error);
bool program_assemble_pipeline(struct program *program, const struct slice *forms, size_t count,
                               struct error *error);
void program_release(struct program *program);
