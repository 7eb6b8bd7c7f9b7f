#include "native/scan/region.h"

#include "native/scan/data_flow.h"

/* A set of the region's registers has a bit for each, and this for the latest failure. */
#define FAILURE (UINT64_C(1) << REGION_MOST_REGISTERS)

struct search {
    struct region *region;
    struct row_plan *plan;
    bool *reached;     /* by place */
    uint64_t *written; /* by place: on every way there */
    size_t row_uses;
    bool loops, failed;
};

static uint64_t register_bit(const struct region *region, uint32_t offset) {
    for (size_t i = 0; i < region->register_count; i++)
        if (region->registers[i] == offset)
            return UINT64_C(1) << i;
    return 0;
}

/* Whether the region knows all of its operands from number `first` on. */
static bool knows_operands(const struct search *search, const struct instruction *at,
                           size_t first) {
    uint32_t offsets[MOST_OPERANDS];

    for (size_t i = first, count = flow_operands(search->plan, at, offsets); i < count; i++)
        if (offsets[i] && is_bail(row_plan_constant(search->plan, offsets[i])) &&
            !(search->written[at->place] & register_bit(search->region, offsets[i])))
            return false;
    return true;
}

static enum membership judge(struct search *search, struct instruction *at) {
    const struct row_use *entry = search->region->entry;

    switch (at->opcode) {
    case OP_EMIT:
    case OP_ADOPT:
    case OP_SUSPEND:
    case OP_RESUME:
        return REGION_OUTSIDE;
    case OP_CATCH:
    case OP_CALL_OUT:
        return search->written[at->place] & FAILURE ? REGION_COMPUTES : REGION_OUTSIDE;
    default:
        if (knows_operands(search, at, 0))
            return REGION_COMPUTES;
    }
    if (row_subject(at) != row_subject(entry->at) || !knows_operands(search, at, 1))
        return REGION_OUTSIDE;

    const struct row_use *use = row_plan_use(search->plan, at, entry->column);
    bool is_known = use->need == ROW_TESTED || use->need == ROW_GIVES ||
                    (use->need == ROW_FIELD && use->field == entry->field);
    return is_known ? REGION_USES_ROW : REGION_OUTSIDE;
}

static void add_exit(struct search *search, struct instruction *to) {
    struct region *region = search->region;

    for (size_t i = 0; i < region->exit_count; i++)
        if (region->exits[i].to == to)
            return;
    if (region->exit_count == REGION_MOST_EXITS)
        search->failed = true;
    else
        region->exits[region->exit_count++].to = to;
}

/* Instructions are taken in their order, so only a loop leads to one that has been judged. */
static void follow(struct search *search, const struct instruction *from, struct instruction *to,
                   uint64_t written) {
    if (!to)
        return;

    uint64_t *known = &search->written[to->place];
    if (to->place < from->place) {
        *known = search->reached[to->place] ? *known & written : written;
        search->reached[to->place] = true;
    } else if (search->region->members[to->place]) {
        search->loops = true;
        search->failed |= (*known & written) != *known;
    } else {
        add_exit(search, to);
    }
}

static void admit(struct search *search, struct instruction *at, enum membership membership) {
    struct region *region = search->region;
    uint64_t written = search->written[at->place];

    region->members[at->place] = (uint8_t)membership;
    search->row_uses += membership == REGION_USES_ROW;
    region->only_reads &=
        at->opcode != OP_CONTAINS && (at == region->entry->at || at->opcode == OP_MOVE ||
                                      flow_makes_tuple(at) || written & FAILURE);

    if (at->opcode != OP_CALL_OUT) {
        if (at->out && !register_bit(region, at->out))
            region->registers[region->register_count++] = at->out;
        follow(search, at, at->next, written | register_bit(region, at->out));
    }
    if (opcode_is_test(at->opcode))
        follow(search, at, at->other, written);
    follow(search, at, at->fail, written | FAILURE);
}

bool region_find(struct region *region, struct row_plan *plan, const struct row_use *entry) {
    size_t count = plan->program->order.count;
    struct search search = {region, plan, row_plan_allocate(plan, count, sizeof(bool)),
                            row_plan_allocate(plan, count, sizeof(uint64_t))};

    *region = (struct region){entry, row_plan_allocate(plan, count, 1), .only_reads = true};
    search.reached[entry->at->place] = true;
    for (size_t place = entry->at->place + 1; place--;) {
        if (!search.reached[place])
            continue;

        struct instruction *at = plan->program->order.items[place];
        enum membership membership =
            region->register_count < REGION_MOST_REGISTERS ? judge(&search, at) : REGION_OUTSIDE;
        if (membership == REGION_OUTSIDE)
            add_exit(&search, at);
        else
            admit(&search, at, membership);
    }

    /* After `hit = hit["inner"]`, the same register is another value. */
    bool loses_row =
        register_bit(region, row_subject(entry->at)) && (search.row_uses > 1 || search.loops);
    if (search.failed || loses_row || !region->members[entry->at->place])
        return false;

    for (struct region_exit *exit = region->exits; exit < region->exits + region->exit_count;
         exit++)
        for (size_t i = 0; i < region->register_count; i++)
            exit->outputs |= (uint64_t)flow_is_live(plan, exit->to, region->registers[i]) << i;
    return true;
}

bool region_has_outputs(const struct region *region) {
    for (size_t i = 0; i < region->exit_count; i++)
        if (region->exits[i].outputs)
            return true;
    return false;
}
