/* Follows a str through the program, supposing of each text that is sought in it that it is not. */
#include "native/scan/needles.h"

#include "native/library/regex.h"

enum {
    MOST_PASSED = 64
};

enum fact {
    FACT_UNKNOWN,
    FACT_IS_TEXT,
    FACT_IS_NONE
};

struct supposition {
    const struct value *constants;
    uint8_t *facts; /* by register */
    struct needles needles;
};

static uint8_t *fact_of(const struct supposition *self, uint32_t offset) {
    return &self->facts[offset / sizeof(struct value)];
}

static struct value constant_at(const struct supposition *self, uint32_t offset) {
    return self->constants[offset / sizeof(struct value)];
}

static bool suppose_absent(struct supposition *self, uint32_t text, struct value needle) {
    if (*fact_of(self, text) != FACT_IS_TEXT || needle.kind != VALUE_STR || !needle.size ||
        memchr(needle.text, '\n', needle.size) || memchr(needle.text, '\r', needle.size) ||
        self->needles.count == MOST_NEEDLES)
        return false;
    self->needles.texts[self->needles.count++] = value_slice(needle);
    return true;
}

static bool suppose_no_match(struct supposition *self, const struct instruction *at) {
    if (strcmp(at->primitive->name, "regex_search") != 0)
        return false;

    struct value pattern = constant_at(self, at->operands[0].offset);
    return pattern.kind == VALUE_PATTERN &&
           suppose_absent(self, at->operands[1].offset, regex_literal(pattern));
}

/* NULL unless it is sure. */
static const struct instruction *follow(struct supposition *self, const struct instruction *at) {
    enum fact fact = *fact_of(self, at->a);

    switch (at->opcode) {
    case OP_MOVE:
    case OP_ADOPT:
        *fact_of(self, at->out) = constant_at(self, at->a).kind == VALUE_NONE ? FACT_IS_NONE : fact;
        return at->next;
    case OP_CONTAINS:
    case OP_STARTS:
    case OP_EQUAL:
        return suppose_absent(self, at->a, constant_at(self, at->b)) ? at->other : NULL;
    case OP_CALL:
        if (!suppose_no_match(self, at))
            return NULL;
        *fact_of(self, at->out) = FACT_IS_NONE;
        return at->next;
    case OP_IS_NONE:
        return fact == FACT_UNKNOWN ? NULL : fact == FACT_IS_NONE ? at->next : at->other;
    case OP_TRUE:
        return fact == FACT_IS_NONE ? at->other : NULL;
    default:
        return NULL;
    }
}

struct needles needles_find(const struct activation *activation, const struct instruction *after,
                            bool externals_are_fixed) {
    const struct program *program = activation->machine.program;
    const struct instruction *at = after->next;
    struct supposition self = {externals_are_fixed ? activation->initial : program->registers.items,
                               memory_new(program->registers.count, 1)};

    *fact_of(&self, after->out) = FACT_IS_TEXT;
    for (size_t passed = 0; at && at != program->entry && passed < MOST_PASSED; passed++)
        at = follow(&self, at);
    free(self.facts);
    return at == program->entry ? self.needles : (struct needles){0};
}
