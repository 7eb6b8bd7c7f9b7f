#include "base/assertion.h"

#include <stdio.h>
#include <stdlib.h>

/* Every sanitizer's runtime has this. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((weak)) void __sanitizer_report_error_summary(const char *summary);

void assertion_fail(const char *condition, const char *file, int line) {
    char text[BUFSIZ];

    snprintf(text, sizeof text, "%s:%d: assertion failed: %s", file, line, condition);
    if (__sanitizer_report_error_summary)
        __sanitizer_report_error_summary(text);
    else
        fprintf(stderr, "%s\n", text);
    abort();
}
