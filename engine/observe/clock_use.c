#include "observe/clock_use.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fnmatch.h>
#include <pcre2.h>
#include <pthread.h>

#include "base/assertion.h"
#include "base/file.h"

enum {
    LARGEST_SCRIPT = 1 << 20,
    LONGEST_INTERPRETER_LINE = 255
};

#define SQL                                                                                        \
    "(?i:(?<![.\\w])(now|today|unixepoch|date|time|datetime|julianday|get_current_\\w+)\\(\\)|"    \
    "\\bcurrent_(local)?(date|time|timestamp)\\b|\\(\\s*['\"](now|today)['\"]|,\\s*'now')"

static const struct language {
    const char *programs, *scripts; /* globs */
    const char *pattern;
} languages[] = {
    /* Given a whole date or a file, it only converts. */
    {"date", "",
     "\\A(?!(?s:.*)^(-u?d|--date=?)\\n?(@|\\d{4}-\\d\\d-\\d)|(?s:.*)^(-r|--reference))"},
    {"@(cal|ncal)", "", "\\A"},
    {"?(b)find", "", "^-([acm](min|time)|newer[acm]t)$"},
    {"journalctl", "", "^(-[SU]|--since|--until)"},
    {"?(ba|da|k|mk|z)sh", "*.?(ba|z)sh", "\\b(EPOCHSECONDS|EPOCHREALTIME)\\b|%\\([^)]*\\)T"},
    {"@(?(g|m|n)awk|mlr)", "*.awk", "\\bsys[a-z]*time\\b|\\bstrftime\\(\\s*(\"[^\"]*\")?\\s*\\)"},
    {"@(?(go)jq|jaq|yq)", "*.jq", "(?<![.$\"\\w])now\\b"},
    {"perl", "*.pl", "(?<![$@%{\\w])(time\\b|(local|gm)time\\b(?!\\s*\\(?\\s*[$\\d]))"},
    {"@(ruby|node|deno)", "*.@(rb|?(m)js)", "\\b(Time|Date|DateTime)\\.(now|today)|new Date\\(\\)"},
    {"python*", "*.py",
     "\\.(now|utcnow|today)\\(|\\b(time|monotonic|perf_counter)(_ns)?\\(\\)|"
     "\\b(local|gm|c|asc)time\\(\\)|\\btime\\.strftime\\([^,()]*\\)|" SQL},
    {"@(duckdb|sqlite3|clickhouse*)", "*.sql", SQL},
};

static pcre2_code *compiled[COUNT_OF(languages)];

static void compile_patterns(void) {
    for (size_t i = 0; i < COUNT_OF(languages); i++) {
        PCRE2_SIZE offset;
        int failure;

        compiled[i] = pcre2_compile((PCRE2_SPTR)languages[i].pattern, PCRE2_ZERO_TERMINATED,
                                    PCRE2_MULTILINE, &failure, &offset, NULL);
        ASSERT(compiled[i]);
    }
}

/* A search that fails for want of memory has not shown that the clock is left alone. */
static bool search(const struct language *language, struct slice text) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, compile_patterns);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int found = pcre2_match(compiled[language - languages], (PCRE2_SPTR)text.data, text.size, 0, 0,
                            match, NULL);
    pcre2_match_data_free(match);
    return found != PCRE2_ERROR_NOMATCH;
}

static const struct language *language_of(const char *name, bool is_script) {
    for (const struct language *each = languages; each < languages + COUNT_OF(languages); each++)
        if (fnmatch(is_script ? each->scripts : each->programs, name, FNM_EXTMATCH) == 0)
            return each;
    return NULL;
}

bool clock_use_in_text(const char *program, struct slice text) {
    const struct language *language = language_of(program, false);

    return language && search(language, text);
}

/* The interpreter may be any word of the line, as it is after /usr/bin/env. */
static const struct language *language_named_in(const char *path) {
    const struct language *language = NULL;
    struct buffer head = {0};

    file_load(path, LONGEST_INTERPRETER_LINE, &head);
    char *rest = (char *)buffer_string(&head);
    rest[strcspn(rest, "\n")] = '\0';
    if (slice_starts_with(slice_of(rest), slice_of("#!")))
        while (rest && !language)
            language = language_of(strsep(&rest, " \t\r/"), false);
    buffer_release(&head);
    return language;
}

bool clock_use_in_script(const char *path, bool run) {
    const struct language *language = run ? language_named_in(path) : language_of(path, true);
    struct buffer text = {0};

    bool reads =
        language && file_load(path, LARGEST_SCRIPT, &text) && search(language, buffer_slice(&text));
    buffer_release(&text);
    return reads;
}
