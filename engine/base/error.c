#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void start(struct error *error, int code, const char *format, va_list arguments) {
    char message[sizeof error->message];

    vsnprintf(message, sizeof message, format, arguments);
    memcpy(error->message, message, strlen(message) + 1);
    error->code = code;
    error->origin = 0;
}

void error_format(struct error *error, int code, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    start(error, code, format, arguments);
    va_end(arguments);
}

void error_format_system(struct error *error, const char *format, ...) {
    int cause = errno;
    char text[128];
    va_list arguments;

    va_start(arguments, format);
    start(error, cause == ENOSPC || cause == EDQUOT ? ENOSPC : EIO, format, arguments);
    va_end(arguments);
    error_append(error, ": %s", strerror_r(cause, text, sizeof text));
}

void error_append(struct error *error, const char *format, ...) {
    size_t used = strlen(error->message);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
}
