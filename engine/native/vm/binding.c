#include "native/vm/binding.h"

#include "native/types/arithmetic.h"
#include "native/types/collections.h"
#include "native/types/set.h"
#include "record/cpython.h"
#include "record/shape.h"

/* As callouts.contents() numbers them. */
enum contents {
    CONTENTS_OPAQUE,
    CONTENTS_LIST,
    CONTENTS_DICT,
    CONTENTS_COUNTER,
    CONTENTS_OTHER_DICT,
    CONTENTS_SET,
    CONTENTS_FROZEN_SET,
    CONTENTS_INSTANCE, /* the description of its shape, and then its fields */
    CONTENTS_ACCUMULATOR
};

/* The items of a CELL_ACCUMULATOR. */
enum {
    TOTAL,
    TERMS
};

enum {
    LONGEST_GATHERED = 32 /* such texts are copied side by side, since Python's lie far apart */
};

static struct binding *newest;
static bool exposed;

static struct value link_object(struct binding *binding, struct value object, bool settled) {
    struct value external =
        cell_new(exposed && !settled ? CELL_OBJECT : CELL_EXTERNAL, object, &binding->arena);

    cell_of(external)->constant = true;
    cell_of(external)->settled = settled;
    cell_of(external)->original = object.object;
    vector_push(&binding->cells, cell_of(external));
    return external;
}

static void link_items(struct binding *binding, struct value *items, size_t count, bool settled) {
    for (size_t i = 0; i < count; i++) {
        if (items[i].kind == VALUE_OBJECT)
            items[i] = link_object(binding, items[i], settled);
        else if (items[i].kind == VALUE_STR && items[i].size <= LONGEST_GATHERED)
            items[i].text = arena_copy(&binding->arena, items[i].text, items[i].size);
        else if (items[i].kind == VALUE_TUPLE || items[i].kind == VALUE_INSTANCE)
            link_items(binding, items[i].items, items[i].size, settled);
    }
}

static bool ask(struct binding *binding, const char *question, struct object *object,
                struct value *answer) {
    struct error error;
    struct object *function = cpython_import("rddfs.worker.callouts", question, &error);
    struct value argument = {.kind = VALUE_OBJECT, .object = object};

    return function && cpython_try(function, &argument, 1, &binding->arena, answer) &&
           answer->kind == VALUE_TUPLE;
}

struct binding *binding_new(struct object *function, struct object *callouts, struct error *error) {
    struct binding *binding = NEW(struct binding);
    struct value answer;

    cpython_retain(binding->function = function);
    cpython_retain(binding->callouts = callouts);
    binding->touched = exposed;
    binding->older = newest;
    newest = binding;
    if (!ask(binding, "externals_of", callouts, &answer)) {
        binding_free(binding);
        error_format(error, EIO, "a function's externals are nested too deeply");
        return NULL;
    }

    binding->site_count = (size_t)answer.items[0].integer;
    binding->sites = memory_new(binding->site_count, sizeof *binding->sites);
    binding->externals = value_items(VALUE_TUPLE, answer.items + 2, answer.size - 2);
    ASSERT(answer.items[1].size == binding->externals.size);
    for (size_t i = 0; i < binding->externals.size; i++)
        link_items(binding, &binding->externals.items[i], 1, answer.items[1].items[i].integer);
    return binding;
}

void binding_free(struct binding *binding) {
    if (!binding)
        return;

    struct binding **place = &newest;
    while (*place != binding)
        place = &(*place)->older;
    *place = binding->older;

    arena_release(&binding->arena);
    vector_release(&binding->cells);
    cpython_release(binding->function);
    cpython_release(binding->callouts);
    free(binding->sites);
    free(binding);
}

static void fill(struct cell *cell, enum contents contents, struct value *items, size_t count) {
    const struct shape *shape;

    switch (contents) {
    case CONTENTS_LIST:
        cell->state = CELL_LIST;
        cell->content = value_items(VALUE_LIST, items, count);
        return;
    case CONTENTS_DICT ... CONTENTS_OTHER_DICT:
        cell->state = CELL_DICT;
        cell->content = value_items(VALUE_DICT, items, count / 2);
        if (contents != CONTENTS_DICT) {
            cell->content.kind = VALUE_SUBDICT;
            cell->content.flags = contents == CONTENTS_COUNTER ? SUBDICT_COUNTER : SUBDICT_OTHER;
        }
        return;
    case CONTENTS_SET ... CONTENTS_FROZEN_SET:
        cell->state = CELL_SET;
        cell->content = cell_open(set_constant(value_items(VALUE_LIST, items, count), cell->arena));
        cell->content.flags = contents == CONTENTS_FROZEN_SET ? SET_FROZEN : 0;
        return;
    case CONTENTS_INSTANCE:
        shape = shape_intern(value_slice(items[0]));
        if (shape) {
            cell->state = CELL_INSTANCE;
            cell->content = value_items(VALUE_INSTANCE, items + 1, count - 1);
            cell->content.flags = shape->number;
        }
        return;
    case CONTENTS_ACCUMULATOR:
        cell->state = CELL_ACCUMULATOR;
        cell->content = value_items(VALUE_BAIL, items, count);
        return;
    default:
        return;
    }
}

struct value binding_copy(struct cell *cell) {
    struct binding *binding = CONTAINER_OF(cell->arena, struct binding, arena);
    struct value answer;

    ASSERT(cell->constant && cell->state == CELL_EXTERNAL);
    cell->state = CELL_OBJECT;
    if (ask(binding, "contents", cell->original, &answer)) {
        link_items(binding, answer.items, answer.size, cell->settled);
        fill(cell, (enum contents)answer.items[0].integer, answer.items + 1, answer.size - 1);
    }
    return cell->content;
}

static struct value original_of(const struct cell *cell) {
    return (struct value){.kind = VALUE_OBJECT, .object = cell->original};
}

bool binding_flush(struct binding *binding, struct error *error) {
    vector_each (each, &binding->cells) {
        struct cell *cell = *each;

        if (cell->state != CELL_ACCUMULATOR)
            continue;

        struct value arguments[] = {original_of(cell), cell->content.items[TOTAL],
                                    cell->content.items[TERMS]};
        struct value nothing;
        cell->state = CELL_EXTERNAL;
        cell->content = original_of(cell);
        if (!cpython_call_named("rddfs.worker.callouts", "set_total", arguments,
                                COUNT_OF(arguments), &binding->arena, &nothing, error))
            return false;
    }
    return true;
}

bool binding_expose_all(struct error *error) {
    if (exposed)
        return true;
    exposed = true;
    for (struct binding *binding = newest; binding; binding = binding->older) {
        binding->touched = true;
        if (!binding_flush(binding, error))
            return false;
        vector_each (each, &binding->cells) {
            if ((*each)->settled)
                continue;
            (*each)->state = CELL_OBJECT;
            (*each)->content = original_of(*each);
        }
    }
    return true;
}

void binding_begin_task(void) {
    exposed = false;
}

bool binding_externals_are_exposed(void) {
    return exposed;
}

void binding_clear_counts(struct binding *binding) {
    binding->counts = (struct binding_counts){0};
    for (size_t i = 0; i < binding->site_count; i++)
        binding->sites[i] = (struct site_state){.code = binding->sites[i].code};
}

size_t binding_busiest_site(const struct binding *binding) {
    size_t busiest = 0;

    for (size_t i = 1; i < binding->site_count; i++)
        if (binding->sites[i].time > binding->sites[busiest].time)
            busiest = i;
    return busiest;
}

/* accumulator.add(number) */
static struct value accumulate(const struct call *call) {
    struct value accumulator = call->arguments[0];

    cell_open(accumulator);
    if (accumulator.kind != VALUE_CELL || cell_of(accumulator)->state != CELL_ACCUMULATOR)
        return BAIL;

    struct value *items = cell_of(accumulator)->content.items;
    struct value total = arithmetic_add(items[TOTAL], call->arguments[1], call->arena);
    if (is_bail(total))
        return BAIL;
    items[TOTAL] = total;
    items[TERMS].integer++;
    return NONE;
}

/* Fails once an external may no longer be what it was when the function was lowered. */
static struct value unexposed(const struct call *call) {
    (void)call;
    return exposed ? BAIL : NONE;
}

/* id() of a function, which is then looked up among the candidates (callouts.py). */
static struct value address(const struct call *call) {
    struct value value = call->arguments[0];

    if (value.kind == VALUE_CELL && cell_of(value)->constant)
        value = original_of(cell_of(value));
    return value.kind == VALUE_OBJECT ? value_int((intptr_t)value.object) : BAIL;
}

const struct primitive binding_primitives[] = {
    {"address", ".", address, 0},
    {"accumulate", "!.n", accumulate, 0},
    {"unexposed", "", unexposed, 0},
    {0},
};
