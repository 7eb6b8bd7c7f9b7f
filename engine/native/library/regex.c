/* Matches patterns, and answers what Python's match objects do. */
#include "native/library/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "native/types/cursor.h"
#include "native/types/mapping.h"
#include "native/types/text.h"
#include "native/types/text_index.h"
#include "native/types/unicode.h"
#include "native/vm/box_argument.h"
#include "native/vm/memo.h"

enum dialect {
    FOR_ASCII,
    FOR_UNICODE,
    DIALECTS
};

enum {
    UNSET = -1,
    DESCRIPTION_PARTS = 7,
    LONGEST_READ_ANEW = 1024 /* a longer text has its traits remembered */
};

struct regex {
    struct value sources[DIALECTS];
    bool compiled[DIALECTS]; /* each at first need */
    pcre2_code *codes[DIALECTS];
    size_t groups;
    struct value names, original, literal;
    unsigned distrusted;
    pcre2_match_data *data;
    const PCRE2_SIZE *offsets; /* of the latest match, in `data` */
};

struct match {
    const struct regex *regex;
    struct value text;
    uint32_t start;  /* the offset at which the search began */
    uint32_t number; /* among the matches of a finditer(), from 1; else 0 */
    PCRE2_SIZE offsets[];
};

/* The matches in one text, in turn. */
struct search {
    struct regex *regex;
    pcre2_code *code; /* NULL once it has failed */
    struct value text;
    size_t position;
    uint32_t options;
};

static void release(void *item) {
    struct regex *regex = item;

    for (int i = 0; i < DIALECTS; i++)
        pcre2_code_free(regex->codes[i]);
    pcre2_match_data_free(regex->data);
}

struct value regex_new(struct value description, struct arena *arena) {
    const struct value *parts = description.items;
    struct regex *regex = arena_allocate(arena, sizeof *regex);

    if (description.kind != VALUE_TUPLE || description.size != DESCRIPTION_PARTS)
        return BAIL;
    *regex = (struct regex){.sources = {parts[0], parts[1]},
                            .groups = (size_t)parts[2].integer,
                            .names = parts[3],
                            .original = parts[5],
                            .literal = parts[6],
                            .distrusted = (unsigned)parts[4].integer};
    regex->data = pcre2_match_data_create((uint32_t)regex->groups + 1, NULL);
    if (!regex->data)
        return BAIL;
    regex->offsets = pcre2_get_ovector_pointer(regex->data);
    arena_defer(arena, release, regex);
    return value_private(VALUE_PATTERN, regex);
}

struct value regex_literal(struct value pattern) {
    return ((const struct regex *)private_of(pattern))->literal;
}

static pcre2_code *compile(struct value source, enum dialect dialect) {
    int problem;
    PCRE2_SIZE place;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)source.text, source.size, dialect == FOR_UNICODE ? PCRE2_UTF : 0,
                      &problem, &place, NULL);

    if (code && pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0)
        return code;
    pcre2_code_free(code);
    return NULL;
}

/* Those of all its characters that are not ASCII. It has every trait if one is unknown. */
static unsigned read_traits(struct value text) {
    unsigned all = TRAIT_KNOWN;

    for (size_t at = utf8_skip_ascii(text, 0); at < text.size; at = utf8_skip_ascii(text, at)) {
        unsigned traits = unicode_traits(utf8_take(text.text, &at));

        all |= traits ? traits : ~0U;
    }
    return all;
}

static bool is_trusted(const struct regex *regex, struct value text) {
    unsigned *known = text.size > LONGEST_READ_ANEW
                          ? memo_get(MEMO_TRAITS, text.text, text.size, sizeof *known)
                          : NULL;

    if (known && !*known)
        *known = read_traits(text);
    return !((known ? *known : read_traits(text)) & regex->distrusted);
}

static inline bool is_ascii(struct value text) {
    return text.size > LONGEST_READ_ANEW ? text_is_ascii(text) : utf8_is_ascii(text);
}

static inline struct search start_search(struct value pattern, struct value text) {
    struct regex *regex = private_of(pattern);
    enum dialect dialect = is_ascii(text) ? FOR_ASCII : FOR_UNICODE;

    if (UNLIKELY(!regex->compiled[dialect])) {
        regex->codes[dialect] = compile(regex->sources[dialect], dialect);
        regex->compiled[dialect] = true;
    }
    text.flags = dialect == FOR_ASCII ? VALUE_ASCII : 0;

    bool trusted = dialect == FOR_ASCII || !regex->distrusted || is_trusted(regex, text);
    return (struct search){regex, trusted ? regex->codes[dialect] : NULL, text, 0, 0};
}

static inline bool find_next(struct search *search) {
    if (!search->code)
        return false;

    const PCRE2_SIZE *offsets = search->regex->offsets;
    int outcome = pcre2_jit_match(search->code, (PCRE2_SPTR)search->text.text, search->text.size,
                                  search->position, search->options, search->regex->data, NULL);

    if (outcome < 0) {
        if (outcome != PCRE2_ERROR_NOMATCH)
            search->code = NULL;
        return false;
    }
    search->position = offsets[1];
    search->options = offsets[0] == offsets[1] ? PCRE2_NOTEMPTY_ATSTART : 0;
    return true;
}

static inline struct value group_text(struct value text, const PCRE2_SIZE *offsets, size_t group,
                                      struct value otherwise) {
    if (offsets[2 * group] == PCRE2_UNSET)
        return otherwise;
    ASSERT(offsets[2 * group] <= offsets[2 * group + 1] && offsets[2 * group + 1] <= text.size);
    return value_part(text, offsets[2 * group], offsets[2 * group + 1]);
}

static struct value all_groups(const struct regex *regex, struct value text,
                               const PCRE2_SIZE *offsets, struct value otherwise,
                               struct arena *arena) {
    struct value groups = value_sequence(VALUE_TUPLE, regex->groups, arena);

    for (size_t i = 0; i < regex->groups; i++)
        value_store(&groups.items[i], group_text(text, offsets, i + 1, otherwise));
    return groups;
}

static inline struct value keep_match(const struct search *search, size_t start, size_t number,
                                      struct arena *arena) {
    size_t count = 2 * (search->regex->groups + 1);
    struct match *match = arena_allocate(arena, sizeof *match + count * sizeof *match->offsets);

    match->regex = search->regex;
    match->start = (uint32_t)start;
    match->number = (uint32_t)number;
    value_store(&match->text, search->text);
    memcpy(match->offsets, search->regex->offsets, count * sizeof *match->offsets);
    return value_private(VALUE_MATCH, match);
}

struct value *regex_move(struct value *match, struct arena *arena) {
    const struct match *old = private_of(*match);
    size_t count = 2 * (old->regex->groups + 1);
    struct match *moved = arena_copy(arena, old, sizeof *old + count * sizeof *old->offsets);

    *match = value_private(VALUE_MATCH, moved);
    return &moved->text;
}

static bool box_search(struct boxing *boxing, const char *function, const struct match *match,
                       struct value *object) {
    struct value arguments[] = {
        match->regex->original, match->text,
        value_int((int64_t)text_length(value_part(match->text, 0, match->start))),
        value_int(match->number)};

    return box_by_rebuilding(boxing, function, arguments, COUNT_OF(arguments), object);
}

bool regex_box(struct boxing *boxing, struct value *match) {
    return box_search(boxing, "make_match", private_of(*match), match);
}

/* The pattern, the text, and perhaps the position from which to search. */
static inline struct search search_for(const struct call *call) {
    struct search search = start_search(call->arguments[0], call->arguments[1]);

    if (call->count > 2 && call->arguments[2].integer > 0)
        search.position = text_offset(search.text, (size_t)call->arguments[2].integer);
    return search;
}

static struct value search_once(const struct call *call) {
    struct search search = search_for(call);
    size_t start = search.position;

    if (find_next(&search))
        return keep_match(&search, start, 0, call->arena);
    return search.code ? NONE : BAIL;
}

/* The cursor's source is its latest match. At first that is number 0, whose offsets mean nothing.
 */
static struct value next_match(struct cursor *cursor) {
    const struct match *last = private_of(cursor->source);
    struct regex *regex = (struct regex *)last->regex;
    bool was_empty = last->number && last->offsets[0] == last->offsets[1];
    struct search search = {
        regex, regex->codes[last->text.flags & VALUE_ASCII ? FOR_ASCII : FOR_UNICODE], last->text,
        last->number ? last->offsets[1] : last->start, was_empty ? PCRE2_NOTEMPTY_ATSTART : 0};

    if (!find_next(&search))
        return search.code ? (struct value){.kind = VALUE_END} : BAIL;
    return cursor->source =
               keep_match(&search, last->start, (size_t)last->number + 1, cursor->arena);
}

static bool box_matches(struct boxing *boxing, const struct cursor *cursor, struct value *object) {
    return box_search(boxing, "resume_matches", private_of(cursor->source), object);
}

static struct value find_each(const struct call *call) {
    struct search search = search_for(call);

    if (!search.code)
        return BAIL;
    return cursor_start((struct cursor){next_match,
                                        keep_match(&search, search.position, 0, call->arena),
                                        call->arena, .box = box_matches});
}

static struct value found_text(const struct search *search, struct arena *arena) {
    const struct regex *regex = search->regex;
    struct value empty = value_part(search->text, 0, 0);

    if (regex->groups > 1)
        return all_groups(regex, search->text, regex->offsets, empty, arena);
    return group_text(search->text, regex->offsets, regex->groups, empty);
}

/* The variant says whether to list matches, or their text. */
static struct value find_all(const struct call *call) {
    struct search search = start_search(call->arguments[0], call->arguments[1]);
    struct value found = cell_list(NULL, 0, call->arena);

    while (find_next(&search))
        if (!cell_append(cell_of(found),
                         call->variant
                             ? keep_match(&search, 0, cell_of(found)->content.size + 1, call->arena)
                             : found_text(&search, call->arena)))
            return BAIL;
    return search.code ? found : BAIL;
}

/* Python takes 0 for no limit, and a negative one for no matches. */
static uint64_t limit_of(struct value most) {
    return most.integer ? (uint64_t)MAX(most.integer, 0) : UINT64_MAX;
}

static struct value split(const struct call *call) {
    struct search search = start_search(call->arguments[0], call->arguments[1]);
    const PCRE2_SIZE *offsets = search.regex->offsets;
    struct value pieces = cell_list(NULL, 0, call->arena);
    struct cell *list = cell_of(pieces);
    size_t start = 0;
    bool fits = true;

    for (uint64_t most = limit_of(call->arguments[2]); fits && most && find_next(&search); most--) {
        fits = cell_append(list, value_part(search.text, start, offsets[0]));
        for (size_t i = 1; fits && i <= search.regex->groups; i++)
            fits = cell_append(list, group_text(search.text, offsets, i, NONE));
        start = offsets[1];
    }
    fits = fits && cell_append(list, value_part(search.text, start, search.text.size));
    return fits && search.code ? pieces : BAIL;
}

/* After the limit come the replacement's pieces: texts, and the numbers of groups. */
static struct value substitute(const struct call *call) {
    struct search search = start_search(call->arguments[0], call->arguments[1]);
    const PCRE2_SIZE *offsets = search.regex->offsets;
    struct value empty = value_part(search.text, 0, 0);
    struct writer out = {.arena = call->arena};
    size_t start = 0;

    for (uint64_t most = limit_of(call->arguments[2]); most && find_next(&search); most--) {
        writer_put(&out, value_slice(value_part(search.text, start, offsets[0])));
        for (size_t i = 3; i < call->count; i++) {
            struct value piece = call->arguments[i];

            if (piece.kind == VALUE_INT)
                piece = group_text(search.text, offsets, (size_t)piece.integer, empty);
            writer_put(&out, value_slice(piece));
        }
        start = offsets[1];
    }
    if (start == 0 && out.size == 0 && !out.failed)
        return search.code ? search.text : BAIL;
    writer_put(&out, value_slice(value_part(search.text, start, search.text.size)));
    return search.code ? writer_finish(&out) : BAIL;
}

/* A replacement that is known only now will do if it has no escapes. */
static struct value plain_replacement(const struct call *call) {
    struct value text = call->arguments[0];

    return memchr(text.text, '\\', text.size) ? BAIL : text;
}

static inline bool resolve_group(const struct match *match, struct value key, size_t *group) {
    if (key.kind == VALUE_STR)
        key = mapping_get(match->regex->names, key, BAIL);
    *group = (size_t)key.integer;
    return is_integer(key) && *group <= match->regex->groups;
}

struct value regex_group(struct value match, struct value key) {
    const struct match *found = private_of(match);
    size_t group;

    if (!resolve_group(found, key, &group))
        return BAIL;
    return group_text(value_load(&found->text), found->offsets, group, NONE);
}

static struct value group(const struct call *call) {
    return regex_group(call->arguments[0], call->arguments[1]);
}

static struct value groups(const struct call *call) {
    const struct match *match = private_of(call->arguments[0]);

    return all_groups(match->regex, match->text, match->offsets, call->arguments[1], call->arena);
}

static struct value named_groups(const struct call *call) {
    const struct match *match = private_of(call->arguments[0]);
    struct value names = cell_open(match->regex->names);
    struct value *pairs = items_new(2 * (size_t)names.size, call->arena);

    for (size_t i = 0; i < 2 * (size_t)names.size; i += 2) {
        pairs[i] = names.items[i];
        pairs[i + 1] = group_text(match->text, match->offsets, (size_t)names.items[i + 1].integer,
                                  call->arguments[1]);
    }
    return cell_new(CELL_DICT, value_items(VALUE_DICT, pairs, names.size), call->arena);
}

/* The variant is 0 for a group's start and 1 for its end. */
static struct value edge(const struct call *call) {
    const struct match *match = private_of(call->arguments[0]);
    size_t number;

    if (!resolve_group(match, call->arguments[1], &number))
        return BAIL;

    PCRE2_SIZE offset = match->offsets[2 * number + (size_t)call->variant];
    if (match->offsets[2 * number] == PCRE2_UNSET)
        return value_int(UNSET);
    return value_int((int64_t)text_length(value_part(match->text, 0, offset)));
}

/*
 * The group that closed last, by its name if the variant says so. Of two that end together that is
 * the outer one. An empty one may lie inside the other or after it, which only the pattern shows.
 */
static struct value last_group(const struct call *call) {
    const struct match *match = private_of(call->arguments[0]);
    const PCRE2_SIZE *offsets = match->offsets;
    struct value names = cell_open(match->regex->names);
    size_t last = 0;

    for (size_t i = 1; i <= match->regex->groups; i++) {
        if (offsets[2 * i] == PCRE2_UNSET)
            continue;
        if (last && offsets[2 * i] == offsets[2 * last + 1] && offsets[2 * i] == offsets[2 * i + 1])
            return BAIL;
        if (!last || offsets[2 * i + 1] > offsets[2 * last + 1])
            last = i;
    }
    for (size_t i = 0; call->variant && i < names.size; i++)
        if (names.items[2 * i + 1].integer == (int64_t)last)
            return names.items[2 * i];
    return last && !call->variant ? value_int((int64_t)last) : NONE;
}

/* The text between two matches of it, where None stands for its start or its end. */
static struct value between(const struct call *call) {
    const struct value *given = call->arguments;
    const struct match *before = private_of(given[1]), *after = private_of(given[2]);

    if ((given[1].kind != VALUE_MATCH && given[1].kind != VALUE_NONE) ||
        (given[2].kind != VALUE_MATCH && given[2].kind != VALUE_NONE))
        return BAIL;
    return value_part(given[0], given[1].kind == VALUE_MATCH ? before->offsets[1] : 0,
                      given[2].kind == VALUE_MATCH ? after->offsets[0] : given[0].size);
}

const struct primitive regex_primitives[] = {
    {"regex_search", "ps", search_once, 0},
    {"regex_search_from", "psi", search_once, 0},
    {"regex_findall", "ps", find_all, false},
    {"regex_matches", "ps", find_all, true},
    {"regex_finditer", "psi", find_each, 0},
    {"regex_split", "psi", split, 0},
    {"regex_sub", "psi.*", substitute, 0},
    {"plain_replacement", "s", plain_replacement, 0},
    {"regex_between", "s..", between, 0},
    {"group", "m.", group, 0},
    {"groups", "m.", groups, 0},
    {"groupdict", "m.", named_groups, 0},
    {"start", "m.", edge, 0},
    {"end", "m.", edge, 1},
    {"lastindex", "m", last_group, false},
    {"lastgroup", "m", last_group, true},
    {0},
};
