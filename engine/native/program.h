/*
 * Programs: native forms, linked. A form is wire fields, written by rddfs/compiler/form.py:
 *
 *     arity, enum form_flag, registers
 *     count, reducer operations; whether they make a tuple
 *     count, constants: register, enum constant_kind, the encoded value
 *     count, instructions: name, out, next, other; count, operand registers
 *
 * Register 0 holds BAIL, for "missing", and the arguments follow it. The first instruction is the
 * entry. There are no jumps, since each names its successor; `other` is for a test that fails.
 */
#pragma once

#include "base/vector.h"
#include "native/kernel.h"
#include "native/primitive.h"

enum {
    MOST_OPERANDS = 64
};

/* opcode, name, operands. Those without a name are the linker's own; a, b and c are operands. */
#define OPCODES(X)                                                                                 \
    X(RECORD, "", 0)           /* out = the next input record */                                   \
    X(ADOPT, "", 1)            /* out = a copy of a that may be changed */                         \
    X(EMIT, "", 1)             /* a is an output record */                                         \
    X(EMIT_PAIR, "", 2)        /* a PAIR, and the EMIT of it that follows */                       \
    X(INDEX, "", 1)            /* out = a[count] */                                                \
    X(SUSPEND, "", 0)          /* out = `other`, where a generator will go on */                   \
    X(RESUME, "", 1)           /* go there */                                                      \
    X(CALL, "", 0)             /* out = a primitive of any number of operands */                   \
    X(JUMP, "", 0)             /* only until linking ends */                                       \
    X(YIELD, "yield", 1)       /* the linker replaces these two */                                 \
    X(FINISH, "finish", 0)     /* a generator's end */                                             \
    X(RETURN, "return", 1)     /* in a pipeline, this too */                                       \
    X(BAIL, "bail", 0)         /* hand the record to Python */                                     \
    X(LOOP, "loop", 0)         /* checks the memory used */                                        \
    X(MOVE, "move", 1)         /* out = a */                                                       \
    X(BOUND, "bound", 1)       /* bail out if a is missing */                                      \
    X(TRUE, "true", 1)         /* test: a */                                                       \
    X(IS_NONE, "is_none", 1)   /* test: a is None */                                               \
    X(EQUAL, "equal", 2)       /* test: a == b */                                                  \
    X(LESS, "less", 2)         /* test: a < b */                                                   \
    X(AT_MOST, "at_most", 2)   /* test: a <= b */                                                  \
    X(CONTAINS, "contains", 2) /* test: b in a */                                                  \
    X(STARTS, "startswith", 2) /* test: a.startswith(b) */                                         \
    X(ADD, "add", 2)           /* out = a + b */                                                   \
    X(SUBTRACT, "subtract", 2) /* out = a - b */                                                   \
    X(MULTIPLY, "multiply", 2) /* out = a * b */                                                   \
    X(INT, "int", 1)           /* out = int(a) */                                                  \
    X(FLOAT, "float", 1)       /* out = float(a) */                                                \
    X(LENGTH, "len", 1)        /* out = len(a) */                                                  \
    X(ITEM, "item", 2)         /* out = a[b] */                                                    \
    X(GET, "get", 3)           /* out = a.get(b, c) */                                             \
    X(PAIR, "pair", 2)         /* out = (a, b) */                                                  \
    X(UNPACK, "unpack", 2)     /* out = the items of a, which must number b */                     \
    X(SPLIT, "split_all", 2)   /* out = a.split(b) */                                              \
    X(APPEND, "append", 2)     /* a.append(b) */                                                   \
    X(ITERATE, "iterate", 1)   /* out = iter(a) */                                                 \
    X(NEXT, "next", 1)         /* test: out = next(a) */

#define OPCODE_CONSTANT(opcode, name, operands) OP_##opcode,
enum opcode {
    OPCODES(OPCODE_CONSTANT) OPCODE_COUNT
};

struct operand {
    uint32_t offset;
    uint64_t kinds; /* that the primitive takes */
};

/* Registers are named by their offsets in bytes. */
struct instruction {
    enum opcode opcode;
    uint32_t out, a, b, c;
    uint32_t count; /* of a call's operands; for a look-up, the pair where the key last was */
    struct instruction *next, *other;
    const struct primitive *primitive;
    const struct operand *operands;
};

struct program {
    struct arena arena; /* holds the instructions and the constants */
    struct instruction *entry;
    VECTOR(struct value) registers; /* as they start; a function's arguments are 1 and on */
    size_t arity;
    bool has_shape;
    struct reducer_shape shape;
};

/* These fill in a zeroed program, which must be released even if they fail. */
bool program_link_function(struct program *program, struct slice form, struct error *error);
bool program_link_pipeline(struct program *program, const struct kernel_step *steps, size_t count,
                           struct error *error);
void program_release(struct program *program);
