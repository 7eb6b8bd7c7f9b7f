#include "native/library/answers.h"

#include "record/cpython.h"

enum {
    LONGEST_REMEMBERED = sizeof(struct digest) - 1, /* such a text is its own key */
    MOST_REMEMBERED = 1 << 15
};

static struct value ask(const struct answers *answers, struct value text, struct arena *arena) {
    struct error error; /* it is met again when Python does the whole call */
    struct value answer;

    return cpython_call_named(answers->module, answers->function, &text, 1, arena, &answer,
                              &error) &&
                   answer.kind == VALUE_STR
               ? answer
               : BAIL;
}

struct value answers_get(struct answers *answers, struct value text, struct arena *arena) {
    char bytes[sizeof(struct digest)] = {0};
    struct digest key;

    if (text.size > LONGEST_REMEMBERED)
        return ask(answers, text, arena);
    memcpy(bytes, text.text, text.size);
    bytes[LONGEST_REMEMBERED] = (char)text.size;
    memcpy(&key, bytes, sizeof key);

    const struct value *known = map_get(&answers->known, key);
    if (known)
        return *known;
    if (answers->known.count == MOST_REMEMBERED)
        return ask(answers, text, arena);

    struct value answer = ask(answers, text, &answers->arena);
    map_put(&answers->known, key, arena_copy(&answers->arena, &answer, sizeof answer));
    return answer;
}
