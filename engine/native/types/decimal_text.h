/* Decimals to and from text. */
#pragma once

#include "native/vm/runtime.h"
#include "record/scalar.h"

enum {
    DECIMAL_ROOM = 48 /* bytes that str() may need */
};

/* Decimal(text). It raises InvalidOperation only as the default context would. */
struct value decimal_parse(struct slice text);

/* Writes str(), and returns its size. */
size_t decimal_format_str(struct decimal decimal, char *out);

/* Writes the magnitude without an exponent, for which it needs |exponent| more bytes. */
size_t decimal_format_fixed(struct decimal decimal, char *out);
